#!/usr/bin/env python3
"""What guaranteed delivery costs, and how soon it recovers, on real hosts on this machine.

delivery_bench.py [--brief] [recovery] [overhead] [steady] [publishing] [latency]
With none, all of them. A brief run only shows that they work.
"""
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from cluster_bench import cpu_seconds, megabytes, show, timed

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from testbed import BUILD, WEIR, Testbed, shell, status, wait_until, weir  # noqa: E402

BRIEF = "--brief" in sys.argv
NUMBERS = "REGISTER STREAM s (k BIGINT, due BIGINT, a BIGINT, b BIGINT);\n"


@contextmanager
def cluster(hosts: int, cql: str) -> Iterator[Testbed]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("g.cql").write_text(cql)
        with Testbed(hosts, f"multiplicity = {(hosts + 1) // 2}") as bed:
            yield bed
        os.chdir("/")


@contextmanager
def client(*arguments: str) -> Iterator["subprocess.Popen[str]"]:
    process = subprocess.Popen([WEIR, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                               stderr=subprocess.DEVNULL, text=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def say(what: str, figures: str) -> None:
    print(f"{what:<52} {figures}", flush=True)


def own_processes(bed: Testbed) -> list[int]:
    return [pid for host in bed.hosts for pid, role in host.processes().items() if role != "etcd"]


def worker_pids() -> dict[str, int]:
    return {worker["name"]: worker["pid"]
            for host in status()["hosts"] for worker in host["workers"]}


class Prober:
    """Counts keys of 100 bytes. Only a key that comes again gives a row, so a probe needs state."""
    KEYS, PROBES = 1_000_000, 64
    CQL = """REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', k VARCHAR) WITH (time = ts);
        REGISTER QUERY q ISTREAM (SELECT k, COUNT(*) AS n FROM s [UNBOUNDED]
                                  GROUP BY k HAVING COUNT(*) > 1);"""

    def __init__(self, publisher: "subprocess.Popen[str]", subscriber: "subprocess.Popen[str]"):
        assert publisher.stdin and subscriber.stdout
        self.records, self.rows, self.count = publisher.stdin, subscriber.stdout, 1
        self.rows.readline()
        self.records.write("ts,k\n")
        self.records.writelines(f"{key // 1000},{key:0100}\n" for key in range(self.KEYS))
        self.probe()

    def probe(self) -> None:
        self.count += 1
        second = self.KEYS + 2 * self.count
        self.records.writelines(f"{second},{key:0100}\n" for key in range(self.PROBES))
        self.records.write(f"{second + 1},closes {second}\n")
        self.records.flush()
        for _ in range(self.PROBES):
            assert self.rows.readline().endswith(f",{self.count}\n")


def recover(bed: Testbed, prober: Prober, blow: signal.Signals | None, turn: int) -> float:
    """Harms the worker, or with a `blow` the host, of an instance that has a share of the keys."""
    def is_whole() -> bool:
        group = status()["groups"][0]
        return (len(group["holders"]) == 2 and all(worker_pids().values()) and
                all(one["pid"] for one in group["instances"]))
    wait_until("the cluster to be whole", is_whole)
    time.sleep(3)  # for a checkpoint to count
    before, instances = worker_pids(), status()["groups"][0]["instances"]
    keyed = next(one["stage"] for one in instances if one["index"] == 2)
    victim = [one for one in instances if one["stage"] == keyed][turn % 3]
    host = bed.host(victim["host"])
    if blow:
        host.signal(blow)
    else:
        os.kill(victim["pid"], signal.SIGKILL)
    seconds = timed(prober.probe)
    harmed = f"{host.name}." if blow else victim["worker"]
    after = worker_pids()
    assert all(after[name] == pid for name, pid in before.items() if not name.startswith(harmed))
    if blow:
        host.kill()
        host.start()
    return seconds


def recovery() -> None:
    with cluster(3, Prober.CQL) as bed:
        bed.deploy('group g { cql = "g.cql"  parallelism = 3 }')
        with client("pub", "g.s") as publisher, client("sub", "g.q") as subscriber:
            prober = Prober(publisher, subscriber)
            for fate, blow in (("a worker is killed", None), ("a host is killed", signal.SIGKILL),
                               ("a host is frozen", signal.SIGSTOP)):
                show(f"with 100 MB of state, results after {fate}",
                     [recover(bed, prober, blow, turn) for turn in range(1 if BRIEF else 6)])
        say("the other workers' process ids", "unchanged")


def overhead() -> None:
    rows = 3_000_000 if BRIEF else 20_000_000
    with cluster(1, """
        REGISTER STREAM s (item BIGINT, buyer BIGINT, price BIGINT, shop VARCHAR,
                           ts TIMESTAMP FORMAT 'epoch_ms') WITH (time = ts);
        REGISTER QUERY q SELECT item, COUNT(*) AS n, SUM(price) AS total, MAX(price) AS top
          FROM s [RANGE 10 SECONDS SLIDE 10 SECONDS] GROUP BY item;""") as bed:
        shell(f"""awk 'BEGIN {{ print "item,buyer,price,shop,ts"; for (i = 0; i < {rows}; i++)
            printf "%d,%d,%d,shop-%d,%d\\n", i / 100 + rand() * 1000, rand() * 10000,
                   rand() * 1000000, rand() * 100, i / 10 }}' >s.csv""")
        costs: dict[str, list[float]] = {"at-most-once": [], "exactly-once": []}
        for turn in range(1 if BRIEF else 3):
            for delivery, seconds in costs.items():
                pids = own_processes(bed)
                before = sum(map(cpu_seconds, pids))
                bed.deploy(f"""group g {{ cql = "g.cql"  parallelism = 2  delivery = "{delivery}"
                    checkpoint = "1 s"  input s {{ from = {{"s.csv"}} }}
                    output q {{ to = {{"{delivery}.{turn}.csv"}} }} }}""")
                weir("wait", "g")
                seconds.append(sum(map(cpu_seconds, pids)) - before)
                weir("remove", "g")
        first, second = (sorted(Path(f"{name}.0.csv").read_text().splitlines()) for name in costs)
        assert first == second
        least, most = (statistics.median(seconds) for seconds in costs.values())
        say("CPU of exactly-once over at-most-once, tumbling",
            f"{most / least:.2f}: {most:.2f} s against {least:.2f} s for {rows} rows")


def disk_megabytes(pids: list[int]) -> float:
    """Of the stores' files, and of those that have no name."""
    total = 0
    for path in [*Path("data").glob("*/store/**/*"),
                 *(fd for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir())]:
        with suppress(OSError):
            found = path.stat()
            total += found.st_blocks * 512 if not path.is_symlink() or not found.st_nlink else 0
    return total / 2**20


def read_slowly(path: str) -> None:
    """Takes nothing for two seconds in every three."""
    with open(path, "rb", buffering=0) as pipe:
        while pipe.read(1 << 16):
            if time.monotonic() % 3 > 1:
                time.sleep(3 - time.monotonic() % 3)


def steady() -> None:
    seconds, rate = 18 if BRIEF else 180, 100_000
    cql = NUMBERS + "REGISTER QUERY q0 SELECT k, a FROM s;\n" + "".join(
        f"REGISTER QUERY q{i + 1} SELECT (k * 31 + {i}) % 10007 AS k, SUM(a) AS a FROM q{i}"
        f" [RANGE 1 SLIDE 1] GROUP BY (k * 31 + {i}) % 10007;\n" for i in range(7))
    with cluster(1, cql) as bed:
        os.mkfifo("slow.csv")
        threading.Thread(target=read_slowly, args=("slow.csv",), daemon=True).start()
        bed.deploy("""group g { cql = "g.cql"  parallelism = 2  delivery = "at-least-once"
                                output q7 { to = {"slow.csv"} } }""")
        stages = len({one["stage"] for one in status()["groups"][0]["instances"]})
        pids, samples = own_processes(bed), []
        with client("pub", "g.s") as publisher:
            assert publisher.stdin
            tenth = "".join(f"{i % 10007},0,{i},0\n" for i in range(rate // 10))
            start = time.monotonic()
            for step in range(10 * seconds):
                publisher.stdin.write(tenth)
                time.sleep(max(start + step / 10 - time.monotonic(), 0))
                if step % 5 == 0:
                    samples.append((sum(megabytes(pid, "Anonymous") for pid in pids),
                                    disk_megabytes(pids)))
        third = len(samples) // 3
        for column, what in enumerate(("memory", "disk")):
            peaks = [max(sample[column] for sample in samples[i * third:(i + 1) * third])
                     for i in range(3)]
            say(f"peak {what} in each third of {seconds} s, {stages} stages",
                ", ".join(f"{peak:.0f} MB" for peak in peaks))


def paced(bed: Testbed, *arguments: str) -> list[float]:
    broker = f"{bed.hosts[0].address}:{bed.hosts[0].port}"
    return [float(word) for word in subprocess.check_output(
        [BUILD / "tests/tools/paced", broker, "g.s", *arguments]).split()]


def publishing() -> None:
    for hosts in (1, 3):
        with cluster(hosts, NUMBERS + "REGISTER QUERY q SELECT k FROM s WHERE a < 0;") as bed:
            bed.deploy('group g { cql = "g.cql" }')
            rate, = paced(bed, "2" if BRIEF else "10")
            say(f"32-byte tuples published durably, multiplicity {(hosts + 1) // 2}",
                f"{rate / 1e6:.1f} million a second")


def sync_milliseconds() -> float:
    with open("synced", "wb", buffering=0) as file:
        def append() -> None:
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
        return 1000 * sorted(timed(append) for _ in range(500))[495]


def latency() -> None:
    for workers, delivery in product((1, 2), ("at-most-once", "exactly-once")):
        with cluster(1, NUMBERS + "REGISTER QUERY q SELECT k, due, a, b FROM s;") as bed:
            bed.deploy(f"""group g {{ cql = "g.cql"  parallelism = {workers}
                delivery = "{delivery}"  input s {{ dispatch = "hash(k)" }} }}""")
            stages = len({one["stage"] for one in status()["groups"][0]["instances"]})
            for step_us in ("200", "600"):
                median, high, worst = paced(bed, "3" if BRIEF else "10", "g.q", "100000", step_us)
                say(f"latency, {stages} stages on {workers}, {delivery}, {step_us} us steps",
                    f"p99 {high:.2f} ms, median {median:.2f}, worst {worst:.2f}")
            if delivery == "exactly-once":
                say("one sync; two logs are crossed", f"p99 {sync_milliseconds():.2f} ms")


if __name__ == "__main__":
    parts = (recovery, overhead, steady, publishing, latency)
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()
