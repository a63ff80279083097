#!/usr/bin/env python3
"""Times a cluster on this machine: start-up, healing, idleness and 32 hosts.

cluster_bench.py [temporary] [healing] [idle] [crowd]     with none, all of them
"""
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

WEIR = os.environ.get("WEIR", str(Path("build/weir").resolve()))
ADDRESS = f"127.250.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
CQL = """
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site INT) WITH (time = ts);
REGISTER QUERY counts SELECT site, COUNT(*) AS n FROM r [RANGE 10 SLIDE 10] GROUP BY site;
"""
LIVE = """group live { cql = "q.cql"  parallelism = 6
                       output counts { to = {"live.csv"}  shared = true } }\n"""
SITES = 100


def weir(*arguments: str, feed: str = "") -> str:
    return subprocess.run([WEIR, *arguments], input=feed, text=True, check=True, timeout=300,
                          capture_output=True).stdout


def status() -> Any:
    return json.loads(weir("status", "--json"))


def records(first: int, past: int) -> str:
    return "ts,site\n" + "".join(f"{ts},{site}\n" for ts in range(first, past)
                                 for site in range(SITES))


def timed(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("the cluster did not recover")
        time.sleep(0.005)


def show(what: str, seconds: list[float]) -> None:
    print(f"{what:<52} median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s"
          f" of {len(seconds)}", flush=True)


@contextmanager
def folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as path:
        os.chdir(path)
        Path("q.cql").write_text(CQL)
        try:
            yield
        finally:
            if Path("cluster.conf").exists():
                weir("down")
            os.chdir("/")


def configure(hosts: int, workers: int, groups: str = "") -> None:
    Path("cluster.conf").write_text("multiplicity = 2\n" + groups + "".join(
        f'host h{i} {{ address = "{ADDRESS}"  port = {7400 + 20 * i}  workers = {workers} }}\n'
        for i in range(hosts)))


def parent(pid: int) -> int:
    return int(stat(pid)[1])


def stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def temporary() -> None:
    with folder():
        Path("r.csv").write_text(records(0, 1))
        show("weir run --workers 3, on 100 rows",
             [timed(lambda: weir("run", "q.cql", "r.csv", "--workers", "3")) for _ in range(20)])


def heal(victim: int, blow: signal.Signals, published: int) -> float:
    """Sends a signal, and returns the time until a window that closes after that is written."""
    def recover() -> None:
        os.kill(victim, blow)
        weir("pub", "live.r", feed=records(published, published + 20))
        rows = (published + 10) // 10 * SITES
        wait_until(lambda: Path("live.csv").read_text().count("\n") > rows)
    return timed(recover)


def lose_host(leader: bool, blow: signal.Signals) -> float:
    with folder():
        configure(3, 2)
        weir("up")
        victim = next(host for host in status()["hosts"] if host["leader"] == leader)
        # The one copy of the group's logs must be elsewhere, and some instances must be there.
        weir("drain", victim["name"])
        configure(3, 2, LIVE)
        weir("deploy")
        weir("drain", victim["name"], "--cancel")
        holder = status()["groups"][0]["logs_host"]
        third = ({"h0", "h1", "h2"} - {victim["name"], holder}).pop()
        weir("drain", third)
        weir("drain", third, "--cancel")
        weir("pub", "live.r", feed=records(0, 100))
        assert any(one["host"] == victim["name"] for one in status()["groups"][0]["instances"])
        keeper = parent(victim["manager_pid"])
        try:
            return heal(-keeper, blow, 100)
        finally:
            if blow == signal.SIGSTOP:
                os.killpg(keeper, signal.SIGKILL)


def healing() -> None:
    with folder():
        configure(3, 2, LIVE)
        weir("up")
        weir("pub", "live.r", feed=records(0, 100))
        show("results after kill -9 of a worker",
             [heal(status()["groups"][0]["instances"][i % 7]["pid"], signal.SIGKILL,
                   100 + 20 * i)
              for i in range(10)])
    # A frozen host answers nothing, like one that has lost its power.
    for blow, fate in ((signal.SIGKILL, "killed"), (signal.SIGSTOP, "frozen")):
        for leader, which in ((False, "a host"), (True, "the leader's host")):
            show(f"results after {which} is {fate}", [lose_host(leader, blow) for _ in range(5)])


def cpu_seconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


def megabytes(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def idle() -> None:
    seconds = 20
    with folder():
        configure(3, 2, LIVE)
        weir("up")
        time.sleep(5)
        hosts = status()["hosts"]
        workers = [worker["pid"] for host in hosts for worker in host["workers"]]
        etcd = [host["coordinator_pid"] for host in hosts]
        own = workers + [pid for host in hosts for pid in
                         (host["manager_pid"], host["store_pid"], parent(host["manager_pid"]))]
        before = [sum(map(cpu_seconds, pids)) for pids in (own, etcd)]
        time.sleep(seconds)
        used = [100 * (sum(map(cpu_seconds, pids)) - start) / seconds / len(hosts)
                for pids, start in zip((own, etcd), before)]
        print(f"{'an idle host with a group, in % of a core':<52} {sum(used):.2f}:"
              f" weir {used[0]:.2f}, etcd {used[1]:.2f}")
        print(f"{'the largest idle worker':<52}"
              f" {max(megabytes(pid, 'Rss') for pid in workers):.1f} MB resident,"
              f" {max(megabytes(pid, 'Anonymous') for pid in workers):.1f} MB of it its own")


def crowd() -> None:
    with folder():
        Path("r.csv").write_text(records(0, 2000))
        configure(32, 1, """group job { cql = "q.cql"  parallelism = 32
            input r { from = {"r.csv"}  host = h0 }
            output counts { to = {"job.csv"}  host = h31 } }\n""")
        up, job = timed(lambda: weir("up")), timed(lambda: weir("wait", "job"))
        used = {one["host"] for one in status()["groups"][0]["instances"]}
        assert Path("job.csv").read_text() == weir("run", "q.cql", "r.csv")
        print(f"{'32 hosts':<52} up in {up:.1f} s; a job on {len(used)} of them is right"
              f" {job:.1f} s later")


if __name__ == "__main__":
    os.environ.pop("WEIR_CONFIG", None)
    for part in (temporary, healing, idle, crowd):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
