#!/bin/bash
# Drains one pgbench backlog with PostgreSQL's own logical replication and with Weir, and then
# passes one large transaction.
#
#     replication_bench.sh [TRANSACTIONS] [ROWS]      0 leaves that part out
WEIR_BUILD=${WEIR_BUILD:-$PWD/build}
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
# shellcheck source=tests/lib/replication.sh
. "$ROOT/tests/lib/replication.sh"

transactions=${1:-100000} rows=${2:-5000000}
PATIENCE=1800
pg_start source "max_wal_size = 4GB"
pg_start target "max_wal_size = 4GB" "shared_buffers = 256MB" "fsync = on"
source=$(pg_uri source)

on() {
    psql --no-psqlrc --quiet --no-align --tuples-only "$(pg_uri target "$1")" --command="$2"
}

# A row of `done` follows each part, so a target that has it has all before it.
has_reached() {
    [ "$(on "$1" "SELECT max(n) FROM done" 2>/dev/null)" = "$2" ] || { sleep 0.05 && false; }
}

# seconds DATABASE N COMMAND...: sets $took to how long that database takes to reach N after it.
seconds() {
    local start=$EPOCHREALTIME
    "${@:3}"
    wait_until has_reached "$1" "$2" || exit 1
    took=$(awk -v from="$start" -v to="$EPOCHREALTIME" 'BEGIN { printf "%.2f", to - from }')
}

start_weir() {
    spawn "$WEIR" run "$ROOT/examples/replicate.cql" "$source?table=public.*" --state state \
        -o "$(pg_uri target weir)?changes=true" 2>>weir.log
}

# Sets $peak and $cpu.
stop_weir() {
    peak=$(awk '/^VmHWM/ { printf "%.0f", $2 / 1024 }' "/proc/$pid/status")
    cpu=$(awk -v hz="$(getconf CLK_TCK)" '{ printf "%.2f", ($14 + $15) / hz }' "/proc/$pid/stat")
    kill -INT "$pid"
    wait "$pid"
}

verify() {
    local sql="SELECT count(*), sum(hashtext(t::text)) FROM $1 t"
    [ "$(on weir "$sql")" = "$(pg_sql source "$sql")" ] || { echo "$1 differs" && exit 1; }
}

for database in native weir; do
    pg_sql target "CREATE DATABASE $database"
done
pgbench --initialize --quiet --scale=4 "$source" 2>/dev/null
pg_sql source "ALTER TABLE pgbench_history REPLICA IDENTITY FULL;
               CREATE TABLE done (n int PRIMARY KEY); INSERT INTO done VALUES (0);
               CREATE TABLE large (id bigint PRIMARY KEY, name text, amount numeric(12,2))"
for database in native weir; do
    pg_dump --schema-only "$source" | psql --no-psqlrc --quiet "$(pg_uri target "$database")" >/dev/null
done
seconds weir 0 start_weir
stop_weir
echo "load of 400,000 rows: $took s, and $cpu s of Weir's CPU"

if ((transactions > 0)); then
    pg_sql source "CREATE PUBLICATION native FOR ALL TABLES"
    on native "CREATE SUBSCRIPTION native CONNECTION '$source' PUBLICATION native" 2>/dev/null
    is_ready() {
        [ "$(on native "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")" = t ]
    }
    wait_until is_ready
    on native "ALTER SUBSCRIPTION native DISABLE"
    # Its launcher would otherwise wait up to 5 s before it starts a worker.
    on native "ALTER SYSTEM SET wal_retrieve_retry_interval = '10ms'"
    on native "SELECT pg_reload_conf()" >/dev/null
    pgbench --no-vacuum --client=4 --transactions=$((transactions / 4)) "$source" >/dev/null 2>&1
    pg_sql source "INSERT INTO done VALUES (1)"

    seconds native 1 on native "ALTER SUBSCRIPTION native ENABLE"
    native=$took
    on native "DROP SUBSCRIPTION native" 2>/dev/null
    seconds weir 1 start_weir
    stop_weir
    for table in accounts tellers branches history; do
        verify "pgbench_$table"
    done
    awk -v n="$transactions" -v native="$native" -v weir="$took" -v cpu="$cpu" 'BEGIN {
        printf "backlog of %d transactions: PostgreSQL %s s, Weir %s s (%s s of CPU): ", n, native,
            weir, cpu
        printf "%.2f times as fast\n", native / weir }'
fi

if ((rows > 0)); then
    pg_sql source "INSERT INTO large SELECT n, 'customer ' || n, n / 100.0
                   FROM generate_series(1, $rows) n; INSERT INTO done VALUES (2)"
    seconds weir 2 start_weir
    stop_weir
    verify large
    echo "one transaction of $rows rows: $took s, $cpu s of CPU, and a peak of $peak MB"
fi
