"""Runs the examples on Markdown pages and writes TAP: pages.py PAGE.md ...

A block that opens with a language and a name, as in ```sql hourly.cql, is written to that file. In
a ```console block, each line that starts with $ is run, and must print the lines under it, in
which ... stands for any part of a line.
"""
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def commands(page: Path, folder: Path) -> Iterator[tuple[str, str]]:
    """Yields each command and its output, once the files above it are written."""
    for language, name, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            (folder / name).write_text(text, encoding="utf-8")
        elif language == "console":
            yield from COMMAND.findall(text)


def matches(got: str, shown: str) -> bool:
    return re.fullmatch(re.escape(shown).replace(re.escape("..."), ".*"), got) is not None


def main(*pages: str) -> int:
    path = os.pathsep.join([str(Path(os.environ["WEIR"]).parent), os.environ["PATH"]])
    count = failed = 0
    for page in map(Path, pages):
        with tempfile.TemporaryDirectory() as folder:
            for command, shown in commands(page, Path(folder)):
                done = subprocess.run(["bash", "-c", command], cwd=folder, timeout=120, check=False,
                                      env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL,
                                      capture_output=True, encoding="utf-8")
                # Only a command that shows its messages may be an example of a mistake.
                statuses = (0, 2, 3) if "2>&1" in command else (0,)
                passed = done.returncode in statuses and matches(done.stdout, shown)
                count, failed = count + 1, failed + (not passed)
                print(f"{'ok' if passed else 'not ok'} {count} - {page.name}:",
                      command.replace("\\\n", ""))
                if not passed:
                    report = f"status {done.returncode}\n{done.stdout}{done.stderr}"
                    print("\n".join(f"# {line}" for line in report.splitlines()))
    print(f"1..{count}")
    return int(failed > 0 or count == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
