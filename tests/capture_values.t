#!/bin/bash
# Values and names of every kind reach the copy as they are, whatever the servers' settings.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
# shellcheck source=tests/lib/replication.sh
. "$ROOT/tests/lib/replication.sh"

pg_start source
pg_start target
source=$(pg_uri source)
target=$(pg_uri target)
types="CREATE TYPE mood AS ENUM ('low', 'so so'); CREATE TYPE pair AS (a int, b text);
       CREATE DOMAIN document AS json;"
pg_sql source "$types CREATE SCHEMA kinds; CREATE ROLE odd LOGIN SUPERUSER;
    ALTER ROLE odd SET DateStyle = 'SQL, DMY'; ALTER ROLE odd SET TimeZone = 'Asia/Kolkata';
    ALTER ROLE odd SET IntervalStyle = sql_standard; ALTER ROLE odd SET extra_float_digits = -3;
    ALTER ROLE odd SET bytea_output = escape; ALTER ROLE odd SET quote_all_identifiers = on"
pg_sql target "$types CREATE SCHEMA kinds; CREATE ROLE odd LOGIN SUPERUSER;
    CREATE TABLE kinds.pairs (v pair); CREATE TABLE kinds.documents (v document);
    ALTER ROLE odd SET DateStyle = German; ALTER ROLE odd SET TimeZone = 'America/St_Johns';
    ALTER ROLE odd SET array_nulls = off; ALTER ROLE odd SET xmloption = document"

# Each table has no key, so a change finds its row by the value. The second of each is deleted, and
# often equals the first.
every=""
while IFS='|' read -r name type values; do
    pg_sql source "CREATE TABLE kinds.$name (v $type); ALTER TABLE kinds.$name REPLICA IDENTITY FULL;
                   INSERT INTO kinds.$name SELECT unnest(ARRAY[$values, NULL]::text[])::$type"
    echo "DELETE FROM kinds.$name WHERE ctid = '(0,2)'; UPDATE kinds.$name SET v = v;" >>changes.sql
    every+="${every:+ UNION ALL }SELECT '$name', format('%L', v) FROM kinds.$name"
done <<'END'
numerics|numeric|'1.0', '1.00', 'NaN', '-Infinity', '1e400', '1e-400'
doubles|float8|'NaN', 'Infinity', '-0', '5e-324', '1.7976931348623157e308'
reals|float4|'0.1', '3.4e38'
stamps|timestamptz|'infinity', '-infinity', '0044-03-15 10:00 BC', '294276-12-31', '1850-01-02'
dates|date|'2026-03-04', '4713-01-01 BC', '5874897-12-31'
clocks|timetz|'10:00+05:30', '24:00+00'
spans|interval|'1 day', '24 hours', '-1 year +2 days -03:00'
bytes|bytea|'', '\x00', '\x5c4e'
uuids|uuid|'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'
jsons|json|'{"a":1, "a":2}', 'null'
jsonbs|jsonb|'{"a":1.0}', '{"a":1.00}'
paths|jsonpath|'$.a', '$.b'
arrays|text[]|'{NULL}', '{"NULL"}', '{""}', '[2:3]={a,NULL}', '{{a},{b}}'
moods|mood[]|'{"so so"}', '{low}'
pairs|pair|'(,)', NULL, '(1,"x y")'
documents|document|'{}', '[]'
texts|text|'', 'NULL', ' ', '\N', '\U', '\.', E'a\r\n'
padded|char(3)|'a', ''
bits|"bit"|'101', '1'
fragments|xml|'a<b/>', '<a/>'
segments|lseg[]|'{"(1,2),(3,4)"}', '{}'
ranges|numrange|'[1.0,)', '[1.00,)', 'empty'
END

# copy OPTIONS TARGET
copy() {
    spawn "$WEIR" run "$ROOT/examples/replicate.cql" "${source/weir@/odd@}?$1" \
        -o "${2:-${target/weir@/odd@}}?changes=true" 2>copy.err
}
stop() {
    kill -INT "$pid"
    wait "$pid"
}

copy 'table=kinds.*'
converges "values of every kind are loaded" "$every"
pg_sql source <changes.sql
pg_sql source "INSERT INTO kinds.texts VALUES ('last')"
converges "and each change finds the very row" "$every"
stop
unlike "$(<copy.err)" 'rejected:|keeps only part' "with no complaint"

pg_sql source <<'SQL'
CREATE TABLE "A, b" ("I d" int PRIMARY KEY, "x,""y" text, rest text, mood mood);
ALTER TABLE "A, b" REPLICA IDENTITY FULL;
INSERT INTO "A, b" VALUES (1, 'é', 'r', 'low'), (2, 'two', 'r', 'so so'), (3, '€', 'r', NULL);
SQL
low="table=\"A, b\"&columns=\"I d\",\"x,\"\"y\"&filter=mood='low'"
run "$WEIR" run "$ROOT/examples/replicate.cql" "$source?$low"
like "$status $err" '^2 .*pushdown=false' "a filter on the user's own type says what it needs"
run "$WEIR" run "$ROOT/examples/replicate.cql" "$source?$low and random()>0&pushdown=false"
like "$status $err" '^2 .*the filter on table' "one that reads more than the row is still refused"
copy "$low&pushdown=false"
taken="SELECT \"I d\", \"x,\"\"y\" FROM \"A, b\" WHERE mood = 'low'"
converges "names may be in quotes" "$taken" 'TABLE "A, b"'
pg_sql source "UPDATE \"A, b\" SET mood = CASE WHEN mood IS NULL THEN mood 'low' END"
converges "and rows cross such a filter, from NULL and to it" "$taken" 'TABLE "A, b"'
stop

pg_sql target "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0"
pg_sql source "CREATE TABLE signs (sign text PRIMARY KEY, note text);
               INSERT INTO signs VALUES ('é', 'fits'), ('€', E'\\\\342 €')"
latin=$(pg_uri target latin)
# shellcheck disable=SC2317 # wait_until runs it.
is_listed() {
    [ "$("$WEIR" exceptions --target "$latin" --json | jq -r "$1" | xargs -d '\n')" = "$2" ]
}
copy table=signs "$latin"
ok "a character that the target's encoding lacks makes an exception" \
    wait_until is_listed .row.note '\342 €'
stop
is "$(PGCLIENTENCODING=UTF8 psql -XAt "$latin" -c 'TABLE signs')" 'é|fits' "and the rest go on"

pg_sql source "CREATE DATABASE bare ENCODING SQL_ASCII TEMPLATE template0"
psql -Xq "$(pg_uri source bare)" -c "CREATE TABLE t (v text PRIMARY KEY); INSERT INTO t VALUES (E'\\xe9')"
run "$WEIR" run "$ROOT/examples/replicate.cql" "$(pg_uri source bare)?table=t"
like "$status $err" '^1 .*could not load table "public.t".*SQL_ASCII' "text that is not UTF-8 is never guessed at"

done_testing
