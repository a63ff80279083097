"""Uses the console's page as a person would, against a real weir, and writes TAP."""
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from chromium import PATIENCE, Browser, every

WEIR = os.environ["WEIR"]
MARKUP = "<img src=x onerror=alert(1)>"
CHART = "Chart.getChart(document.querySelector('canvas') ?? '')"
SERIES = (f"Object.fromEntries({CHART}?.data.datasets"
          ".map(one => [one.label, one.data.map(point => point.y)]) ?? [])")
results: list[bool] = []


def check(name: str, got: object, expected: object) -> None:
    results.append(got == expected)
    print(f"{'' if results[-1] else 'not '}ok {len(results)} - {name}", flush=True)
    if not results[-1]:
        print(f"# got:      {got!r}\n# expected: {expected!r}")


def comes(tab: Browser, name: str, expression: str, expected: object) -> None:
    """Checks that the expression comes to have that value."""
    deadline = time.monotonic() + PATIENCE
    while (got := tab.value(expression)) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    check(name, got, expected)


def texts(selector: str) -> str:
    return f"{every(selector)}.map(one => one.textContent)"


def shows(tab: Browser, name: str, selector: str, text: str) -> None:
    comes(tab, name, f"{texts(selector)}.some(one => one.includes({json.dumps(text)}))", True)


def column(number: int) -> str:
    return texts(f"tbody td:nth-child({number})")


def photograph(tab: Browser, name: str) -> None:
    if folder := os.environ.get("SCREENSHOTS"):
        tab.photograph(Path(folder, f"{name}.png"))


def check_manners(tab: Browser) -> None:
    """Markup that had become an element would have asked for its picture, and been refused."""
    check("the page had no error, and asked no other site", tab.faults, [])
    tab.faults.clear()


def weir(*arguments: str, given: str = "") -> str:
    done = subprocess.run([WEIR, *arguments], input=given, capture_output=True, text=True,
                          timeout=2 * PATIENCE)
    if done.returncode:
        raise RuntimeError(f"weir {' '.join(arguments)}: {done.stderr}")
    return done.stdout


@contextmanager
def running(tab: Browser, *arguments: str) -> Iterator[tuple[str, IO[str]]]:
    """Gives the link to the console of a `weir run`, and its standard input."""
    with subprocess.Popen([WEIR, "run", *arguments], stdin=subprocess.PIPE, bufsize=1, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        assert run.stdin and run.stderr
        try:
            links = (re.search(r"http://\S+", line) for line in run.stderr)
            yield next(filter(None, links))[0], run.stdin
            tab.leave()
        finally:
            run.terminate()


def from_a_file_to_a_chart(tab: Browser) -> None:
    Path("sales.csv").write_text("when,shop,amount\n" + "".join(
        f"2026-03-01 {hour}:{minute}:00,{shop},{hour * size}\n"
        for hour in (10, 11, 12) for minute in (10, 40) for shop, size in ((7, 1), (9, 2))))
    Path("sales.cql").write_text(
        weir("infer", "sales.csv") + "REGISTER QUERY hourly SELECT shop, SUM(amount) AS total"
        " FROM sales [RANGE 1 HOUR SLIDE 1 HOUR] GROUP BY shop;")
    with running(tab, "sales.cql", "sales.csv", "--console") as (link, _):
        tab.open(link)
        comes(tab, "three commands give a line for each group of rows", SERIES,
              {"7": [20, 22, 24], "9": [40, 44, 48]})
        shows(tab, "which is said to have ended", ".caption", "ended")
        comes(tab, "and is painted",
              "(({ctx, width, height}) => ctx.getImageData(0, 0, width, height).data"
              f".some(byte => byte))({CHART})", True)
        photograph(tab, "line")
        tab.click("nav a", "Bar")
        comes(tab, "bars give the last period, the longest first",
              f"[{CHART}?.config.type, {CHART}?.data.labels, {CHART}?.data.datasets[0].data]",
              ["bar", ["9", "7"], [48, 24]])
        tab.click("nav a", "Table")
        comes(tab, "a table has the newest rows first", column(4),
              ["48", "24", "44", "22", "40", "20"])
        tab.write("input[name=find]", "44")
        comes(tab, "and can be searched", column(4), ["44"])
        tab.open(tab.value("location.href"))
        comes(tab, "the address keeps all of that", column(4), ["44"])
        check_manners(tab)


def periods_with_no_row(tab: Browser) -> None:
    hours = {"north": (0, 1, 2, 3, 7, 8, 9), "south": (0, 1, 3, 8, 9)}
    Path("gaps.csv").write_text("ts,shop,amount\n" + "".join(
        f"{hour * 3600 + 60},{shop},{hour + size}\n" for hour in range(10)
        for shop, size in (("north", 10), ("south", 1)) if hour in hours[shop]))
    Path("gaps.cql").write_text("""
        REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', shop VARCHAR, amount INT)
            WITH (time = ts);
        REGISTER QUERY hourly SELECT shop, SUM(amount) AS total
            FROM s [RANGE 1 HOUR SLIDE 1 HOUR] GROUP BY shop;""")
    with running(tab, "gaps.cql", "gaps.csv", "--console") as (link, _):
        tab.open(link)
        comes(tab, "a line breaks where its series, or every series, has no row", SERIES,
              {"north": [10, 11, 12, 13, None, 17, 18, 19], "south": [1, 2, None, 4, None, 9, 10]})
        photograph(tab, "gaps")


def what_could_mislead(tab: Browser) -> None:
    Path("many.csv").write_text("ts,shop,op\n" + "".join(f"1,s{n},delete\n" for n in range(30)))
    Path("many.cql").write_text("""
        REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', shop VARCHAR, op VARCHAR)
            WITH (time = ts);
        REGISTER QUERY own SELECT shop, op AS _op FROM s;
        REGISTER QUERY hourly SELECT shop, COUNT(*) AS n
            FROM s [RANGE 1 HOUR SLIDE 1 HOUR] GROUP BY shop;""")
    with running(tab, "many.cql", "many.csv", "--console") as (link, _):
        tab.open(f"{link}#stream=run.hourly&type=bar")
        shows(tab, "a single period has a bar for each name", ".caption", "The 20 highest of 30")
        tab.open(f"{link}#stream=run.hourly&type=bar&rows=25")
        shows(tab, "and when they have seen only part of a period", ".caption",
              "Only the last rows of the period")
        tab.open(f"{link}#stream=run.own&type=table")
        comes(tab, "a query's own column _op does not make it a relation",
              f"{column(2)}.length", 30)
        check_manners(tab)


def live_and_off_loopback(tab: Browser) -> None:
    Path("live.cql").write_text(f"""
        REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, v INT) WITH (time = ts);
        REGISTER QUERY latest CHANGES (SELECT site, v FROM s [PARTITION BY site ROWS 1]);
        REGISTER QUERY seen SELECT site, v AS "{MARKUP}" FROM s;""")
    with running(tab, "live.cql", "--console-at", "0.0.0.0:0") as (link, feed):
        bare, token = link.split("#token=")
        tab.open(bare)
        tab.write("input[type=password]", "wrong")
        tab.press("Enter")
        shows(tab, "off loopback it asks for the token", "[role=alert]", "not this console's")
        tab.write("input[type=password]", token)
        tab.press("Enter")
        shows(tab, "and opens with it", ".empty", "No rows yet")
        tab.leave()
        tab.call("Network.clearBrowserCookies")
        tab.open(link)
        shows(tab, "as it does with the link", ".empty", "No rows yet")
        check("after which no script or address has the token",
              token in tab.value("location.href + document.cookie"), False)
        tab.faults = [fault for fault in tab.faults if "status of 401" not in fault]

        feed.write(f"ts,site,v\n1,{MARKUP},1\n2,b,2\n3,b,{MARKUP}\n4,b,4\n")
        comes(tab, "rows are drawn as they come", SERIES, {MARKUP: [1], "b": [2, 4]})
        shows(tab, "a value is text in a legend", ".legend", MARKUP)
        tab.click("button", "Pause")
        feed.write("5,b,5\n")
        tab.until("fetch('api/rows?stream=run.seen').then(answer => answer.json())"
                  ".then(({rows}) => rows.length === 4)")
        check("a chart that is paused stands still", tab.value(SERIES),
              {MARKUP: [1], "b": [2, 4]})
        tab.click("button", "Resume")
        comes(tab, "and then misses nothing", SERIES, {MARKUP: [1], "b": [2, 4, 5]})
        tab.click("nav a", "Table")
        shows(tab, "a column's name is text", "th", MARKUP)
        tab.click("nav a", "latest")
        shows(tab, "any query can be chosen", "h1", "latest")
        tab.click("nav a", "Table")
        comes(tab, "a relation is shown as it stands", column(3), ["1", "4"])
        tab.click("nav a", "Rejects")
        shows(tab, "a rejected record is text", "td code", f"3,b,{MARKUP}")
        check_manners(tab)


def deploy_cluster() -> None:
    Path("edge.cql").write_text("""
        REGISTER STREAM raw (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
        REGISTER QUERY clean SELECT site, n FROM raw;""")
    Path("totals.cql").write_text("""
        REGISTER STREAM clean;
        REGISTER QUERY sums SELECT site, SUM(n) AS total
            FROM clean [RANGE 10 SECONDS SLIDE 10 SECONDS] GROUP BY site;
        REGISTER QUERY most SELECT site, MAX(n) AS n FROM clean [RANGE UNBOUNDED] GROUP BY site;""")
    subprocess.run(["sqlite3", "most.db",
                    "CREATE TABLE most (site TEXT PRIMARY KEY, n INTEGER CHECK (n < 5))"],
                   check=True)
    Path("cluster.conf").write_text(f"""
        name = "plant"
        data_dir = "data"
        host a {{ address = "{os.environ['ADDRESS']}"  port = 7400  workers = 1 }}
        host b {{ address = "{os.environ['ADDRESS']}"  port = 7500  workers = 1 }}
        group edge {{ cql = "edge.cql" }}
        group totals {{
          cql = "totals.cql"
          parallelism = 2
          input clean {{ from = {{"link:edge.clean"}} }}
          output sums {{ retain = "all" }}
          output most {{ to = {{"sqlite:most.db?table=most"}}  host = a }}
        }}
        dashboard sites {{
          title = "{MARKUP}"
          chart line {{ stream = "totals.sums"  type = line  y = {{total}}  by = site }}
          chart rows {{ stream = "totals.sums"  rows = 2 }}
        }}""")
    weir("up")
    weir("pub", "edge.raw", "--name", "only",
         given=f"1,a,1\n2,{MARKUP},7\n11,a,3\n12,{MARKUP},2\n21,a,1\n22,a,1\n")


def a_cluster(tab: Browser) -> None:
    deploy_cluster()
    tab.open(weir("console").strip())
    comes(tab, "the graph has the groups in the order of their links", texts(".group h3"),
          ["edge", "totals"])
    comes(tab, "with an arrow for each link, and one between them",
          f"{every('.link')}.length > 0 && {every('.wire')}.length - {every('.link')}.length", 1)
    shows(tab, "it says what a stage waits for", ".wait", "waits for")
    photograph(tab, "overview")
    tab.resize(400, 800)
    comes(tab, "it fits a telephone", "document.documentElement.scrollWidth", 400)
    tab.resize(1280, 800)
    tab.click(".group h3 a", "totals")
    shows(tab, "a group lists its links", "table", "hash")

    tab.click("nav a", "Dashboards")
    shows(tab, "a dashboard's title is text", "h1", MARKUP)
    comes(tab, "its chart is drawn as declared", SERIES, {MARKUP: [7, 2], "a": [1, 3]})
    comes(tab, "and so is its table", f"{column(4)}.sort()", ["2", "3"])
    photograph(tab, "dashboard")
    tab.click("nav a", "Replication")
    shows(tab, "an exception is shown, as text", "td code", MARKUP)
    photograph(tab, "replication")

    os.kill(json.loads(weir("status", "--json"))["hosts"][0]["workers"][0]["pid"], signal.SIGKILL)
    tab.click("nav a", "Events")
    shows(tab, "a restart is listed", "td", "worker a.1 was killed by SIGKILL")
    tab.resize(360, 800)
    comes(tab, "a telephone has every tab and every message in sight",
          f"{every('nav a, td.prose')}.every(one => one.getBoundingClientRect().right <= 360)",
          True)
    photograph(tab, "telephone")
    tab.resize(1280, 800)
    weir("down", "--host", "b")
    tab.click("nav a", "Overview")
    shows(tab, "a host that is down needs attention", ".troubles", "Host b is down")
    photograph(tab, "trouble")
    check_manners(tab)
    weir("down")
    shows(tab, "the page says when it has no more news", "#banner", "No news")


def main() -> None:
    with Browser() as tab:
        for visit in (from_a_file_to_a_chart, periods_with_no_row, what_could_mislead,
                      live_and_off_loopback, a_cluster):
            visit(tab)
    print(f"1..{len(results)}")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
