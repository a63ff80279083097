"""What the benchmarks of whole runs share: made-up auctions, and the cost of a run."""
import os
import re
import select
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from testbed import BUILD, WEIR


class Cost(NamedTuple):
    cpu_s: float  # of the whole process tree, etcd aside
    wall_s: float
    peak_mb: float  # of its largest process
    read: int
    written: int


def auctions(*arguments: object, to: str = os.devnull) -> None:
    with Path(to).open("wb") as out:
        command = [str(word) for word in (BUILD / "tests/tools/auctions", *arguments)]
        subprocess.run(command, stdout=out, check=True)


def etcd_cpu_s(pid: int) -> float:
    """The CPU time so far of any etcd among a process and its descendants."""
    try:
        name, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
        if name.endswith("(etcd"):
            return sum(map(int, rest.split()[11:13])) / os.sysconf("SC_CLK_TCK")
        children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
    except OSError:  # It has ended.
        return 0
    return sum(map(etcd_cpu_s, children))


def once(*arguments: str) -> Cost:
    """The peak is GNU time's, since a child of ours would start with our own."""
    began = time.monotonic()
    process = subprocess.Popen(["/usr/bin/time", "--format=%M", WEIR, "run", *arguments],
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                               stderr=subprocess.PIPE)
    assert process.stderr
    etcd_s, said = 0.0, ""
    while True:
        if not select.select([process.stderr], [], [], 0.1)[0]:
            etcd_s = max(etcd_s, etcd_cpu_s(process.pid))
        elif more := os.read(process.stderr.fileno(), 4096):
            said += more.decode(errors="replace")
        else:
            break
    _, process.returncode, usage = os.wait4(process.pid, 0)
    figures = re.search(r"read (\d+), rejected 0, written (\d+)\n(\d+)$", said)
    assert process.returncode == 0 and figures, said
    return Cost(usage.ru_utime + usage.ru_stime - etcd_s, time.monotonic() - began,
                int(figures[3]) / 1024, int(figures[1]), int(figures[2]))


def best(tries: int, *arguments: str) -> Cost:
    return min(once(*arguments) for _ in range(tries))
