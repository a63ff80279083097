"""The groups that scripts/chaos runs, the clients that load them, and the check of their output."""
import random
import re
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from testbed import BUILD, WEIR, Failure, wait_until, weir

SITES = [f"{letter}{number}" for letter in "aeimquy" for number in range(6)]
REGIONS = ["north", "south", "west"]
# How fast the records' time runs, so that windows close several times a second.
SPEED = 30

EDGE = """
REGISTER STREAM readings (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, region VARCHAR, n INT)
  WITH (time = ts, lateness = '3 seconds');
REGISTER STREAM alarms (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, level INT) WITH (time = ts);
REGISTER QUERY clean SELECT site, region, n FROM readings WHERE n > 0;
REGISTER QUERY sliding SELECT site, COUNT(*) AS tuples, SUM(n) AS total, MAX(n) AS top
  FROM readings [RANGE 60 SLIDE 10] GROUP BY site;
REGISTER QUERY joined ISTREAM (SELECT a.site, a.level, r.n
  FROM alarms [RANGE 5] a JOIN readings [RANGE 20] r ON a.site = r.site WHERE r.n > 900);
"""
# These read edge.clean: each has its dispatch and its query.
DEALT = {
    "hashed": ("hash(site)", "ISTREAM (SELECT site, MAX(n) AS top, MIN(n) AS least"
                             " FROM clean [RANGE 100] GROUP BY site)"),
    "ruled": ("rule(region, 'north' -> 1, else -> 2)",
              "SELECT region, COUNT(*) AS tuples, COUNT(DISTINCT n) AS kinds"
              " FROM clean [RANGE 30 SLIDE 10] GROUP BY region"),
    "custom": ("custom(alphabet.so)", "SELECT site, SUM(n) AS total, LAST(n) AS newest"
                                      " FROM clean [RANGE 20 SLIDE 20] GROUP BY site"),
    "copied": ("broadcast", "SELECT COUNT(*) AS tuples FROM clean [RANGE 10 SLIDE 10]"),
    "turns": ("round-robin",
              "SELECT COUNT(*) AS tuples, SUM(n) AS total FROM clean [RANGE 10 SLIDE 10]"),
}
# What each instance of `turns` was dealt adds up to what one process sees.
SUMMED = ("REGISTER QUERY summed SELECT SUM(tuples) AS tuples, SUM(total) AS total"
          " FROM turns [RANGE 10 SLIDE 10];\n")
SUBSCRIBED = ["edge.sliding", "edge.joined", "hashed.hashed", "ruled.ruled", "custom.custom",
              "copied.copied", "summed.summed"]
FILED = {"edge": "sliding", "hashed": "hashed", "summed": "summed"}


class Groups:
    def __init__(self) -> None:
        self.parallelism = {"edge": 3, "summed": 1} | dict.fromkeys(DEALT, 2)
        self.threshold = 0  # of a query that deploys add, change and remove
        shutil.copy(BUILD / "examples/alphabet.so", ".")
        Path("summed.cql").write_text("REGISTER STREAM turns;\n" + SUMMED)
        for name, (_, query) in DEALT.items():
            Path(f"{name}.cql").write_text(
                f"REGISTER STREAM clean;\nREGISTER QUERY {name} {query};\n")

    def describe(self) -> str:
        extra = f"REGISTER QUERY high SELECT site FROM readings WHERE n > {self.threshold};\n"
        Path("edge.cql").write_text(EDGE + (extra if self.threshold else ""))
        inputs = {"edge": "", "summed": 'input turns { from = {"link:turns.turns"} }'} | {
            name: f'input clean {{ from = {{"link:edge.clean"}}  dispatch = "{dispatch}" }}'
            for name, (dispatch, _) in DEALT.items()}
        outputs = {name: f'output {query} {{ to = {{"{query}.filed.csv"}}  shared = true }}'
                   for name, query in FILED.items()}
        return "".join(f'group {name} {{ cql = "{name}.cql"  parallelism = {count}\n'
                       f'  {inputs[name]}\n  {outputs.get(name, "")} }}\n'
                       for name, count in self.parallelism.items())


class Client:
    """A named `weir pub` or `weir sub`, which is run again whenever it has been stopped."""

    def __init__(self, stream: str):
        self.stream = stream
        self.process: subprocess.Popen[bytes] | None = None
        self.errors = Path(f"{stream}.err")
        self.harmed = self.finished = False

    def start(self) -> None:
        raise NotImplementedError

    def review(self, said: str) -> None:
        """Looks at what a run that has ended wrote to standard error."""

    def harm(self, blow: signal.Signals) -> None:
        if self.process and not self.harmed:
            self.harmed = True
            self.process.send_signal(blow)

    def tend(self) -> None:
        if self.finished or (self.process and self.process.poll() is None):
            return
        if self.process:
            said = self.errors.read_text()
            self.review(said)
            self.finished = self.process.returncode == 0 and not self.harmed
            if not (self.finished or self.harmed or "gave up on" in said):
                raise Failure(f"the client of {self.stream} exited with"
                              f" {self.process.returncode}: {said}")
        self.harmed = False
        if not self.finished:
            self.start()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Publisher(Client):
    """Each run is given all the records from the first, and then new ones as they are made."""

    def __init__(self, stream: str, header: str, rate: int, make: Callable[[int], str]):
        super().__init__(stream)
        self.rate, self.make = rate, make
        self.records = Path(f"{stream}.csv")
        self.records.write_text(header + "\n")
        self.count = self.acknowledged = 0
        self.ending = False

    def grow(self, seconds: float) -> None:
        count = int(seconds * self.rate)
        with self.records.open("a") as file:
            file.writelines(self.make(i * SPEED // self.rate) for i in range(self.count, count))
        self.count = count

    def start(self) -> None:
        with self.errors.open("wb") as errors:
            self.process = subprocess.Popen([WEIR, "pub", self.stream, "--name", "chaos", "--end"],
                                            stdin=subprocess.PIPE, stderr=errors, bufsize=0)
        threading.Thread(target=self.feed, args=(self.process,), daemon=True).start()

    def feed(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        with self.records.open("rb") as file, process.stdin, suppress(BrokenPipeError):
            while process.poll() is None:
                ending, chunk = self.ending, file.read(4096)  # which a pipe takes whole
                if chunk:
                    process.stdin.write(chunk)
                elif ending:
                    return
                else:
                    time.sleep(0.02)

    def review(self, said: str) -> None:
        """Resuming would hide a loss, so what the stream has is held against what it promised."""
        resumed = re.search(r"resuming after the (\d+)", said)
        written = re.search(r"written (\d+)", said)
        kept = int(resumed[1]) if resumed else 0
        if (resumed or written) and kept < self.acknowledged:
            raise Failure(f"{self.stream} acknowledged {self.acknowledged} records and kept {kept}")
        self.acknowledged = max(self.acknowledged, kept, int(written[1]) if written else 0)


class Subscriber(Client):
    def __init__(self, stream: str):
        super().__init__(stream)
        self.output = Path(stream.partition(".")[2] + ".subscribed.csv")
        self.output.touch()

    def start(self) -> None:
        with self.output.open("ab") as output, self.errors.open("wb") as errors:
            self.process = subprocess.Popen([WEIR, "sub", self.stream, "--name", "chaos"],
                                            stdout=output, stderr=errors)


def compare(path: Path, expected: list[str]) -> None:
    """The order within an instant is free, and each run of a subscriber prints the header."""
    header, *rows = path.read_text().splitlines()
    rows = [row for row in rows if row != header or ".filed." in path.name]
    missing, extra = Counter(expected) - Counter(rows), Counter(rows) - Counter(expected)
    if missing or extra or not rows:
        raise Failure(f"{path} lacks {missing.total()} rows, such as {sorted(missing)[:3]},"
                      f" and has {extra.total()} too many, such as {sorted(extra)[:3]}")
    times = [row.partition(",")[0] for row in rows]
    if times != sorted(times):
        raise Failure(f"{path} is not in time order")


class Load:
    def __init__(self, seed: int, rate: int):
        one, other = random.Random(f"readings {seed}"), random.Random(f"alarms {seed}")
        self.publishers = [
            Publisher("edge.readings", "ts,site,region,n", rate, lambda second: (
                f"{second + one.randrange(4)},{one.choice(SITES)},{one.choice(REGIONS)},"
                f"{one.randrange(-50, 1000)}\n")),
            Publisher("edge.alarms", "ts,site,level", SPEED, lambda second: (
                f"{second},{other.choice(SITES)},{other.randrange(5)}\n"))]
        self.subscribers = [Subscriber(stream) for stream in SUBSCRIBED]
        self.clients: list[Client] = [*self.publishers, *self.subscribers]
        self.maker = threading.Thread(target=self.make_records, daemon=True)
        self.stopping = threading.Event()

    def make_records(self) -> None:
        start = time.monotonic()
        while not self.stopping.wait(0.02):
            for publisher in self.publishers:
                publisher.grow(time.monotonic() - start)

    def start(self) -> None:
        """A query keeps its log only from when its subscriber has a name there."""
        for subscriber in self.subscribers:
            subscriber.tend()
        wait_until("the subscribers", lambda: all(
            subscriber.output.stat().st_size for subscriber in self.subscribers))
        self.maker.start()

    def tend(self) -> None:
        for client in self.clients:
            client.tend()

    def await_results(self, files: bool = True) -> None:
        """Waits until every output has something that follows from records not yet made."""
        second = self.publishers[1].count
        moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second)).encode()
        paths = [subscriber.output for subscriber in self.subscribers]
        paths += [Path(f"{query}.filed.csv") for query in FILED.values() if files]

        def has_passed(path: Path) -> bool:
            self.tend()
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(max(path.stat().st_size - 400, 0))
                return any(stamp >= moment for stamp in
                           re.findall(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", file.read()))
            return False
        for path in paths:
            wait_until(f"results in {path}", lambda: has_passed(path))

    def finish(self) -> None:
        self.stopping.set()
        self.maker.join()
        for publisher in self.publishers:
            publisher.ending = True

        def has_finished() -> bool:
            self.tend()
            return all(client.finished for client in self.clients)
        wait_until("the streams to end", has_finished)
        for group in FILED:
            weir("wait", group, "--timeout", "120")

    def check(self) -> int:
        """Compares every output with what one process gives, and returns the number of rows."""
        Path("whole.cql").write_text(EDGE + "".join(
            f"REGISTER QUERY {name} {query};\n" for name, (_, query) in DEALT.items()) + SUMMED)
        queries = [stream.partition(".")[2] for stream in SUBSCRIBED]
        weir("run", "whole.cql", "-i", "readings=edge.readings.csv", "-i", "alarms=edge.alarms.csv",
             *(f"--output={query}={query}.expected.csv" for query in queries))
        total = 0
        for query in queries:
            expected = Path(f"{query}.expected.csv").read_text().splitlines()[1:]
            expected *= 2 if query == "copied" else 1
            for kind in ["subscribed"] + ["filed"] * (query in FILED.values()):
                compare(Path(f"{query}.{kind}.csv"), expected)
                total += len(expected)
        return total

    def stop(self) -> None:
        self.stopping.set()
        for client in self.clients:
            client.kill()
