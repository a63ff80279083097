"""Checks Markdown pages against the program, and writes TAP: pages.py [--update] PAGE.md ...

tests/README.md says what a page may hold. With --update, it only writes generated text afresh.
"""
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
GENERATED = re.compile(r"^<!-- \$ ([^\n]*) -->\n(.*?)^<!-- end -->$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)#:\s]*)(?:#([^)\s]*))?\)")
PATH = re.compile(r"`((?:cascade|cli|coordination|core|dispatcher|docs|examples|include|node"
                  r"|scripts|tests)/[\w./-]*)`")
# Pages are written for this address, and run on one of the test's own, where no port is in use.
LOOPBACK = "127.0.0.1"


class Check(NamedTuple):
    name: str
    passed: bool
    report: str


def shell(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["bash", "-c", command], cwd=folder, timeout=120, check=False,
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")


def matches(got: str, shown: str) -> bool:
    lines = ("(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
             for line in shown.splitlines(keepends=True))
    return re.fullmatch("".join(lines), got) is not None


def run_examples(text: str, folder: Path, address: str) -> Iterator[Check]:
    for language, name, body in BLOCK.findall(text.replace(LOOPBACK, address)):
        if name:
            (folder / name).write_text(body, encoding="utf-8")
        for command, shown in COMMAND.findall(body) if language == "console" else ():
            done = shell(command, folder)
            # Only a command that shows its messages may be an example of a mistake.
            statuses = (0, 2, 3) if "2>&1" in command else (0,)
            yield Check(command.replace("\\\n", ""),
                        done.returncode in statuses and matches(done.stdout, shown),
                        f"status {done.returncode}\n{done.stdout}{done.stderr}")


def regenerate(text: str) -> str:
    def afresh(old: re.Match[str]) -> str:
        done = shell(old[1], ROOT)
        if done.returncode:
            sys.exit(f"{old[1]}: {done.stderr}")
        return f"<!-- $ {old[1]} -->\n{done.stdout}<!-- end -->"
    return GENERATED.sub(afresh, text)


def anchors(page: Path) -> set[str]:
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page: Path, text: str) -> Iterator[str]:
    for path, anchor in LINK.findall(re.sub(r"`[^`]*`", "", BLOCK.sub("", text))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{path}#{anchor}"
    for path in PATH.findall(text):
        if not any(any(base.glob(f"{path.rstrip('/')}*")) for base in (ROOT, page.parent)):
            yield path


def check(page: Path, number: int) -> list[Check]:
    text = page.read_text(encoding="utf-8")
    dead = list(dead_links(page, text))
    checks = [Check("its links and paths lead somewhere", not dead, "\n".join(dead))]
    if GENERATED.search(text):
        checks.append(Check("its tables are the program's", regenerate(text) == text,
                            "run tests/run tests/pages.t with UPDATE=1"))
    if page.parent.name == "docs":
        # The test that started this removes the folder, once it has stopped any cluster there.
        folder = Path(tempfile.mkdtemp(dir=os.environ["SCRATCH"]))
        address = re.sub(r"^127\.\d+", f"127.{128 + number}", os.environ["ADDRESS"])
        checks += run_examples(text, folder, address)
    return checks


def main(*arguments: str) -> int:
    pages = [Path(argument) for argument in arguments if argument != "--update"]
    if "--update" in arguments:
        for page in pages:
            page.write_text(regenerate(page.read_text(encoding="utf-8")), encoding="utf-8")
        print("1..0 # SKIP the tables are written")
        return 0
    with ThreadPoolExecutor(max_workers=3) as pool:
        results = zip(pages, pool.map(check, pages, range(len(pages))))
        checks = [(os.path.relpath(page, ROOT), it) for page, found in results for it in found]
    for number, (name, it) in enumerate(checks, 1):
        print(f"{'ok' if it.passed else 'not ok'} {number} - {name}: {it.name}")
        for line in () if it.passed else it.report.splitlines():
            print(f"# {line}")
    print(f"1..{len(checks)}")
    return int(not all(it.passed for _, it in checks))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
