#!/usr/bin/env python3
"""The Nexmark queries, each in one process, from CSV to CSV.

nexmark_bench.py [EVENTS [QUERY]...]
"""
import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from measure import auctions, best  # noqa: E402

CQL = Path(__file__).resolve().with_name("nexmark.cql")
FILES = {"person": "person", "auction": "auction", "bid": "bid", "arriving": "bid", "side": "side"}


def main() -> None:
    events = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    auctions("nexmark", events)
    Path("side.csv").write_text("key,value\n" + "".join(f"{key},v{key}\n" for key in range(10_000)))
    inputs = [f"--input={stream}={name}.csv" for stream, name in FILES.items()]
    print(f"{events:,} events\n")
    print("| Query | Does | Million rows per CPU-second | Rows out | Peak MB |")
    print("|---|---|--:|--:|--:|")
    for query, title in re.findall(r"^-- (q\d+): (.*)", CQL.read_text(), re.MULTILINE):
        if sys.argv[2:] and query not in sys.argv[2:]:
            continue
        output = "log.csv?rotate=1 minute" if query == "q10" else os.devnull
        cost = best(1 if query == "q10" else 2, str(CQL), *inputs, f"--output={query}={output}")
        print(f"| {query} | {title} | {cost.read / cost.cpu_s / 1e6:.1f} | {cost.written:,} "
              f"| {cost.peak_mb:.0f} |", flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
