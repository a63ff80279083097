#!/usr/bin/env python3
"""Reads JSON Lines with weir and with DuckDB on one thread, and compares their CPU time.

It needs DuckDB's command, as $DUCKDB or on the PATH. Both are given the columns, and sum them all.
"""
import json
import os
import random
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

WEIR = os.environ.get("WEIR", str(Path("build/weir").resolve()))
DUCKDB = os.environ.get("DUCKDB") or shutil.which("duckdb")
RUNS = 3


class Shape(NamedTuple):
    name: str
    rows: int
    record: Callable[[random.Random], dict[str, Any]]
    cql_columns: str
    sql_columns: str
    cql_sums: str
    sql_sums: str


def flat(chance: random.Random) -> dict[str, Any]:
    return {"id": chance.randrange(10**9), "price": chance.randrange(10**5) / 100,
            "site": f"site-{chance.randrange(1000)}", "n": chance.randrange(100)}


def nested(chance: random.Random) -> dict[str, Any]:
    return {"agent": f'Mozilla/5.0 "{chance.random()}" (X11; Linux x86_64) Firefox/128.0',
            "peers": [flat(chance) for _ in range(5)],
            "status": {"active": chance.randrange(50), "up": True, "detail": flat(chance)}}


def shuffled(chance: random.Random) -> dict[str, Any]:
    return dict(chance.sample(list(flat(chance).items()), 3))


FLAT = ("id BIGINT, price DOUBLE, site VARCHAR, n INT",
        "id: 'BIGINT', price: 'DOUBLE', site: 'VARCHAR', n: 'INT'",
        *["SUM(id) + SUM(n) + SUM(LENGTH(site)) + COUNT(price)"] * 2)
SHAPES = [
    Shape("four flat fields", 1_000_000, flat, *FLAT),
    Shape("three of them, in any order", 1_000_000, shuffled, *FLAT),
    Shape("two nested fields of many", 150_000, nested,
          "active INT FROM 'status.active', id BIGINT FROM 'status.detail.id'",
          "status: 'STRUCT(active INT, detail STRUCT(id BIGINT))'",
          "SUM(active) + SUM(id)", "SUM(status.active) + SUM(status.detail.id)"),
]


def timed(command: list[str]) -> tuple[float, str]:
    """Returns the least CPU time of some runs, and the last value that it prints."""
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        out = subprocess.run(command, check=True, text=True, capture_output=True).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times), out.strip().rsplit(",", 1)[-1]


def compare(duckdb: str, shape: Shape, folder: Path) -> None:
    data, cql, chance = folder / "in.jsonl", folder / "q.cql", random.Random(1)
    with data.open("w") as out:
        for row in range(shape.rows):
            print(json.dumps({"ts": row} | shape.record(chance), separators=(",", ":")), file=out)
    cql.write_text(f"""
        REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_ms', {shape.cql_columns}) WITH (time = ts);
        REGISTER QUERY q SELECT {shape.cql_sums} AS total FROM s [RANGE 1 DAY SLIDE 1 DAY];""")
    ours, answer = timed([WEIR, "run", str(cql), str(data)])
    theirs, expected = timed([duckdb, "-csv", "-noheader", "-c", f"""SET threads = 1;
        SELECT MAX(ts), {shape.sql_sums} FROM read_json('{data}', format = 'newline_delimited',
                                            columns = {{ts: 'BIGINT', {shape.sql_columns}}})"""])
    if answer != expected:
        raise SystemExit(f"{shape.name}: weir gave {answer}, and DuckDB {expected}")
    print(f"{shape.name:30} {data.stat().st_size / 1e6:4.0f} MB  weir {ours:.3f} s  "
          f"DuckDB {theirs:.3f} s  {theirs / ours:.1f} times as fast")


def main() -> None:
    if not DUCKDB:
        print("skipped: set $DUCKDB to DuckDB's command")
        return
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            compare(DUCKDB, shape, Path(folder))


if __name__ == "__main__":
    main()
