"""Compares random runs with a slow model that follows the language's definitions word for word."""
import csv
import math
import random
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

from trials import COLUMNS, Record, csv_of, make_records, report, run_weir

Row = tuple[object, ...]
Case = tuple[str, list[Row]]
AGGREGATES = """COUNT(*) AS n, COUNT(DISTINCT v) AS kinds, SUM(x) AS total, MIN(v) AS low,
    MAX(x) AS high, MAX(k) AS name, FIRST(v) AS oldest, LAST(x) AS newest, MEDIAN(v) AS middle,
    VAR_POP(v) AS spread"""


def aggregates(records: Sequence[Record]) -> Row:
    vs = [r.v for r in records if r.v is not None]
    xs = [r.x for r in records if r.x is not None]
    return (len(records), len(set(vs)), math.fsum(xs) if xs else None, min(vs, default=None),
            max(xs, default=None), max((r.k for r in records if r.k), default=None),
            vs[0] if vs else None, xs[-1] if xs else None, statistics.median(vs) if vs else None,
            float(statistics.pvariance(map(Fraction, vs))) if vs else None)


def by_group(records: Sequence[Record]) -> list[Row]:
    return [(g, *aggregates([r for r in records if r.g == g])) for g in {r.g for r in records}]


def changes(at: Callable[[int], list[Row]], first: int, end: int) -> list[Row]:
    rows: list[Row] = []
    before: Counter[Row] = Counter()
    for time in range(first, end + 1):
        after = Counter(at(time))
        rows += [(time, "delete", *row) for row in (before - after).elements()]
        rows += [(time, "insert", *row) for row in (after - before).elements()]
        before = after
    return rows


def windows(chance: random.Random, s: list[Record]) -> Iterator[Case]:
    width, slide, count = chance.randint(1, 12), chance.randint(1, 6), chance.randint(1, 5)
    first, end = s[0].ts, s[-1].ts

    def in_range(time: int) -> list[Record]:
        return [r for r in s if time - width < r.ts <= time]

    def last_of_each_key(time: int) -> list[Record]:
        held = [r for r in s if r.ts <= time]
        return [r for i, r in enumerate(held) if sum(o.k == r.k for o in held[i:]) <= count]

    def top(time: int) -> list[Row]:
        rows = sorted(((r.v, r.k or "") for r in in_range(time) if r.v is not None),
                      key=lambda row: (-row[0], row[1]))
        return [(v, k or None) for v, k in rows[:count]]

    select = f"SELECT g, {AGGREGATES} FROM s [{{}}] GROUP BY g"
    yield (f"CHANGES ({select.format(f'RANGE {width}')})",
           changes(lambda time: by_group(in_range(time)), first, end))
    yield (f"CHANGES ({select.format(f'ROWS {count}')})",
           changes(lambda time: by_group([r for r in s if r.ts <= time][-count:]), first, end))
    yield (f"CHANGES ({select.format(f'PARTITION BY k ROWS {count}')})",
           changes(lambda time: by_group(last_of_each_key(time)), first, end))
    yield (f"CHANGES (SELECT v, k FROM s [RANGE {width}] WHERE v IS NOT NULL "
           f"ORDER BY v DESC LIMIT {count})", changes(top, first, end))
    yield (select.format(f"RANGE {width} SLIDE {slide}"),
           [(b - width, b, *row) for b in range(first, end + width + 1) if b % slide == 0
            for row in by_group([r for r in s if b - width <= r.ts < b])])


def frames(chance: random.Random, s: list[Record]) -> Iterator[Case]:
    near = chance.randint(0, 2)
    far = near + chance.randint(0, 4)

    def over(frame: str) -> str:
        clause = f") OVER (PARTITION BY g ORDER BY _time {frame}) AS"
        return f"SELECT {AGGREGATES.replace(') AS', clause)} FROM s"

    def so_far(i: int) -> list[Record]:
        """The record at i, and those of its key before it, latest first."""
        return [r for r in s[i::-1] if r.g == s[i].g]

    yield (over(f"ROWS BETWEEN {far} PRECEDING AND {near} PRECEDING"),
           [(r.ts, *aggregates(so_far(i)[near:far + 1][::-1])) for i, r in enumerate(s)])
    yield (over(f"RANGE BETWEEN INTERVAL '{far} s' PRECEDING AND INTERVAL '{near} s' PRECEDING"),
           [(r.ts, *aggregates([o for o in s if o.g == r.g and near <= r.ts - o.ts <= far]))
            for r in s])
    yield over(""), [(r.ts, *aggregates([o for o in s if o.g == r.g and o.ts <= r.ts])) for r in s]
    yield (f"SELECT LAG(v, {far}, 99) OVER (PARTITION BY g ORDER BY _time) AS v FROM s",
           [(r.ts, so_far(i)[far].v if far < len(so_far(i)) else 99) for i, r in enumerate(s)])


def sequences(chance: random.Random, s: list[Record], t: list[Record]) -> Iterator[Case]:
    gap = chance.randint(1, 6)
    sessions: list[list[Record]] = []
    passed: list[Record] = []
    for r in s:
        own = [run for run in sessions if run[0].g == r.g and r.ts - run[-1].ts < gap]
        if own:
            own[0].append(r)
        else:
            sessions.append([r])
        if not any(o.g == r.g and r.ts - o.ts < gap for o in passed):
            passed.append(r)
    yield (f"SELECT g, {AGGREGATES} FROM s [PARTITION BY g SESSION {gap}] GROUP BY g",
           [(run[-1].ts + gap, run[0].g, *aggregates(run)) for run in sessions])
    yield (f"SELECT g, v FROM (DEDUPLICATE['{gap} s', 'g'](s))", [(r.ts, r.g, r.v) for r in passed])
    yield (f"SELECT g, v FROM (ONSET['{gap} s', 'g'](s))",
           [(run[0].ts, run[0].g, run[0].v) for run in sessions])

    pairs: list[Row] = []
    for a in s:
        partners = [b for b in t if a.k and a.k == b.k and abs(a.ts - b.ts) <= gap and b.g != 1
                    and b.g is not None]
        pairs += [(max(a.ts, b.ts), a.v, b.v) for b in partners]
        if not partners and a.ts + gap <= max(s[-1].ts, t[-1].ts):
            pairs.append((a.ts + gap, a.v, None))
    yield (f"SELECT s.v, t.v AS w FROM s LEFT JOIN t WITHIN {gap} ON s.k = t.k AND t.g <> 1", pairs)

    def recent(r: Record) -> list[Record]:
        return [b for b in t if r.g is not None and b.g == r.g and 0 <= r.ts - b.ts < gap]

    joined = f"JOIN (SELECT g, 1 AS one, {AGGREGATES} FROM t [RANGE {gap}] GROUP BY g) r USING (g)"
    yield (f"SELECT r.* FROM s {joined}",
           [(r.ts, r.g, 1, *aggregates(recent(r))) for r in s if recent(r)])
    yield (f"SELECT r.g, one, n FROM s LEFT {joined}",
           [(r.ts, r.g, 1, len(recent(r))) if recent(r) else (r.ts, None, None, None) for r in s])

    waiting, paired = list(s), list[Row]()
    for b in t:
        oldest = next((a for a in waiting if a.k and a.k == b.k and 0 <= b.ts - a.ts <= gap), None)
        if oldest:
            waiting.remove(oldest)
            paired.append((b.ts, oldest.v, b.v))
    yield f"SELECT v, t_v FROM (PAIR['{gap} s', 'k'](s, t))", paired


def local_days(name: str, days: int, u: list[Record]) -> Case:
    zone = ZoneInfo(name)
    start = datetime.fromtimestamp(u[0].ts, zone).replace(hour=0, minute=0, second=0, fold=0)
    midnights = [int((start + timedelta(days=day)).timestamp()) for day in range(-days, 60)]
    return (f"SELECT g, {AGGREGATES} FROM u [RANGE {days} DAYS SLIDE 1 DAY AT TIME ZONE '{name}'] "
            "GROUP BY g", [(a, b, *row) for a, b in zip(midnights, midnights[days:])
                           for row in by_group([r for r in u if a <= r.ts < b])])


def comparable(cell: object) -> str:
    text = "" if cell is None else str(cell)
    if text.endswith("Z"):
        return str(int(datetime.fromisoformat(text).timestamp()))
    return f"{float(text) + 0:.14g}" if text[-1:].isdigit() else text


def trial(seed: int) -> str:
    chance = random.Random(seed)
    # A few days before the clocks change; in the last two, at midnight or by half an hour.
    zone, first = chance.choice([
        ("Europe/Berlin", 1711500000), ("America/New_York", 1730300000),
        ("America/Sao_Paulo", 1540900000), ("Australia/Lord_Howe", 1712100000)])
    streams = {"s": make_records(chance, 60), "t": make_records(chance, 40),
               "u": make_records(chance, 90, first, 3600)}
    cases = [*windows(chance, streams["s"]), *frames(chance, streams["s"]),
             *sequences(chance, streams["s"], streams["t"]),
             local_days(zone, chance.randint(1, 3), streams["u"])]
    names = [f"q{number}" for number in range(len(cases))]
    cql = "".join([*(f"REGISTER STREAM {name} ({COLUMNS}) WITH (time = ts);\n" for name in streams),
                   *(f"REGISTER QUERY {name} {case[0]};\n" for name, case in zip(names, cases))])
    files = [(name, csv_of("k,g,v,x,ts", records)) for name, records in streams.items()]
    for (query, rows), output in zip(cases, run_weir(cql, files, names)):
        got = Counter(tuple(map(comparable, row)) for row in csv.reader(output.splitlines()[1:]))
        wanted = Counter(tuple(map(comparable, row)) for row in rows)
        assert got == wanted, f"{query}\nmissing: {wanted - got}\nunexpected: {got - wanted}"
    return f"{sum(len(rows) for _, rows in cases)} rows of {len(cases)} queries"


if __name__ == "__main__":
    sys.exit(report(trial, 25))
