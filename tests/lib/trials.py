"""What the property tests of whole runs share: made-up records, running weir on them, and TAP."""
import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

COLUMNS = "k VARCHAR, g INT, v BIGINT, x DOUBLE, ts TIMESTAMP FORMAT 'epoch_s'"


class Record(NamedTuple):
    k: str | None
    g: int | None
    v: int | None
    x: float | None
    ts: int


def make_records(chance: random.Random, count: int, first: int = -5, unit: int = 1) -> list[Record]:
    """In time order, with few keys, ties, gaps and NULLs."""
    records, time = [], first
    for _ in range(count):
        time += unit * chance.choice([0, 0, 0, 1, 1, 2, 3, 11])
        records.append(Record(
            chance.choice([*"aabbcd", None]), chance.choice([0, 1, 1, 2, 3, None]),
            chance.choice([*range(-5, 10), None]),
            chance.choice([0.1, 0.2, 1e17, -1e17, 2.5, -7.25, 1e-9, 0.0, None]), time))
    return records


def csv_of(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    return "\n".join([header, *lines, ""])


def run_weir(cql: str, inputs: Iterable[tuple[str, str]], outputs: list[str],
             arguments: Iterable[str] = ()) -> list[str]:
    """Runs the CQL on (stream, CSV) pairs, and returns what each of `outputs` wrote."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "query.cql").write_text(cql, encoding="utf-8")
        command = [os.environ["WEIR"], "run", "query.cql", *arguments]
        for number, (stream, text) in enumerate(inputs):
            Path(folder, f"in{number}.csv").write_text(text, encoding="utf-8")
            command += ["-i", f"{stream}=in{number}.csv"]
        for name in outputs:
            command += ["-o", f"{name}={name}.csv"]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=300, check=False)
        assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
        return [Path(folder, f"{name}.csv").read_text(encoding="utf-8") for name in outputs]


def report(trial: Callable[[int], str], usual_seeds: int) -> int:
    """Tries each seed, and writes TAP. $SEEDS asks for more of them."""
    seeds, failures = int(os.environ.get("SEEDS", usual_seeds)), 0
    print(f"1..{seeds}")
    for seed in range(1, seeds + 1):
        try:
            print(f"ok {seed} - {trial(seed)}", flush=True)
        except AssertionError as error:
            failures += 1
            print(f"not ok {seed} - seed {seed}", *str(error).splitlines(), sep="\n# ", flush=True)
    return 1 if failures else 0
