#!/bin/bash
# Appends one CSV file to PostgreSQL with COPY from psql and with Weir, and to SQLite with its shell
# and with Weir. Each figure is the best of three.
#
#     database_bench.sh [ROWS]
WEIR_BUILD=${WEIR_BUILD:-$PWD/build}
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"

rows=${1:-2000000}
pg_start db "fsync = on" "max_wal_size = 4GB" "shared_buffers = 256MB"
awk -v rows="$rows" 'BEGIN { srand(1); print "ts,site,n,temp"
    for (i = 0; i < rows; i++) printf "2026-03-01 %02d:%02d:%02d.%03d,site-%d,%d,%.2f\n",
        i / 3600000, i / 60000 % 60, i / 1000 % 60, i % 1000, rand() * 1000, i, rand() * 40 }' >in.csv
cat >q.cql <<'CQL'
REGISTER STREAM s (ts TIMESTAMP, site VARCHAR, n BIGINT, temp DOUBLE) WITH (time = ts);
REGISTER QUERY t SELECT * FROM s;
CQL
table='CREATE TABLE t (ts timestamptz, site text, n bigint, temp double precision)'

postgresql() {
    pg_sql db "$1"
}
sqlite() {
    sqlite3 out.db "$1"
}

# best DATABASE COMMAND...: prints the seconds that it takes to fill a new table.
best() {
    local start
    for _ in 1 2 3; do
        "$1" "DROP TABLE IF EXISTS t; $table" 2>/dev/null
        start=$EPOCHREALTIME
        "${@:2}" 2>/dev/null
        awk -v from="$start" -v to="$EPOCHREALTIME" 'BEGIN { print to - from }'
        [ "$("$1" 'SELECT count(*) FROM t')" = "$rows" ] || echo 0
    done | sort -n | head -n 1
}

# compare DATABASE ITS_COMMAND URI
compare() {
    awk -v what="$1" -v rows="$rows" -v own="$(best "$1" "$1" "$2")" \
        -v weir="$(best "$1" "$WEIR" run q.cql in.csv -o "$3")" 'BEGIN {
        if (own == 0 || weir == 0) { print what ": rows are missing"; exit 1 }
        printf "%-10s %d rows: its own client %.2f s, Weir %.2f s, %.2f times as fast\n",
            what, rows, own, weir, own / weir }'
}

compare postgresql "\\copy t FROM in.csv (FORMAT csv, HEADER)" "$(pg_uri db)" &&
    compare sqlite ".import --csv --skip 1 in.csv t" sqlite:out.db
