#!/usr/bin/env python3
"""The CPU that a row costs through each live input, beside the same rows from a plain file."""
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROWS = 3_000_000
QUERY = """
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_ms', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY q SELECT n FROM s WHERE n < 0;
"""


def cpu_seconds(uri: str, feed: Callable[[], None] = lambda: None) -> float:
    """Runs until the one row that passes the filter, which is the last but one."""
    with subprocess.Popen([os.environ["WEIR"], "run", "q.cql", uri],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as weir:
        feed()
        assert weir.stdout and any(line.endswith(b",-1\n") for line in weir.stdout)
        os.kill(weir.pid, 15)
        usage = os.wait4(weir.pid, 0)[2]
    return float(usage.ru_utime + usage.ru_stime)


def send(port: int) -> None:
    for _ in range(1000):
        with socket.socket() as peer, open("rows.csv", "rb") as rows:
            if peer.connect_ex(("127.0.0.1", port)) == 0:
                peer.sendfile(rows)
                return
        time.sleep(0.01)
    raise TimeoutError("weir does not listen")


def main() -> None:
    Path("q.cql").write_text(QUERY)
    with open("rows.csv", "w") as rows:
        rows.writelines(f"{i},site{i % 100},{-1 if i == ROWS - 2 else i}\n" for i in range(ROWS))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    costs = {"file": cpu_seconds("rows.csv"),
             "followed": cpu_seconds("rows.csv?follow=true"),
             "tcp": cpu_seconds(f"tcp://:{port}", lambda: send(port))}
    for name, cost in costs.items():
        print(f"{name:10} {cost / ROWS * 1e9:6.0f} ns a row  {cost / costs['file']:5.2f} x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
