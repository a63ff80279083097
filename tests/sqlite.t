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

echo 'not a database, however long one looks at it' >other.db
run "$WEIR" run orders.cql orders.csv -o copy=sqlite:other.db
like "$status $err" '^1 .*sqlite:other.db: file is not a database' "another kind of file is refused"

done_testing
