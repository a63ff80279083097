"""Runs a .cases file and writes TAP: cases.py FILE [WORDS OF A NAME]. See tests/README.md."""
import copy
import difflib
import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

PATIENCE_SECONDS = 120
CELL = re.compile(r'((?:"[^"]*")+|[^,\n]*)([,\n])')
TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?Z")
NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")

Row = list[str]


@dataclass
class Output:
    query: str
    text: str
    ordered: bool = False
    digits: int = 0


@dataclass
class Case:
    name: str = ""
    line: int = 0
    cql: str = ""
    inputs: list[tuple[str, str]] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    status: int = 0
    messages: list[str] = field(default_factory=list)


def read_output(words: list[str], text: str) -> Output:
    output = Output(words[0], text)
    for word in words[1:]:
        if word == "ordered":
            output.ordered = True
        else:
            output.digits = int(word.removeprefix("digits="))
    return output


def add_section(case: Case, mark: str, rest: str, text: str) -> None:
    if mark == "==":
        case.cql += text
    elif mark == "<<":
        case.inputs.append((rest, text))
    elif mark == ">>":
        case.outputs.append(read_output(rest.split(), text))
    elif mark == "$$":
        case.arguments += shlex.split(rest)
    else:
        case.status = int(rest)
        case.messages += text.splitlines()


def read_cases(path: Path) -> list[Case]:
    text = path.read_text(encoding="utf-8")
    cases: list[Case] = []
    given = case = Case()
    heads = list(re.finditer(r"^(==|<<|>>|\$\$|!!) (.*)\n", text + "\n", re.MULTILINE))
    for head, end in zip(heads, [later.start() for later in heads[1:]] + [len(text)]):
        mark, rest = head.groups()
        if mark == "==" and rest == "given":
            given = case = Case()
        elif mark == "==":
            case = copy.deepcopy(given)
            case.name, case.line = rest, text.count("\n", 0, head.start()) + 1
            cases.append(case)
        body = text[head.end():end].rstrip("\n")
        add_section(case, mark, rest, body and body + "\n")
    return cases


def split_rows(text: str) -> list[Row]:
    """Cells keep their quotes, since they alone tell the empty string from NULL."""
    rows: list[Row] = [[]]
    for cell, end in CELL.findall(text):
        rows[-1].append(cell)
        if end == "\n":
            rows.append([])
    return rows[:-1]


def normal_cell(cell: str, is_time: bool, digits: int) -> str:
    """Spells every timestamp as @SECONDS."""
    if match := TIMESTAMP.fullmatch(cell):
        whole = (datetime.fromisoformat(match[1]) - datetime(1970, 1, 1)) // timedelta(seconds=1)
        return f"@{(whole + Decimal(match[2] or 0)).normalize():f}"
    if NUMBER.fullmatch(cell) and is_time:
        return f"@{cell}"
    if NUMBER.fullmatch(cell) and digits:
        return f"{float(cell):.{digits}g}"
    return cell


def normal_lines(text: str, output: Output) -> list[str]:
    """Sorts the rows of each instant, but leaves instants, deletes and inserts in place."""
    header, *rows = split_rows(text) or [[]]
    times = 2 if header[:1] == ["_start"] else 1
    rows = [[normal_cell(cell, i < times, output.digits) for i, cell in enumerate(row)]
            for row in rows]
    if not output.ordered:
        fixed = times + (header[times:times + 1] == ["_op"])
        rows = [row for _, run in itertools.groupby(rows, lambda row: row[:fixed])
                for row in sorted(run)]
    return [",".join(row) for row in [header, *rows]]


def prepare(case: Case, folder: Path) -> list[str]:
    """Writes the case's files, and returns the arguments that name them."""
    (folder / "query.cql").write_text(case.cql, encoding="utf-8")
    (folder / "build").symlink_to(os.environ["WEIR_BUILD"])
    arguments = ["query.cql", *case.arguments]
    for number, (name, text) in enumerate(case.inputs, 1):
        stream, _, extension = name.partition(".")
        path = folder / f"{stream}{number}.{extension or 'csv'}"
        path.write_text(text, encoding="utf-8")
        arguments += ["-i", f"{stream}={path.name}"]
    for output in case.outputs:
        arguments += ["-o", f"{output.query}={output.query}.out.csv"]
    return arguments


def find_faults(case: Case, on_cluster: bool) -> list[str]:
    if not case.outputs and not case.messages and not case.status:
        return ["the case expects nothing"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = ["timeout", "--kill-after=10", str(PATIENCE_SECONDS), os.environ["WEIR"], "run"]
        command += prepare(case, folder) + (["--workers", "3"] if on_cluster else [])
        done = subprocess.run(command, cwd=folder, check=False, stdin=subprocess.DEVNULL,
                              capture_output=True, encoding="utf-8", errors="replace")
        faults = [f"standard error lacks: {line}" for line in case.messages
                  if line not in done.stderr]
        if done.returncode != case.status:
            faults = [f"the exit status is {done.returncode}, not {case.status}"]
        if faults:
            return faults + done.stderr.splitlines()[:40]
        for output in case.outputs:
            got = (folder / f"{output.query}.out.csv").read_text(encoding="utf-8")
            faults += difflib.unified_diff(
                normal_lines(output.text, output), normal_lines(got, output),
                f"{output.query} as expected", f"{output.query} as written", lineterm="")
        return faults


def runs_on_cluster(case: Case) -> bool:
    """A cluster is slow to start, so CLUSTER_EVERY=N gives one to a fixed Nth of the cases."""
    every = int(os.environ.get("CLUSTER_EVERY", "1"))
    return bool(case.outputs) and every > 0 and zlib.crc32(case.name.encode()) % every == 0


def main(path: str, words: str = "") -> int:
    runs = [(case, on_cluster) for case in read_cases(Path(path)) if words in case.name
            for on_cluster in (False, True) if not on_cluster or runs_on_cluster(case)]
    if not runs:
        sys.exit(f"{path}: no case to run")
    print(f"1..{len(runs)}")
    failed = False
    for number, (case, on_cluster) in enumerate(runs, 1):
        faults = find_faults(case, on_cluster)
        name = case.name.replace("#", r"\#") + (" (on a cluster)" if on_cluster else "")
        print(f"{'not ok' if faults else 'ok'} {number} - {name}", flush=True)
        if faults:
            print("\n".join(f"# {line}" for line in [f"{path}:{case.line}", *faults]))
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
