#!/bin/bash
# `weir run` with tables of PostgreSQL and SQLite as its inputs.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
# shellcheck source=tests/lib/replication.sh
. "$ROOT/tests/lib/replication.sh"

pg_start source
pg_start target "wal_level = replica"
source=$(pg_uri source)
target=$(pg_uri target)
pg_sql source <<SQL
CREATE TABLE orders (shop text, id int, total numeric(10,2), note text, placed timestamptz,
                     paid bool, secret text, PRIMARY KEY (shop, id));
INSERT INTO orders VALUES ('north', 1, 10.50, $LONG_TEXT, '2026-01-01 10:00+02', true, 'x'),
    ('it''s', 2, 200, E'tab\\there\\nand \\\\N', NULL, false, 'x'), ('', 3, NULL, '', NULL, NULL, 'x');
CREATE TABLE shops (name text PRIMARY KEY, region text);
INSERT INTO shops VALUES ('north', 'up'), ('south', 'down'), ('it''s', 'up');
CREATE TABLE loose (n int);
CREATE ROLE guest LOGIN;
SQL
cat >orders.cql <<'CQL'
REGISTER TABLE orders (shop VARCHAR, id INT, total DECIMAL(10, 2), note VARCHAR, placed TIMESTAMP,
                       paid BOOLEAN, PRIMARY KEY (shop, id));
REGISTER TABLE shops (name VARCHAR, region VARCHAR, PRIMARY KEY (name));
REGISTER QUERY copy SELECT * FROM orders;
REGISTER QUERY regions
  SELECT region, SUM(total) AS total FROM orders JOIN shops ON shop = name GROUP BY region;
CQL

# refused NAME COLUMNS URI PATTERN
refused() {
    echo "REGISTER TABLE t ($2); REGISTER QUERY q SELECT * FROM t;" >t.cql
    run "$WEIR" run t.cql -i "t=$3"
    like "$status $err" "^2 .*$4" "$1"
}
keyed="name VARCHAR, PRIMARY KEY (name)"
refused "a missing table is named" "$keyed" "$source?table=shop" 'no table "shop".*try "shops"'
refused "and a missing column" "nam VARCHAR" "$source?table=shops" 'no column "nam".*try "name"'
refused "and a type that cannot fit" "placed INT" "$source?table=orders" '"placed".*timestamp'
refused "wal_level has its fix" "$keyed" "$target?table=shops" 'ALTER SYSTEM SET wal_level = logical;'
refused "so have rights" "$keyed" "${source/weir@/guest@}?table=shops" 'ALTER ROLE guest REPLICATION;'
refused "and a table with no identity" "n INT" "$source?table=loose" \
    'ALTER TABLE public.loose REPLICA IDENTITY FULL;'
refused "and a key that is not the table's" "region VARCHAR, PRIMARY KEY (region)" \
    "$source?table=shops" 'or declare PRIMARY KEY \("name"\)'
refused "and a filter on more than the key" "$keyed" "$source?table=shops&filter=region>''" \
    'reads more than its key.*REPLICA IDENTITY FULL;'
pg_sql source "SELECT pg_create_logical_replication_slot('theirs', 'pgoutput')" >/dev/null
echo "REGISTER TABLE t ($keyed); REGISTER QUERY q SELECT * FROM t;" >t.cql
run timeout 60 "$WEIR" run t.cql -i "t=$source?table=shops&slot=theirs" --state theirs
like "$status $err" '^2 .*"theirs" exists' "another program's slot is not taken"
run "$WEIR" run t.cql -i "t=$source?table=shops&slot=theirs" --state theirs --drop-slots
like "$status $err $(leftovers)" '^1 .*"theirs" exists.* 1$' "nor dropped"
pg_sql source "SELECT pg_drop_replication_slot('theirs'); CREATE PUBLICATION theirs" >/dev/null
run timeout 60 "$WEIR" run t.cql -i "t=$source?table=shops&slot=theirs" --state theirs
like "$status $err" '^2 .*publication "theirs" exists' "and neither is its publication"
pg_sql source "DROP PUBLICATION theirs"
for landing in "" "&schema=public" "&table=archive"; do
    run timeout 60 "$WEIR" run "$ROOT/examples/replicate.cql" "$source?table=public.*" \
        -o "$source?changes=true$landing"
    like "$status $err" '^2 .*which it also follows' "a copy into its own tables is refused: $landing"
done
ok "none of that leaves anything at the source" is_clean

echo "REGISTER STREAM s (id INT, note VARCHAR); REGISTER QUERY q SELECT id, LENGTH(note) AS n FROM s;" >s.cql
run "$WEIR" run s.cql "$source?table=orders&follow=false&filter=id>1"
is "$status $(cut -d, -f2- <<<"$out" | xargs)" "0 id,n 3,0 2,15" "follow=false reads a table once"
sqlite3 in.db "CREATE TABLE t (id, note); INSERT INTO t VALUES (1, 'one'), ('2', NULL), ('x', 3)"
run "$WEIR" run s.cql 'sqlite:in.db?table=t'
like "$status $(cut -d, -f2- <<<"$out" | xargs) $err" '^3 id,n 1,3 2, .*"x" is not an INT' \
    "and so does sqlite:, whose values are checked like a file's"

follow() {
    spawn "$WEIR" run orders.cql -i "orders=$source?table=orders" -i "shops=$source?table=shops" \
        -o "copy=$target?table=copy" -o "regions=$target?table=regions" "$@" 2>follow.err
}
orders="SELECT shop, id, total, note, placed, paid FROM"
regions="SELECT region, sum(total) FROM orders JOIN shops ON shop = name GROUP BY region"
both_converge() {
    converges "$1" "$orders orders" "$orders copy"
    converges "and its join's aggregate" "$regions" "SELECT * FROM regions"
}

follow --state state
both_converge "the rows are loaded"
is "$(pg_sql source "SELECT count(*) FROM pg_replication_slots")" 1 "two tables share a slot"
unlike "$(pg_sql source "SELECT attnames FROM pg_publication_tables")" secret \
    "a column that is not declared stays at the source"
pg_sql source <<SQL
INSERT INTO orders VALUES ('south', 1, 5, 'new');
UPDATE orders SET total = 11 WHERE shop = 'north';
UPDATE orders SET shop = 'south', id = 9 WHERE shop = 'north';
DELETE FROM orders WHERE id = 3;
UPDATE shops SET region = 'down' WHERE name = 'it''s';
SQL
both_converge "changes follow, with a changed key and an unchanged long value"

pg_sql source "INSERT INTO loose VALUES (1)"
ok "the slot advances while its tables are quiet" \
    wait_until slot_has_passed "$(pg_sql source "SELECT pg_current_wal_lsn()")"

running=$pid
follow --state state --drop-slots
wait "$pid"
like "$? $(<follow.err)" '^2 .*another run is using' "the slot of a run that is going is not dropped"

kill -KILL "$running"
wait "$running" 2>/dev/null
pg_sql source "TRUNCATE orders; INSERT INTO orders VALUES ('north', 7, 7, 'after')"
follow --state state
both_converge "after a kill it goes on, through a TRUNCATE"

pg_sql source "ALTER TABLE shops RENAME region TO area; INSERT INTO shops VALUES ('west', 'left')"
wait "$pid"
like "$? $(<follow.err)" '^1 .*"public.shops".*column "region" has been dropped or renamed' \
    "a change of schema stops it, and says which"
pg_sql source "ALTER TABLE shops RENAME area TO region"
follow --state state --drop-slots >dropped
wait "$pid"
like "$? $(<dropped) $(leftovers)" '^0 slot weir_state_.* is dropped 0$' "--drop-slots leaves nothing"
follow --state state
wait "$pid"
like "$? $(<follow.err)" '^1 .*has been dropped.*has lost changes' "a lost slot is never passed over"

pg_sql target "DROP TABLE copy, regions"
follow --workers 2
converges "with --workers and no --state it loads too" "$regions" "SELECT * FROM regions"
kill -INT "$pid"
wait "$pid"
pg_sql target "DROP TABLE copy, regions"
follow
converges "and in one process" "$orders orders" "$orders copy"
kill -KILL "$pid"
wait "$pid" 2>/dev/null
ok "and even a kill leaves no slot" \
    wait_until pg_gives source "SELECT count(*) FROM pg_replication_slots" 0

pg_sql source "CREATE TABLE seats (id int PRIMARY KEY DEFERRABLE, who text);
    ALTER TABLE seats REPLICA IDENTITY FULL; INSERT INTO seats VALUES (1, 'a'), (2, 'b')"
echo "REGISTER TABLE t (id INT, who VARCHAR, PRIMARY KEY (id)); REGISTER QUERY seats SELECT * FROM t;" >t.cql
spawn "$WEIR" run t.cql "$source?table=seats" -o "$target" 2>seats.err
wait_until agree "TABLE seats" 2>/dev/null
pg_sql source "BEGIN; UPDATE seats SET id = 3 - id; SAVEPOINT s; DELETE FROM seats; ROLLBACK TO s; COMMIT"
converges "rows can swap a deferrable key" "TABLE seats"
# reseat SQL: in a transaction that lets two rows share a key.
reseat() {
    pg_sql source "BEGIN; SET CONSTRAINTS ALL DEFERRED; $1; COMMIT"
}
reseat "INSERT INTO seats VALUES (1, 'new'); DELETE FROM seats WHERE who = 'b'"
converges "a row can come before the one with its key goes" "TABLE seats"
reseat "INSERT INTO seats VALUES (2, 'brief'); INSERT INTO seats SELECT generate_series(3, 99);
    DELETE FROM seats WHERE who = 'brief'"
converges "or come and go, and leave that one" "TABLE seats"
kill -INT "$pid"
wait "$pid"
like "$(<seats.err)" "rejected 0" "and no row is rejected"

cat >new.cql <<'CQL'
REGISTER STREAM s (n INT);
REGISTER QUERY q SELECT n FROM s;
CQL
spawn "$WEIR" run new.cql "$source?table=loose" -o 'q=new.csv' 2>new.err
has_rows() {
    [ "$(cut -d, -f2 new.csv 2>/dev/null | xargs)" = "$1" ]
}
wait_until has_rows "n 1"
pg_sql source "UPDATE loose SET n = 5; INSERT INTO loose VALUES (2), (3)"
ok "a stream takes a table's inserts, and needs no key" wait_until has_rows "n 1 2 3"
is "$(tail -n 2 new.csv | cut -d, -f1 | uniq | wc -l)" 1 "a transaction is one instant"
kill -INT "$pid"
wait "$pid"
ok "Ctrl-C leaves nothing, not even of the run that was killed" wait_until is_clean

done_testing
