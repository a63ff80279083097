#!/bin/bash
# Changes to a table's rows that PostgreSQL leaves out of its stream.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
# shellcheck source=tests/lib/replication.sh
. "$ROOT/tests/lib/replication.sh"

pg_start source
pg_start target
source=$(pg_uri source)
partitioned=(attached detached truncated refilled fleeting grown)
for name in "${partitioned[@]}"; do
    echo "CREATE TABLE $name (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
          CREATE TABLE ${name}_0 PARTITION OF $name FOR VALUES FROM (0) TO (10);
          CREATE TABLE ${name}_1 PARTITION OF $name FOR VALUES FROM (10) TO (20);
          INSERT INTO $name VALUES (1, 1), (11, 2);"
done | pg_sql source
pg_sql source <<SQL
CREATE TABLE replaced (id int PRIMARY KEY, n int);
CREATE TABLE rewritten (id int PRIMARY KEY, n int);
CREATE TABLE vacuumed (id int PRIMARY KEY, n int);
INSERT INTO replaced VALUES (1, 1);
INSERT INTO rewritten VALUES (1, 1);
INSERT INTO vacuumed VALUES (1, 1);
CREATE TYPE mood AS ENUM ('low');
CREATE TYPE size AS ENUM ('small');
CREATE TABLE relabelled (id int PRIMARY KEY, moods mood[]);
CREATE TABLE extended (id int PRIMARY KEY, size size);
INSERT INTO relabelled VALUES (1, '{low}');
INSERT INTO extended VALUES (1, 'small');
CREATE TABLE weir_outputs (writer text PRIMARY KEY);
INSERT INTO weir_outputs VALUES ('upstream');
CREATE SCHEMA spare;
CREATE TABLE spare.full (id int PRIMARY KEY, n int);
CREATE TABLE spare.empty (id int PRIMARY KEY, n int);
CREATE TABLE spare.replaced (id int PRIMARY KEY, n int);
INSERT INTO spare.full VALUES (21, 3);
SQL

# copy TABLES [ARGUMENT...]
copy() {
    spawn "$WEIR" run "$ROOT/examples/replicate.cql" "$source?table=$1" \
        -o "$(pg_uri target)?changes=true" "${@:2}" 2>copy.err
}
says() {
    grep -q "$1" copy.err
}

copy 'public.*' --state state
wait_until agree "TABLE vacuumed"
is "$(pg_sql target "SELECT query_name FROM weir_outputs")" copy \
    "a pattern leaves out the tables that Weir keeps in a target"
pg_sql source "CREATE TABLE grown_2 PARTITION OF grown FOR VALUES FROM (20) TO (30);
               INSERT INTO grown VALUES (21, 3)"
converges "a new partition's rows follow" "TABLE grown"
kill -INT "$pid"
wait "$pid"
unlike "$(<copy.err)" "loaded again" "with no new load"

pg_sql source <<SQL
ALTER TABLE attached ATTACH PARTITION spare.full FOR VALUES FROM (20) TO (30);
ALTER TABLE detached DETACH PARTITION detached_0;
TRUNCATE truncated_0;
TRUNCATE refilled_0;
INSERT INTO refilled VALUES (1, 7), (2, 7);
CREATE TABLE fleeting_2 PARTITION OF fleeting FOR VALUES FROM (20) TO (30);
INSERT INTO fleeting VALUES (21, 3);
DROP TABLE fleeting_2;
ALTER TABLE grown ATTACH PARTITION spare.empty FOR VALUES FROM (30) TO (40);
CREATE TABLE grown_4 PARTITION OF grown DEFAULT;
INSERT INTO grown VALUES (41, 5);
ALTER TABLE replaced DROP n, ADD n int DEFAULT 9;
ALTER TABLE rewritten ALTER n TYPE int USING n * 100;
VACUUM FULL vacuumed;
ALTER TYPE mood RENAME VALUE 'low' TO 'sad';
ALTER TYPE mood ADD VALUE 'high';
ALTER TYPE size ADD VALUE 'tiny' BEFORE 'small';
SQL
copy 'public.*' --state state
converges "a partition that is attached brings its rows" "TABLE attached"
converges "one that is detached takes them away" "TABLE detached"
converges "and so does one that is truncated" "TABLE truncated"
converges "even if it is filled again" "TABLE refilled"
converges "and one that came and went while Weir was down" "TABLE fleeting"
converges "a column that is replaced has its new values" "TABLE replaced"
converges "and so has one that is rewritten" "TABLE rewritten"
converges "and one whose enum has a new name for a label" "TABLE relabelled"
converges "partitions that came empty are followed" "TABLE grown"
ok "the log says why a table is loaded" says 'public.attached" is loaded again: a partition'
unlike "$(<copy.err)" "grown|vacuumed|extended|exception" "no other is, and no change is refused"

pg_sql source "CREATE UNLOGGED TABLE attached_3 PARTITION OF attached DEFAULT"
wait "$pid"
like "$? $(<copy.err)" '^1 .*ALTER TABLE attached_3 SET LOGGED;' "an unlogged partition stops it"
copy attached
wait "$pid"
like "$? $(<copy.err)" '^2 .*attached_3 .* is unlogged' "and is refused at the start"
copy grown,grown_0
wait "$pid"
like "$? $(<copy.err)" '^2 .*grown_0 is a partition of grown' "so is a table with its own partition"

pg_sql source "UPDATE replaced SET n = 3"
copy replaced
wait_until agree "TABLE replaced"
pg_sql source "ALTER TABLE replaced ADD token float DEFAULT random();
               INSERT INTO replaced SELECT generate_series(2, 40000)"
converges "with no --state, a table is loaded again in a large transaction" "TABLE replaced"
pg_sql source "SELECT format('ALTER PUBLICATION %I SET (publish = insert);', pubname)
               FROM pg_publication WHERE pubname LIKE 'weir_temporary%'" | pg_sql source
wait "$pid"
like "$? $(<copy.err)" '^1 .*has been altered' "a publication that leaves changes out stops it"

pg_sql source "DROP TABLE weir_outputs"
copy 'spare.*' -o "$source?changes=true&schema=beside"
ok "a copy may go to another schema of its source" \
    wait_until pg_gives source "SELECT count(*) FROM beside.replaced" 0
kill -INT "$pid"
wait "$pid"

spawn "$WEIR" run "$ROOT/examples/replicate.cql" "$source?table=rewritten,spare.replaced" \
    -o 'sqlite:one.db?changes=true&table=both' 2>copy.err
ok "two tables that go into one are warned of" wait_until says '"both" takes both'

done_testing
