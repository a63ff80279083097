"""What the benchmarks of whole runs share: made-up auctions, and the cost of a run."""
import os
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from testbed import BUILD, WEIR


class Cost(NamedTuple):
    cpu_s: float  # of the whole process tree
    wall_s: float
    peak_mb: float  # of its largest process
    read: int
    written: int


def auctions(*arguments: object, to: str = os.devnull) -> None:
    with Path(to).open("wb") as out:
        command = [str(word) for word in (BUILD / "tests/tools/auctions", *arguments)]
        subprocess.run(command, stdout=out, check=True)


def once(*arguments: str) -> Cost:
    """The peak is GNU time's, since a child of ours would start with our own."""
    began = time.monotonic()
    process = subprocess.Popen(["/usr/bin/time", "--format=%M", WEIR, "run", *arguments], text=True,
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                               stderr=subprocess.PIPE)
    assert process.stderr
    said = process.stderr.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    figures = re.search(r"read (\d+), rejected 0, written (\d+)\n(\d+)$", said)
    assert process.returncode == 0 and figures, said
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, int(figures[3]) / 1024,
                int(figures[1]), int(figures[2]))


def best(tries: int, *arguments: str) -> Cost:
    return min(once(*arguments) for _ in range(tries))
