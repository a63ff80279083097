#!/usr/bin/env python3
"""Breaks the rules of recovery one at a time, and expects the simulator to fail for each.

A mutant is a copy of one source file with a few words changed, linked in place of the real one.
The arguments, if any, choose mutants by how their names start. It writes TAP."""
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path("build/tests/sim")
MOST_SEEDS = os.environ.get("SEEDS", "3000")


class Mutant(NamedTuple):
    name: str
    path: str
    right: str
    wrong: str
    faults: str  # the runs have only these, to find it sooner


MUTANTS = [
    Mutant("rule 2: a receiver that reconnects keeps half an instant", "cascade/link/inlet.c",
           "weir_parcels_truncate(&self->parcels, self->ready_count);", "", "reset"),
    Mutant("rule 3: credit runs out within an instant", "cascade/link/inlet.c",
           "self->window_bytes - self->ready_bytes -",
           "self->window_bytes - (int64_t)self->parcels.cost -", ""),
    Mutant("rule 5: a checkpoint counts before its consumers acknowledge", "node/worker/exchange.c",
           "< weir_wire_get_signed(&in))",
           "< (weir_wire_get_signed(&in) == WEIR_TIME_MAX ? WEIR_TIME_MAX : WEIR_TIME_MIN))",
           "worker"),
    Mutant("rule 5: senders are acknowledged before the mark is durable",
           "node/checkpoint/checkpointer.c", "self->waiting[past - 1].mark > durable",
           "self->waiting[past - 1].number > durable", "worker,power"),
    Mutant("rule 7: arrivals go on before they are logged", "node/worker/sources/live_source.c",
           "self->unreleased->number <= weir_diary_durable(self->diary)", "true", "worker"),
    Mutant("rule 7: an arrival clock restarts below its ceiling", "cascade/store/accounts.c",
           "self->logged.ceiling = self->floor = record->time;",
           "self->logged.ceiling = record->time;", "store,clock"),
    Mutant("rule 7: a checkpoint forgets round-robin's turn", "node/worker/fan_out.c",
           "weir_dispatcher_save(dispatcher)", "0", "worker"),
    Mutant("rule 8: a file acknowledges what is not synced", "node/adapters/file/file_series.c",
           "return self->synced >= total;", "return self->written >= total;", "power"),
    Mutant("rule 8: a file is cut back to its checkpoint", "node/adapters/file/file_series.c",
           "if (mode == WEIR_SERIES_REPLACE)", "if (mode != WEIR_SERIES_APPEND)", "worker"),
    Mutant("epochs: an older one is not refused", "cascade/frame.c",
           "if (peer->epoch < least_epoch)", "if (false)", "partition,worker"),
    Mutant("copies: a write is acknowledged before the others have it", "cascade/store/holding.c",
           "WEIR_MIN(synced, copied) <", "synced <", "wipe,power"),
]


def build(mutant: Mutant) -> None:
    text = Path(mutant.path).read_text(encoding="utf-8")
    assert text.count(mutant.right) == 1, f"{mutant.path} has changed, and so must this mutant"
    source = FOLDER / "mutated.c"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(text.replace(mutant.right, mutant.wrong), encoding="utf-8")
    (FOLDER / "mutant").unlink(missing_ok=True)
    subprocess.run(["make", "-j2", f"MUTANT={source}", str(FOLDER / "mutant")],
                   stdout=subprocess.DEVNULL, check=True)


def simulate(program: str, mutant: Mutant, *arguments: str) -> str:
    faults = [f"--with={mutant.faults}", "--without=all"]
    return subprocess.run([FOLDER / program, *faults, *arguments], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False).stdout


def catch(mutant: Mutant) -> str:
    build(mutant)
    output = simulate("mutant", mutant, "--count", MOST_SEEDS, "--failures", "1")
    found = re.search(r"^not ok \d+ - (seed (\d+): .*)", output, re.MULTILINE)
    assert found, f"all {MOST_SEEDS} seeds pass"
    control = simulate("sim", mutant, "--seed", found[2])
    assert control.startswith("ok"), f"with no mutant too, {found[1]}"
    return found[1]


def main(prefixes: list[str]) -> int:
    os.chdir(ROOT)
    subprocess.run(["make", "-j2", str(FOLDER / "sim")], stdout=subprocess.DEVNULL, check=True)
    chosen = [one for one in MUTANTS if one.name.startswith(tuple(prefixes or [""]))]
    failures = 0
    print(f"1..{len(chosen)}")
    for number, mutant in enumerate(chosen, 1):
        try:
            verdict, why = "ok", catch(mutant)
        except AssertionError as error:
            verdict, why = "not ok", str(error)
            failures += 1
        print(f"{verdict} {number} - {mutant.name}\n# {why}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
