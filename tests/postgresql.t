#!/bin/bash
# The postgresql:// output, by the trials that every database takes, and what is its own.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"

pg_start target
DB=$(pg_uri target)
sql() {
    pg_sql target "$1"
}
# shellcheck source=tests/lib/targets.sh
. "$ROOT/tests/lib/targets.sh"

# shellcheck disable=SC2317 # try_crashes runs it.
crash() {
    pg_kill target
    pg_start target
}
try_a_target crash

is "$(sql 'SELECT b, i, f, d, wide, day, clock, at FROM kinds WHERE n = 1')" \
    "t|-9223372036854775808|0.1|12.50|1234567890123456789.25|2026-03-01|23:59:59.999999|2026-03-01 23:59:59.999999+00" \
    "values keep their types, and a time is never rounded into the next day"

sql 'CREATE TABLE short (id integer, site varchar(2), qty integer);
    CREATE TABLE dated (id integer, site text, qty date)'
run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=short"
like "$status $err $(sql 'SELECT id FROM short')" '^3 .*too long.* 3$' "text is refused, and not cut short"
run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=dated"
like "$status $err" '^1 .*"qty" of the table "dated" is date' "a type that no row could fit is refused"
printf '%s\n' '{"n":1,"it'\''s; --":"a\u00001"}' '{"n":2}' >nul.jsonl
run "$WEIR" run kinds.cql nul.jsonl -o "kinds=$DB?table=extra.nul" -o "kinds=$DB?table=keyed&key=n"
is "$status $(sql 'SELECT n FROM extra.nul UNION ALL SELECT n FROM keyed' | xargs)" "3 2 2" \
    "so is text with a NUL"

sql 'CREATE TABLE parsed (n integer, path jsonpath, words tsvector, rel regclass);
    CREATE TABLE parsed_by_key (LIKE parsed); CREATE TABLE broken (LIKE parsed);
    CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM absent; END $$;
    CREATE TRIGGER fail BEFORE INSERT ON broken FOR EACH ROW EXECUTE FUNCTION fail()'
echo 'REGISTER STREAM s (n INT, path VARCHAR, words VARCHAR, rel VARCHAR);
    REGISTER QUERY parsed SELECT * FROM s;' >parsed.cql
printf '%s\n' n,path,words,rel '1,$.a,a:1,parsed' '2,$.[,a,' 3,,a:x, 4,,,nowhere 5,,b, >parsed.csv
run "$WEIR" run parsed.cql parsed.csv -o "$DB" --rejects parsed.jsonl
is "$status $(sql 'SELECT n FROM parsed ORDER BY n' | xargs)" "3 1 5" \
    "text that a type calls a syntax error costs only its row"
like "$(<parsed.jsonl)" 'path.*syntax error.*words.*syntax error.*rel.*does not exist' "with the reason"
run "$WEIR" run parsed.cql parsed.csv -o "$DB?table=parsed_by_key&key=n"
is "$status $(sql "SELECT row_key FROM weir_exceptions WHERE target_table ~ 'parsed' ORDER BY id" | xargs)" \
    "3 2 3 4" "or by key becomes an exception"
run "$WEIR" run parsed.cql parsed.csv -o "$DB?table=broken"
like "$status $err" '^1 .*could not write to "broken".*"absent" does not exist' \
    "but faulty SQL is not blamed on a row"

sql "CREATE TABLE seen (n serial, what text);
    CREATE FUNCTION take(op text, source text, new jsonb, old jsonb, at timestamptz, txn bigint)
    RETURNS void LANGUAGE sql AS \$\$
        INSERT INTO seen (what) VALUES (op || ' ' || coalesce(new ->> 'qty', '-')) \$\$"
run "$WEIR" run orders.cql orders.csv -o "copy=$DB?handler=take"
is "$status $(sql 'SELECT what FROM seen ORDER BY n' | xargs)" "0 $HANDLED" "a function can be the handler"

sql 'CREATE TABLE parent (site text UNIQUE, total bigint);
    CREATE TABLE child (id integer PRIMARY KEY, site text REFERENCES parent (site), qty integer)'
run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=child" -o "sites=$DB?table=parent"
is "$status $(sql 'SELECT id, total FROM child JOIN parent USING (site) ORDER BY id' | xargs)" \
    "0 2|9 4|9" "changes that a foreign key wants in another order are applied in it"

run "$WEIR" run orders.cql orders.csv -o "copy=$DB?tabel=t"
like "$status $err" '^2 .*no option "tabel".*try "table"' "an option that libpq does not know is a mistake"
run "$WEIR" run orders.cql orders.csv -o "copy=${DB/weir@/weir:hush@}_missing"
like "$status $err" '^1 .*"postgres_missing" does not exist' "a database that is not there fails at once"
unlike "$err" hush "and the password is not shown"

pg_stop target
spawn "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=late" 2>late.err
ok "a server that is down is waited for, with a warning" wait_until grep -q 'refused.*trying again' late.err
pg_start target
wait "$pid"
is "$? $(sql 'SELECT count(*) FROM late')" "0 3" "and written once it is up"

done_testing
