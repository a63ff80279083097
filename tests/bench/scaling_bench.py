#!/usr/bin/env python3
"""How the cost of a windowed aggregate grows with workers, with skew and with live keys.

scaling_bench.py [--brief] [start] [keys] [scale] [workers]
"""
import math
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from measure import Cost, auctions, best, once  # noqa: E402

SHRINK = 10 if "--brief" in sys.argv else 1
FILES = 4
LEAST_S = 10 / SHRINK
TUMBLING = "[RANGE 10 SECONDS SLIDE 10 SECONDS]"
NO_OUTPUT = "HAVING SUM(price) < 0"
STREAM = """REGISTER STREAM bids (auction BIGINT, name VARCHAR, price BIGINT,
                                  ts TIMESTAMP FORMAT 'epoch_ms') WITH (time = ts);
"""


def write_query(key: str, window: str, having: str = "") -> None:
    Path("q.cql").write_text(f"""{STREAM}REGISTER QUERY q
        SELECT {key}, COUNT(*) AS n, SUM(price) AS total, MAX(price) AS top
        FROM bids {window} GROUP BY {key} {having};""")


def start() -> None:
    write_query("auction", TUMBLING)
    auctions("bids", 10, 3, 0, to="ten.csv")
    median = statistics.median(once("q.cql", "ten.csv").wall_s for _ in range(30))
    print(f"a run on ten rows: {median * 1000:.1f} ms")


def keys() -> None:
    """All the keys are live from early on. The output is filtered away."""
    for count in (1000, 1_000_000):
        auctions("bids", 20_000_000 // SHRINK, count, 0, to=f"{count}.csv")
    day = "[RANGE 1 DAY SLIDE 1 DAY]"
    for key, window in [("auction", day), ("name", day), ("auction", "[UNBOUNDED]"),
                        ("auction", "[PARTITION BY auction SESSION 1 DAY]"),
                        ("auction", "[PARTITION BY auction ROWS 5]")]:
        write_query(key, window, NO_OUTPUT)
        few, many = (best(2, "q.cql", f"{count}.csv") for count in (1000, 1_000_000))
        print(f"by {key} over {window}: {few.cpu_s / few.read * 1e9:.0f} ns a tuple with 1,000 "
              f"keys, {many.cpu_s / many.read * 1e9:.0f} with a million ({many.peak_mb:.0f} MB): "
              f"{many.cpu_s / few.cpu_s:.2f} times", flush=True)


def run_on_copies(files: int, worker_count: int) -> Cost:
    """The files are links to bids.csv, so that they fit in the page cache."""
    with tempfile.TemporaryDirectory(dir=".") as parts:
        for part in range(files):
            os.link("bids.csv", f"{parts}/{part}.csv")
        return once("q.cql", f"--input=bids={parts}/*.csv",
                    *[f"--workers={worker_count}"] * (worker_count > 0))


def scale() -> None:
    """Adds files until even two workers take LEAST_S. A cluster's start and stop are left out."""
    write_query("auction", TUMBLING)
    auctions("bids", 10, 3, 0, to="bids.csv")
    idle = {count: min(run_on_copies(FILES, count).wall_s for _ in range(3)) for count in (1, 2)}
    auctions("bids", 60_000_000 // SHRINK, 1000, 0, to="bids.csv")
    files = FILES
    while (two := run_on_copies(files, 2).wall_s - idle[2]) < LEAST_S:
        files = 2 * math.ceil(files / 2 * 1.15 * LEAST_S / max(two, LEAST_S / 10))
    alone = run_on_copies(files, 1)
    one = alone.wall_s - idle[1]
    print(f"{alone.read:,} rows in {files} files: {one:.1f} s on one worker, {two:.1f} s on two: "
          f"{one / two:.2f} times the throughput", flush=True)


def workers() -> None:
    """With SLIDE, only partial results cross a link. With no window, every tuple does."""
    for hot in (0, 50):
        for window, having, rows in ((TUMBLING, "", 30_000_000),
                                     ("[UNBOUNDED]", NO_OUTPUT, 10_000_000)):
            write_query("auction", window, having)
            auctions("bids", rows // SHRINK, 1000, hot, to="bids.csv")
            one, four = (min(run_on_copies(FILES, count) for _ in range(2)) for count in (0, 4))
            print(f"over {window} with {hot}% on one key, four workers take "
                  f"{four.cpu_s / one.cpu_s:.2f} times the CPU of one process ({one.cpu_s:.1f} s)",
                  flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    parts = {"start": start, "keys": keys, "scale": scale, "workers": workers}
    for name in [word for word in sys.argv[1:] if word in parts] or list(parts):
        parts[name]()
