#!/usr/bin/env python3
"""How the cost of a windowed aggregate grows with workers, with skew and with live keys.

scaling_bench.py [--brief] [start] [keys] [workers]
"""
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from measure import auctions, best, once  # noqa: E402

SHRINK = 10 if "--brief" in sys.argv else 1
FILES = 4
STREAM = """REGISTER STREAM bids (auction BIGINT, name VARCHAR, price BIGINT,
                                  ts TIMESTAMP FORMAT 'epoch_ms') WITH (time = ts);
"""


def write_query(key: str, window: str, having: str = "") -> None:
    Path("q.cql").write_text(f"""{STREAM}REGISTER QUERY q
        SELECT {key}, COUNT(*) AS n, SUM(price) AS total, MAX(price) AS top
        FROM bids {window} GROUP BY {key} {having};""")


def start() -> None:
    write_query("auction", "[RANGE 10 SECONDS SLIDE 10 SECONDS]")
    auctions("bids", 10, 3, 0, to="ten.csv")
    median = statistics.median(once("q.cql", "ten.csv").wall_s for _ in range(30))
    print(f"a run on ten rows: {median * 1000:.1f} ms")


def keys() -> None:
    """All the keys are live from early on. The output is filtered away."""
    for count in (1000, 1_000_000):
        auctions("bids", 20_000_000 // SHRINK, count, 0, to=f"{count}.csv")
    day = "[RANGE 1 DAY SLIDE 1 DAY]"
    for key, window in [("auction", day), ("name", day), ("auction", "[UNBOUNDED]")]:
        write_query(key, window, "HAVING SUM(price) < 0")
        few, many = (best(2, "q.cql", f"{count}.csv") for count in (1000, 1_000_000))
        print(f"by {key} over {window}: {few.cpu_s / few.read * 1e9:.0f} ns a tuple with 1,000 "
              f"keys, {many.cpu_s / many.read * 1e9:.0f} with a million ({many.peak_mb:.0f} MB): "
              f"{many.cpu_s / few.cpu_s:.2f} times", flush=True)


def workers() -> None:
    """The files are links to one, so that they fit in the page cache. CPU time includes etcd's."""
    write_query("auction", "[RANGE 10 SECONDS SLIDE 10 SECONDS]")
    auctions("bids", 10, 3, 0, to="ten.csv")
    start_up = min(once("q.cql", "ten.csv", "--workers=1").wall_s for _ in range(3))
    for hot, rows in ((0, 60_000_000), (50, 15_000_000)):
        auctions("bids", rows // SHRINK, 1000, hot, to="bids.csv")
        for part in range(FILES):
            os.link("bids.csv", f"part{part}.csv")
        cost = {count: once("q.cql", "-i", "bids=part*.csv", *[f"--workers={count}"] * (count > 0))
                for count in ((0, 4) if hot else (0, 1, 2, 4))}
        if not hot:
            one, two = cost[1].wall_s - start_up, cost[2].wall_s - start_up
            print(f"{cost[1].read:,} rows in {FILES} files: {one:.1f} s on one worker, {two:.1f} s "
                  f"on two: {one / two:.2f} times the throughput")
        print(f"with {hot}% on one key, four workers take {cost[4].cpu_s / cost[0].cpu_s:.2f} "
              f"times the CPU of one process ({cost[0].cpu_s:.1f} s)", flush=True)
        for path in [*Path().glob("part*.csv"), Path("bids.csv")]:
            path.unlink()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    parts = {"start": start, "keys": keys, "workers": workers}
    for name in [word for word in sys.argv[1:] if word in parts] or list(parts):
        parts[name]()
