#!/bin/bash
# pgbench writes while Weir, the source and the target are killed at random, from the load on.
#
#     tests/replication_chaos.t [KILLS] [SEED] [run|cluster]
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
# shellcheck source=tests/lib/replication.sh
. "$ROOT/tests/lib/replication.sh"
trap 'kill_hosts; pg_clean_up; tap_clean_up' EXIT

kills=${1:-3} seed=${2:-1} way=${3:-run}
RANDOM=$seed
PATIENCE=${PATIENCE:-180}
note "$kills kills after the load, seed $seed, by $way"

pg_start source
pg_start target
source=$(pg_uri source)
target=$(pg_uri target)
pgbench --initialize --quiet "$source" 2>/dev/null
pg_sql source "ALTER TABLE pgbench_history REPLICA IDENTITY FULL"

cat >branches.cql <<'CQL'
REGISTER TABLE history (tid INT, aid INT, delta INT, mtime TIMESTAMP);
REGISTER TABLE tellers (tid INT, bid INT, tbalance INT, PRIMARY KEY (tid));
REGISTER QUERY work
  SELECT t.tid, COUNT(*) AS n, SUM(delta) AS moved, MAX(tbalance) AS balance
  FROM history h JOIN tellers t ON h.tid = t.tid GROUP BY t.tid;
CQL
cat "$ROOT/examples/replicate.cql" branches.cql >all.cql
cat >cluster.conf <<CONF
host a { address = "$ADDRESS"  workers = 2 }
host_timeout = "1 minute"
source bank { from = "$source" }
subscription all { table = "pgbench_*"  to = "$target" }
subscription history { table = pgbench_history }
subscription tellers { table = pgbench_tellers }
group branches {
  cql = "branches.cql"  parallelism = 2
  input history { from = "subscription:history" }
  input tellers { from = "subscription:tellers" }
  output work { to = "$target" }
}
CONF

start_weir() {
    if [ "$way" = cluster ]; then
        "$WEIR" up >>weir.log 2>&1
        return
    fi
    spawn "$WEIR" run all.cql --state state -i "captured=$source?table=pgbench_*" \
        -i "history=$source?table=pgbench_history" -i "tellers=$source?table=pgbench_tellers" \
        -o "copy=$target?changes=true" -o "work=$target" >>weir.log 2>&1
    weir_pid=$pid
}

kill_weir() {
    local pids
    if [ "$way" = cluster ]; then
        read -ra pids < <(query '.hosts[0] | .store_pid, .workers[].pid | values' | xargs)
        ((${#pids[@]} == 0)) || kill -KILL "${pids[RANDOM % ${#pids[@]}]}"
        return
    fi
    kill -KILL "$weir_pid" || echo "it had ended by itself" >>surprises
    wait "$weir_pid" 2>/dev/null
    start_weir
}

# strike VICTIM. A run checks its databases as it starts, so they stay up until it has.
strike() {
    if [ "$1" = weir ]; then
        kill_weir
        wait_until is_capturing
    else
        pg_kill "$1"
        pg_start "$1"
    fi
}

write() {
    while [ ! -e enough ]; do
        pgbench --no-vacuum --client=2 --rate=200 --time=1 "$source" >/dev/null 2>&1 || sleep 0.1
    done
}

# One statement sees one snapshot. Before the load has committed, there is nothing to see.
balances="SELECT count(*) IN (0, 100000) AND coalesce(sum(abalance), 0) = ALL (ARRAY[
    (SELECT coalesce(sum(tbalance), 0) FROM pgbench_tellers),
    (SELECT coalesce(sum(bbalance), 0) FROM pgbench_branches),
    (SELECT coalesce(sum(delta), 0) FROM pgbench_history)]) FROM pgbench_accounts"
audit() {
    while [ ! -e audited ]; do
        pg_sql target "$balances" >>audits 2>/dev/null
        pg_sql target "SELECT bool_and(moved = balance) IS NOT FALSE FROM work" >>audits 2>/dev/null
        sleep 0.1
    done
}

sessions() {
    pg_gives source "SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = 'weir'
                     AND $1" t
}
is_capturing() {
    sessions "backend_type = 'walsender' AND query <> '' AND query NOT LIKE 'SET%'"
}
is_copied() {
    pg_gives target "SELECT count(*) FROM pgbench_branches" 1
}
is_loading() {
    sessions "query LIKE 'COPY%accounts%'" || is_copied
}
has_grown() {
    pg_gives target "SELECT count(*) > $1 FROM pgbench_history" t
}

touch surprises audits
spawn write
writer=$pid
spawn audit
auditor=$pid
start_weir
# The load may end before the last is struck, so the seed chooses who is first.
victims=(weir source target)
for turn in 2 3 4; do
    victim=${victims[(seed + turn) % 3]}
    wait_until is_loading
    is_copied || note "$victim is killed during the load"
    strike "$victim"
done
ok "the load ends" wait_until is_copied

for ((round = 0; round < kills; round++)); do
    wait_until has_grown $(($(pg_sql target "SELECT count(*) FROM pgbench_history") + RANDOM % 100))
    strike "${victims[(round + (round < 3 ? 0 : RANDOM)) % 3]}"
done
touch enough
wait "$writer"

for table in history accounts tellers branches; do
    converges "pgbench_$table equals the source's" "TABLE pgbench_$table"
done
converges "and so does a join with an aggregate" "SELECT tid, count(*), sum(delta), max(tbalance)
    FROM pgbench_history JOIN pgbench_tellers USING (tid) GROUP BY tid" "TABLE work"
touch audited
wait "$auditor"
is "$(sort -u audits)" t "the balances agreed each of the $(wc -l <audits) times that they were read"
is "$(<surprises)" "" "Weir ended only when it was killed"
((tap_failed == 0)) || note "$(tail -n 30 weir.log)"

done_testing
