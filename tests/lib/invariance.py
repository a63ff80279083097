"""The promise, on whole runs: batch size, the number of workers, and shuffling records within the
lateness change no byte of any output. Each seed runs every shape in queries.txt as one group."""
import random
import re
import sys
from pathlib import Path

from trials import COLUMNS, Record, csv_of, make_records, report, run_weir

LATENESS = 6
SLIDES = ["[RANGE 3 SLIDE 3]", "[RANGE 7 SLIDE 3]", "[RANGE 2 SLIDE 3]"]
OTHERS = ["[RANGE 4]", "[NOW]", "[ROWS 3]", "[UNBOUNDED]", "[PARTITION BY k ROWS 2 RANGE 6]"]
WRAPPERS = ["{}", "ISTREAM ({})", "DSTREAM ({})", "CHANGES ({})", "RSTREAM ({})", "RSTREAM[5] ({})"]
TIMED = f"WITH (time = ts, lateness = '{LATENESS} seconds')"
DECLARATIONS = f"""REGISTER STREAM s ({COLUMNS}) {TIMED};
REGISTER STREAM t ({COLUMNS}) {TIMED};
REGISTER TABLE c ({COLUMNS}, PRIMARY KEY (g)) {TIMED};
REGISTER TABLE d ({COLUMNS}, PRIMARY KEY (g));
"""


def make_query(chance: random.Random, shape: str) -> str:
    windows = chance.choice([SLIDES, OTHERS])
    query = re.sub("@", lambda _: chance.choice(windows), shape.lstrip("? "))
    return chance.choice(WRAPPERS).format(query) if shape.startswith("?") else query


def shuffled(chance: random.Random, records: list[Record]) -> list[Record]:
    """Delays each instant by up to the lateness. Its own records keep their order, which counts."""
    delays = {record.ts: chance.uniform(0, LATENESS) for record in records}
    return sorted(records, key=lambda record: record.ts + delays[record.ts])


def file_of(name: str, records: list[Record]) -> tuple[str, str]:
    if name != "c":
        return name, csv_of("k,g,v,x,ts", records)
    changes = [("delete" if record.v == 0 else "upsert", *record) for record in records]
    return name, csv_of("_op,k,g,v,x,ts", changes)


def trial(seed: int) -> str:
    chance = random.Random(seed)
    lines = Path(__file__).with_name("queries.txt").read_text(encoding="utf-8").splitlines()
    queries = [make_query(chance, line) for line in lines if not line.startswith("#")]
    names = [f"q{number}" for number in range(len(queries))]
    cql = DECLARATIONS + "".join(f"REGISTER QUERY {n} {q};\n" for n, q in zip(names, queries))
    partitions = [(name, [r for r in make_records(chance, 50) if name != "c" or r.g is not None])
                  for name in "stc" for _ in range(chance.randint(1, 3))]
    static = file_of("d", [r._replace(g=g) for g, r in enumerate(make_records(chance, 3))])

    expected = run_weir(cql, [static, *(file_of(*each) for each in partitions)], names)
    rows = sum(text.count("\n") - 1 for text in expected)
    assert rows > 10 * len(names), f"only {rows} rows came out"
    workers = ["--workers", str(1 + seed % 4)]
    for arguments in (list[str](), ["--batch-rows", "1"], ["--batch-rows", "7", *workers]):
        files = [file_of(name, shuffled(chance, records)) for name, records in partitions]
        outputs = run_weir(cql, [static, *files], names, arguments)
        for query, got, wanted in zip(queries, outputs, expected):
            assert got == wanted, f"shuffled, with {arguments}, the result differs: {query}"
    return f"{rows} rows of {len(names)} queries, on up to {workers[1]} workers"


if __name__ == "__main__":
    sys.exit(report(trial, 2))
