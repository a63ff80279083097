#!/bin/bash
# The sqlite: output, by the trials that every database takes, and what is its own.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

DB=sqlite:out.db
sql() {
    sqlite3 -cmd '.timeout 20000' out.db "$1"
}
# shellcheck source=tests/lib/targets.sh
. "$ROOT/tests/lib/targets.sh"

try_a_target true

is "$(sql 'SELECT b, i, f, d, wide, day, clock, at, typeof(d), typeof(wide) FROM kinds WHERE n = 1')" \
    "1|-9223372036854775808|0.1|12.5|1234567890123456789.25|2026-03-01|23:59:59.999999999|2026-03-01T23:59:59.999999999Z|real|text" \
    "values keep their types, and a decimal that a double would change stays text"
is "$(sql 'SELECT f FROM kinds WHERE n > 1 ORDER BY n')" $'NaN\nInf' "NaN is not lost as NULL"
is "$(sql 'PRAGMA journal_mode')" wal "a new database has a write-ahead log"

sql "CREATE TABLE seen (what text);
    CREATE VIEW take (operation, source, new_row, old_row, at, txn) AS SELECT 1, 1, 1, 1, 1, 1;
    CREATE TRIGGER takes INSTEAD OF INSERT ON take BEGIN
        INSERT INTO seen VALUES (NEW.operation || ' ' || coalesce(NEW.new_row ->> 'qty', '-'));
    END"
run "$WEIR" run orders.cql orders.csv -o "copy=$DB?handler=take"
is "$status $(sql 'SELECT what FROM seen' | xargs)" "0 $HANDLED" "a view's trigger can be the handler"

apply_changes '' <<'END'
vast,describe,n|numeric||\N,
vast,insert,1e400,
vast,insert,1e-400,
vast,insert,0.0,
VAST,describe,n|numeric||\N,
END
is "$(sql 'SELECT n FROM vast' | xargs)" "1e400 1e-400 0" "a decimal past a double's range stays text"
like "$err" 'takes both "public.vast".*"public.VAST"' "names that differ only in case are one table"

sql "CREATE TABLE stale (id INT); INSERT INTO stale VALUES (-1)"
run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=stale&add_columns=true"
like "$err" '"stale" has rows already.*clear=true' "a mirror warns of rows that it will not remove"

# An output that takes no more stops the input partway through its table.
sql "CREATE TABLE long AS SELECT value AS n, printf('%0500d', value) AS pad FROM generate_series(1, 100000)"
echo "REGISTER STREAM s (n TIMESTAMP FORMAT 'epoch_s', pad VARCHAR) WITH (time = n);
    REGISTER QUERY every SELECT n FROM s; REGISTER QUERY wide SELECT pad FROM s;" >long.cql
long=("$WEIR" run long.cql "$DB?table=long" -o every=every.csv -o wide=wide --state long --checkpoint 10ms)
mkfifo wide
spawn "${long[@]}" 2>/dev/null
exec 3<wide
head -n 20000 <&3 >/dev/null
kill -INT "$pid"
wait "$pid"
exec 3<&-
spawn bash -c 'while cat wide; do :; done' >/dev/null
sql "DELETE FROM long WHERE n = 1"
run "${long[@]}"
like "$status $err" '^1 .*the table has changed since' "an input does not resume among rows that have moved"
sql "INSERT INTO long VALUES (1, '')"
run "${long[@]}"
is "$status $(sort -u every.csv | wc -l) $(wc -l <every.csv)" "0 100001 100001" "and does if they have not"

echo 'not a database, however long one looks at it' >other.db
run "$WEIR" run orders.cql orders.csv -o copy=sqlite:other.db
like "$status $err" '^1 .*sqlite:other.db: file is not a database' "another kind of file is refused"

done_testing
