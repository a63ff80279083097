#!/bin/bash
# A source of changes that is a plug-in, under `weir run` and in a cluster.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cp "$WEIR_BUILD/examples/journal.so" .
cat >orders.cql <<'CQL'
REGISTER TABLE orders (id INT, shop VARCHAR, qty INT, PRIMARY KEY (id));
REGISTER QUERY totals SELECT shop, SUM(qty) AS total FROM orders GROUP BY shop;
CQL

write() {
    printf '%s\n' "$@" >>"$way.journal"
}
gives() {
    [ "$(sqlite3 -cmd '.timeout 20000' "$way.db" "$1" 2>/dev/null | xargs)" = "$2" ]
}
totals_are() {
    gives 'SELECT * FROM totals ORDER BY shop' "$1"
}
is_released() {
    [ "$(cat "$way.receipt" 2>/dev/null)" = "$(wc -c <"$way.journal")" ]
}

# try_source START KILL
try_source() {
    write 'begin|100' 'insert|1|north|5' 'insert|2|south|7' commit
    "$1"
    ok "$way: a transaction reaches the target, with none after it" \
        wait_until totals_are 'north|5 south|7'

    write 'begin|200' 'update|1|south|5' 'delete|2||'
    seq 10 5009 | sed 's/.*/insert|&|east|1/' >>"$way.journal"
    ok "$way: the source may forget the first part of a long one" wait_until is_released
    ok "$way: which the target does not show" totals_are 'north|5 south|7'
    "$2"
    write 'insert|3|east|1' commit 'begin|200' 'upsert|3|west|2' commit
    ok "$way: after a kill, the rest of it follows" wait_until totals_are 'east|5000 south|5 west|2'

    write 'begin|300' 'truncate|||' 'replace|9|north|1' commit
    wait_until totals_are 'north|1'
    ok "$way: each was applied once and whole, at its time or just after" gives \
        "SELECT _transaction, group_concat(shop || '=' || total) FROM
             (SELECT * FROM story WHERE _operation <> 'delete' ORDER BY _transaction, shop) GROUP BY 1" \
        "100000000000|north=5,south=7 200000000000|east=5001,south=5 \
200000000001|east=5000,west=2 300000000000|north=1"
}

way=run
start_run() {
    spawn "$WEIR" run orders.cql --state state --checkpoint 20ms -o totals=sqlite:run.db \
        -o 'totals=sqlite:run.db?table=story&history=true' \
        -i 'orders=plugin:journal?path=run.journal&receipt=run.receipt' 2>run.err
}
kill_run() {
    kill -KILL "$pid"
    wait "$pid" 2>/dev/null
    start_run
}
try_source start_run kill_run
kill -INT "$pid"
wait "$pid"
unlike "$(<run.err)" 'rejected [1-9:]' "run: no change came twice"
: >run.journal
start_run
wait "$pid"
like "$? $(<run.err)" '^1 .*shorter than what has been read' "run: a source that has lost changes fails it"

way=cluster
cat >cluster.conf <<CONF
host a { address = "$ADDRESS"  workers = 2 }
host_timeout = "1 minute"
plugin_dir = "."
group shop {
  cql = "orders.cql"  parallelism = 2  checkpoint = "50 ms"
  input orders { from = "plugin:journal?path=$PWD/cluster.journal&receipt=$PWD/cluster.receipt" }
  output totals { to = {"sqlite:cluster.db", "sqlite:cluster.db?table=story&history=true"} }
}
CONF
start_cluster() {
    "$WEIR" up >/dev/null
}
kill_workers() {
    host_field a '.workers[].pid' | xargs kill -KILL
}
try_source start_cluster kill_workers
ok "cluster: no change came twice" wait_until holds '.groups[0].inputs[0].rejected == 0'

# A stream with the columns of replicate.cql may carry any tables, and needs no state.
way=copy
write 'begin|1' $'insert|s|shop.notes|describe|1|id\tinteger\tkey\t\\N\tbody\ttext\t\t\\N|' \
    $'insert|s|shop.notes|insert|1|1\tone|' $'insert|s|shop.notes|update|1|2\t\\U|1\t\\N' commit
cp "$ROOT/examples/replicate.cql" .
spawn "$WEIR" run replicate.cql 'plugin:journal?path=copy.journal' -o 'sqlite:copy.db?changes=true' \
    2>copy.err
ok "a plug-in can give a change stream" wait_until gives 'SELECT * FROM notes' '2|one'

done_with_cluster
