#!/bin/bash
# Public files, read as they stand, against totals that other tools gave. They are not part of the
# project, so this runs only where they lie beside it, or in $WEIR_SAMPLES.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

data=${WEIR_SAMPLES:-$ROOT/../shared/data}
if [ ! -d "$data/csv-spectrum" ]; then
    echo "1..0 # SKIP the sample files are not here"
    exit 0
fi

# totals FILE DECLARATION SELECT: prints the exit status, and the query's row without its time.
totals() {
    echo "REGISTER TABLE t $2; REGISTER QUERY q $3;" >q.cql
    run "$WEIR" run q.cql "$data/$1"
    echo "$status $(tail -1 <<<"$out" | cut -d, -f2-)"
}

# periods FILE DECLARATION LENGTH: the same, for the periods and rows of a stream.
periods() {
    echo "REGISTER STREAM s $2; REGISTER QUERY q SELECT COUNT(*) FROM s [RANGE $3 SLIDE $3];" >q.cql
    run "$WEIR" run q.cql "$data/$1"
    echo "$status $(awk -F, 'NR > 1 { rows += $3 } END { print NR - 1 "," rows }' <<<"$out")"
}

machine='(timestamp TIMESTAMP, value DOUBLE)'
is "$(totals machine_temperature.csv "$machine" 'SELECT COUNT(*), SUM(value), MIN(value), MAX(value) FROM t')" \
    "0 22695,1950101.876891387,2.0847212059999998,108.51054280000001" "machine_temperature.csv"
is "$(periods machine_temperature.csv "$machine WITH (time = timestamp, lateness = '55 minutes')" 1h)" \
    "0 1891,22695" "its hours"
is "$(totals machine_temperature.csv "$machine WITH (time = timestamp)" 'SELECT COUNT(*), SUM(value) FROM t')" \
    "3 22684,1949070.533700877" "and its totals without the late rows"

ticks="(ts TIMESTAMP FROM ('Date[G]', 'Time[G]'), ric VARCHAR, type VARCHAR, price DECIMAL(12, 4), volume BIGINT)"
is "$(totals ticks.csv "$ticks" "SELECT COUNT(DISTINCT ric), COUNT(*) FILTER (WHERE type = 'Quote') FROM t")" \
    "0 1924,23412" "ticks.csv"
is "$(totals ticks.csv "$ticks" "SELECT COUNT(*), SUM(volume), SUM(price * volume) FROM t WHERE type = 'Trade'")" \
    "0 6587,24885450,841497576.0000" "its trades"
is "$(totals ticks.csv "$ticks" "SELECT COUNT(price), SUM(volume), ROUND(SUM(price * volume) / SUM(volume), 6)
    FROM t WHERE type = 'Trade' AND ric = 'IBM'")" "0 32,95500,83.510021" "and those of one symbol"

is "$(totals co2-concentration.csv '(date DATE, co2 DECIMAL(6, 2), adjusted_co2 DOUBLE) WITH (time = date)' \
    'SELECT COUNT(*), SUM(co2), MAX(co2), COUNT(DISTINCT YEAR(date)) FROM t')" "0 741,263285.40,416.18,63" "co2-concentration.csv"
is "$(totals seattle-weather-hourly-normals.csv '(date TIMESTAMP, temperature DECIMAL(4, 1))' \
    'SELECT COUNT(*), SUM(temperature), MAX(temperature) FROM t')" "0 8759,97466.8,24.4" "seattle-weather-hourly-normals.csv"
is "$(totals nginx_status.jsonl "(active INT FROM 'connections.active', total BIGINT FROM 'requests.total')" \
    'SELECT SUM(active), MIN(total), MAX(total) FROM t')" "0 1539,18853899,18882283" "nginx_status.jsonl"

apache='(time TIMESTAMP, client VARCHAR, status INT, bytes BIGINT)'
is "$(periods apache_access.log "$apache WITH (time = time, lateness = '59 seconds')" '1 minute')" "3 84,9999" "apache_access.log"
is "$(totals apache_access.log "$apache" "SELECT SUM(bytes), COUNT(DISTINCT client)
    $(printf ', COUNT(*) FILTER (WHERE status = %s) AS n%s' 200{,} 304{,} 404{,} 301{,} 206{,} 500{,} 403{,} 416{,}) FROM t")" \
    "3 2747282505,1753,9125,445,213,164,45,3,2,2" "its bytes, clients and statuses"
like "$(<.err)" 'apache_access\.log:8899: rejected' "its cut line is rejected by its number"

for expected in {postgres-schema-{in,ex}clude,schema-{in,ex}clude}:0:10,42.565 postgres-replica-identity:3:11,47.735; do
    IFS=: read -r name status rows <<<"$expected"
    is "$(totals "debezium/$name.jsonl" '(id INT, weight DOUBLE, PRIMARY KEY (id)) WITH (format = debezium)' \
        'SELECT COUNT(*), ROUND(SUM(weight), 3) FROM t')" "$status $rows" "debezium/$name.jsonl"
done

cat >pairs.cql <<'CQL'
REGISTER STREAM http (time TIMESTAMP, kind VARCHAR, connection BIGINT, client VARCHAR, server VARCHAR,
                      method VARCHAR, uri VARCHAR, status INT) WITH (time = time);
REGISTER QUERY requests SELECT time AS sent, connection, client, server, method, uri FROM http
  WHERE kind = 'request';
REGISTER QUERY responses SELECT time, connection, status FROM http WHERE kind = 'response';
REGISTER QUERY pairs PAIR['30 seconds', 'connection'](requests, responses);
REGISTER QUERY q SELECT sent, time, client, server, method, uri, status FROM pairs;
CQL
for name in http http-retransmit; do
    run "$WEIR" run pairs.cql "pcap:$data/$name.pcap"
    is "$status $(tail -n +2 <<<"$out" | cut -d, -f2- | sort)" \
        "0 $(tail -n +2 "$data/$name.expected.csv" | sed -E 's/(\.[0-9]{3})000Z/\1Z/g' | sort)" "$name.pcap"
done

cat >texts.py <<'PYTHON'
import json, os, pathlib, subprocess, sys

def read(columns, options, path):
    pathlib.Path("q.cql").write_text(f"REGISTER STREAM s ({columns}) WITH ({options}); REGISTER QUERY q SELECT * FROM s;")
    subprocess.run([os.environ["WEIR"], "run", "q.cql", path, "-o", "out.json"], check=True)
    return [list(row.values())[1:] for row in json.loads(pathlib.Path("out.json").read_bytes())]

data = pathlib.Path(sys.argv[2])
if sys.argv[1] == "csv":
    for path in sorted(data.glob("csv-spectrum/csvs/*.csv")):
        rows = json.loads((data / "csv-spectrum/json" / f"{path.stem}.json").read_bytes())
        if path.stem == "location_coordinates":  # Its published answer has another number.
            rows = [rows | {"Contact Phone Number": path.read_text().split("\n")[1].split(",")[0]}]
        got = read(", ".join(f"c{i} VARCHAR FROM '{name}'" for i, name in enumerate(rows[0])), "header = true", path)
        assert got == [list(row.values()) for row in rows], path
else:
    texts = [path.read_bytes() for path in sorted(data.glob("json-accept/*.json"))]
    pathlib.Path("in.json").write_bytes(b"".join(b'{"v":%s}\n' % text for text in texts))
    for text, (got,) in zip(texts, read("v VARCHAR", "format = json", "in.json"), strict=True):
        value = json.loads(text)
        assert value == (got if value is None or isinstance(value, str) else json.loads(got)), text
PYTHON
ok "csv-spectrum" python3 texts.py csv "$data"
ok "json-accept" python3 texts.py json "$data"

done_testing
