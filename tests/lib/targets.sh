# shellcheck shell=bash disable=SC2154 # tap.sh sets $status, $out, $err and $pid.
# The trials that every database output takes. The test sets $DB, the URI with no options, and
# defines `sql`, which prints rows with | between their values.

cat >orders.cql <<'END'
REGISTER TABLE orders (id INT, site VARCHAR, qty INT, ts TIMESTAMP FORMAT 'epoch_s', PRIMARY KEY (id))
  WITH (time = ts);
REGISTER QUERY copy SELECT id, site, qty FROM orders;
REGISTER QUERY sites SELECT site, SUM(qty) AS total FROM orders GROUP BY site;
REGISTER QUERY grand SELECT SUM(qty) AS total FROM orders;
REGISTER QUERY bag SELECT site FROM orders;
END
cat >orders.csv <<'END'
_op,id,site,qty,ts
insert,1,north,5,1
insert,2,north,7,1
insert,3,,1,2
update,2,south,700,3
update,2,south,8,4
update,3,,2,5
insert,4,south,1,6
delete,1,,,7
END
# shellcheck disable=SC2034 # What a handler sees of those.
HANDLED="insert 5 insert 7 insert 1 update 700 update 8 update 2 insert 1 delete -"

cat >numbers.cql <<'END'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', k INT, v INT) WITH (time = ts);
REGISTER QUERY every SELECT k, v FROM s;
REGISTER QUERY sums SELECT k, COUNT(*) AS n, SUM(v) AS total FROM s [UNBOUNDED] GROUP BY k;
REGISTER QUERY minutes SELECT k, COUNT(*) AS n FROM s [RANGE 1 MINUTE SLIDE 1 MINUTE] GROUP BY k;
END
numbers() {
    seq "$1" "$2" | awk '{print int($1 / 3) "," $1 % 7 "," $1}'
}

gives() {
    [ "$(sql "$1" 2>/dev/null)" = "$2" ]
}

try_appending() {
    numbers 1 3000 >numbers.csv
    run "$WEIR" run numbers.cql numbers.csv -o "every=$DB" -o "minutes=$DB?table=by_minute"
    is "$status $(sql 'SELECT count(*), sum(v), count(DISTINCT _time) FROM every')" \
        "0 3000|4501500|1001" "a stream is appended to a table that is made for it"
    is "$(sql 'SELECT count(DISTINCT _end), sum(n) FROM by_minute')" "17|3000" "every period is kept"
    is "$(sql 'SELECT count(*) FROM weir_outputs')" 0 "a run that cannot resume leaves no place behind"

    sql 'CREATE TABLE picky (v integer CHECK (v % 1000 <> 0), k integer, note text)'
    run "$WEIR" run numbers.cql numbers.csv -o "every=$DB?table=picky" --rejects refused.jsonl
    is "$status $(sql 'SELECT count(*) FROM picky')" "3 2997" "rows that are refused leave the rest"
    like "$err" 'rejected 3, written 2997' "and are counted"
    like "$(<refused.jsonl)" '"stream":"every","reason":"[^}]*(check|CHECK) constraint.*2000' \
        "and kept, with the database's reason"

    sql 'CREATE TABLE narrow (k integer); CREATE TABLE wide (k integer, v integer, w text NOT NULL)'
    run "$WEIR" run numbers.cql numbers.csv -o "every=$DB?table=narrow"
    like "$status $err" '^1 .*"narrow" has no column "v".*ALTER TABLE' "a missing column is named"
    run "$WEIR" run numbers.cql numbers.csv -o "every=$DB?table=narrow&add_columns=true"
    is "$status $(sql 'SELECT sum(v) FROM narrow')" "0 4501500" "or added"
    run "$WEIR" run numbers.cql numbers.csv -o "every=$DB?table=wide"
    like "$status $err" '^1 .*needs a value for "w"' "so is one that nothing fills"
}

try_values() {
    cat >kinds.cql <<'END'
REGISTER STREAM s (n INT, b BOOLEAN, i BIGINT, f DOUBLE, d DECIMAL(6, 2), wide DECIMAL(30, 2),
  day DATE, clock TIME, at TIMESTAMP, "it's; --" VARCHAR);
REGISTER QUERY kinds SELECT * FROM s;
END
    cat >kinds.jsonl <<'END'
{"n":1,"b":true,"i":-9223372036854775808,"f":0.1,"d":12.5,"wide":"1234567890123456789.25","day":"2026-03-01","clock":"23:59:59.999999999","at":"2026-03-01T23:59:59.999999999Z","it's; --":"'); DROP TABLE kinds; --"}
{"n":2,"f":"NaN","it's; --":"\\N"}
{"n":3,"f":"Infinity","it's; --":"a\tb\n\\.\n{\"é\",NULL}"}
{"n":4,"it's; --":""}
END
    local table expected=$'[\'); DROP TABLE kinds; --]\n[\\N]\n[a\tb\n\\.\n{"é",NULL}]\n[]'
    run "$WEIR" run kinds.cql kinds.jsonl -o "kinds=$DB" -o "kinds=$DB?table=a%22;b&key=n"
    for table in kinds '"a"";b"'; do
        is "$status $(sql "SELECT '[' || \"it's; --\" || ']' FROM $table ORDER BY n")" "0 $expected" \
            "names and text stay what they are, in $table"
    done
}

try_mirroring() {
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB" -o "sites=$DB" -o "grand=$DB" -o "bag=$DB" "$@"
    is "$status $(sql 'SELECT * FROM copy ORDER BY id' | xargs)" "0 2|south|8 3||2 4|south|1" \
        "a table is mirrored by its primary key $*"
    is "$(sql 'SELECT * FROM sites ORDER BY total' | xargs)" "|2 south|9" "groups by theirs, NULL too"
    is "$(sql 'SELECT * FROM grand') $(sql 'SELECT count(*), count(site) FROM bag')" "11 3|2" \
        "and a relation with no key row by row"
    sql 'DROP TABLE copy; DROP TABLE sites; DROP TABLE grand; DROP TABLE bag'
}

try_keys() {
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?key=sight"
    like "$status $err" '^2 .*no column "sight" for its key' "a key that is not there is a mistake"
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=t" -o "sites=$DB?table=t"
    like "$status $err" '^2 .*it is also that of "copy"' "so are two mirrors in one table"
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=by_site&key=site"
    like "$status $err" '^3 .*(unique|UNIQUE).*exception' "a key that is not unique loses no row silently"
    sql 'DROP TABLE weir_exceptions; CREATE TABLE old (id integer, site text, qty integer);
        INSERT INTO old VALUES (2, NULL, 0), (9, NULL, 0)'
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=old"
    is "$(sql 'SELECT id, qty FROM old ORDER BY id' | xargs)" "2|8 3|2 4|1 9|0" "other rows stay"
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=old&clear=true"
    is "$(sql 'SELECT id FROM old ORDER BY id' | xargs)" "2 3 4" "unless the table is to be cleared"
}

try_audit() {
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=audited&audit=true" \
        -o "copy=$DB?table=story&history=true"
    is "$(sql 'SELECT id, _operation, _transaction FROM audited ORDER BY id' | xargs)" \
        "2|update|4000000000 3|update|5000000000 4|insert|6000000000" "audit columns tell the last change"
    is "$(sql 'SELECT _operation, id, qty FROM story ORDER BY _changed_at, _rank' | xargs)" \
        "insert|1|5 insert|2|7 insert|3|1 update|2|700 update|2|8 update|3|2 insert|4|1 delete|1|5" \
        "a history keeps every change"

    cp "$WEIR_BUILD/tests/plugins/tally.so" .
    sql 'CREATE TABLE tally (operation text, id integer)'
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?handler=plugin:tally"
    is "$status $(sql 'SELECT count(*), sum(id) FROM tally')" "3 6|14" \
        "a handler in C applies changes, and what it refuses is undone"
    run "$WEIR" exceptions --target "$DB" ignore 1
    is "$status $(sql 'SELECT count(*) FROM tally')" "0 7" "it takes those that waited, too"
    sql 'DROP TABLE weir_exceptions'
}

try_exceptions() {
    sql 'CREATE TABLE small (id integer PRIMARY KEY, site text, qty integer CHECK (qty < 100))'
    run "$WEIR" run orders.cql orders.csv -o "copy=$DB?table=small"
    is "$status $(sql 'SELECT id, qty FROM small ORDER BY id' | xargs)" "3 2|7 3|2 4|1" \
        "a change that is refused holds up its own key alone"
    run "$WEIR" exceptions --target "$DB"
    like "$out" $'\n1 .*small +update +2 .*(check|CHECK).*\n2 .*waits' "the list has it, and what waits"
    run "$WEIR" exceptions --target "$DB" --json
    like "$out" '"row":\{"id":"2","site":"south","qty":"700"\}' "with the rows"
    run "$WEIR" exceptions --target "$DB" retry 2
    like "$status $err" '^1 .*waits for exception 1' "one cannot pass another"
    run "$WEIR" exceptions --target "$DB" retry 1
    like "$status $err" '^1 .*refused again' "a retry may fail"
    sql 'ALTER TABLE small RENAME TO strict; CREATE TABLE small AS SELECT * FROM strict'
    run "$WEIR" exceptions --target "$DB" retry 1
    is "$status $(sql 'SELECT qty FROM small WHERE id = 2')" "0 8" "or succeed, and let the rest follow"
    run "$WEIR" exceptions --target "$DB" ignore 1
    like "$status $err" '^2 .*no exception 1' "it is then gone"
    is "$("$WEIR" exceptions --target "$DB")" "there are no exceptions" "and the list is empty"
}

cat >changes.cql <<'END'
REGISTER STREAM c (ts TIMESTAMP FORMAT 'epoch_s', subscription VARCHAR, source_table VARCHAR,
  operation VARCHAR, transaction_id BIGINT, new_row VARCHAR, old_row VARCHAR)
  WITH (time = ts, header = false, delimiter = ',');
REGISTER QUERY changes SELECT subscription, source_table, operation, transaction_id, new_row, old_row FROM c;
END
# apply_changes OPTIONS: from lines of TABLE,OPERATION,NEW,OLD, with | between the fields of a row.
apply_changes() {
    awk -F, '{ print int(NR / 4) ",s,public." $1 "," $2 "," NR "," $3 "," $4 }' | tr '|' '\t' >changes.csv
    run "$WEIR" run changes.cql changes.csv -o "$DB?changes=true$1"
}

try_change_streams() {
    cat >story.txt <<'END'
notes,describe,id|integer|key|\N|body|text||\N|n|integer||\N,
notes,replace,9|gone|0,
notes,truncate,,
notes,insert,1|long|1,
notes,update,1|\U|2,
notes,update,2|\U|3,1|\N|\N
notes,upsert,7|\U|1,
notes,describe,id|integer|key|\N|body|text||\N|n|integer||\N|flag|text||old,
notes,insert,3|short|1|new,
marks,describe,doc|json||\N|n|integer||\N,
marks,insert,{}|\N,
marks,insert,{}|\N,
marks,insert,{}|\N,
marks,update,[]|1,{}|\N
marks,delete,,{}|\N
END
    apply_changes '&audit=true' <story.txt
    is "$status $(sql 'SELECT id, body, n, flag, _transaction FROM notes ORDER BY id' | xargs)" \
        "0 2|long|3|old|6 3|short|1|new|9" "a change stream keeps unsent values, changes keys and adds columns"
    is "$(sql 'SELECT doc, n FROM marks ORDER BY coalesce(n, 0)' | xargs)" "{}| []|1" \
        "and with no key changes one row of those that are equal"
    sql 'CREATE TABLE ahead (id integer PRIMARY KEY, early text)'
    apply_changes '' <<'END'
ahead,describe,id|integer|key|\N,
ahead,insert,1,
ahead,describe,id|integer|key|\N|early|text||it's|late|double precision||Infinity,
rows,describe,rowid|integer||\N|n|integer||\N,
rows,insert,1|1,
rows,insert,1|2,
rows,delete,,1|1
END
    is "$(sql 'SELECT id, early FROM ahead')" "1|it's" "a column that the target had first is filled too"
    sql 'INSERT INTO ahead (id) VALUES (2)'
    is "$(sql 'SELECT count(*) FROM ahead WHERE late > 1e300 AND late = late + 1')" 2 \
        "and one that is added keeps its default, for an exception from before it"
    is "$(sql 'SELECT n FROM "rows"')" 2 "a column called rowid does not name a row"
    grep ^notes story.txt >notes.txt
    apply_changes '&history=true&table=notes_history' <notes.txt
    is "$(sql 'SELECT _operation, id, _unchanged FROM notes_history ORDER BY _changed_at, _rank' | xargs)" \
        "replace|9| truncate|| insert|1| update|1|body before|1| update|2|body upsert|7|body insert|3|" \
        "its history says what was not sent"
}

# follow_changes OPERATION,NEW...: adds an instant to the table "worn", and starts or resumes a run.
follow_changes() {
    local change time
    time=$(wc -l <worn.csv)
    for change in "$@"; do
        echo "$time,s,public.worn,${change%%,*},1,${change#*,},"
    done | tr '|' '\t' >>worn.csv
    echo "$((time + 1)),s,public.clock,describe,1,n"$'\tinteger\t\t\\N,' >>worn.csv
    spawn "$WEIR" run changes.cql 'file:worn.csv?follow=true' --state worn.state \
        -o "$DB?changes=true" 2>worn.err
}

# worn_gives NAME ROWS: and the run ends.
worn_gives() {
    ok "$1" wait_until gives 'SELECT * FROM worn' "$2"
    kill -INT "$pid"
    wait "$pid"
}

try_lost_columns() {
    local narrow='describe,id|integer|key|\N'
    local wide="$narrow|v|text||\\N"
    : >worn.csv
    follow_changes "$wide" 'insert,1|a'
    worn_gives "a copy is made" "1|a"
    sql 'ALTER TABLE worn DROP v'
    follow_changes "$wide" truncate, 'replace,1|b'
    worn_gives "a new load brings back a column that the target has dropped" "1|b"
    sql 'ALTER TABLE worn DROP v'
    follow_changes "$narrow" truncate, replace,2
    worn_gives "unless the source has dropped it too" 2
    follow_changes "$wide" 'update,2|c'
    worn_gives "and it can be added again" "2|c"
    sql 'ALTER TABLE worn DROP v'
    follow_changes "$wide|w|text||\\N" 'insert,3|d|e'
    wait "$pid"
    like "$? $(<worn.err)" '^1 .*has lost its column "v".*ADD COLUMN "v".*load it again' \
        "any other change stops the copy"
    is "$(sql 'SELECT * FROM worn')" 2 "and adds no column of NULLs"
    sql 'DELETE FROM weir_outputs'
}

# try_random_changes TABLE CONSTRAINT: some are refused at first. Once they have been retried, the
# table must be what they all make of it.
try_random_changes() {
    awk -v table="$1" 'BEGIN { srand(7); print table ",describe,id|integer|key|\\N|v|text||\\N,"
        for (i = 1; i <= 1500; i++) {
            k = int(rand() * 200); other = int(rand() * 200); v = rand() < 0.004 ? "\\N" : i; r = rand()
            if (!(k in rows)) { print table "," (r < 0.8 ? "insert" : "upsert") "," k "|" v ","; rows[k] = v }
            else if (r < 0.3) { print table ",delete,," k "|\\N"; delete rows[k] }
            else if (r < 0.35 && !(other in rows)) {
                print table ",update," other "|\\U," k "|\\N"; rows[other] = rows[k]; delete rows[k] }
            else { print table ",update," k "|" v ","; rows[k] = v }
        }
        for (k in rows) print k "|" (rows[k] == "\\N" ? "" : rows[k]) | "sort -n >model.txt" }' >random.txt
    sql "CREATE TABLE $1 (id integer PRIMARY KEY, v text $2)"
    apply_changes '' <random.txt
    local id first=$status
    sql "ALTER TABLE $1 RENAME TO $1_was; CREATE TABLE $1 AS SELECT * FROM $1_was"
    for id in $(sql 'SELECT id FROM weir_exceptions WHERE error IS NOT NULL ORDER BY id'); do
        "$WEIR" exceptions --target "$DB" retry "$id" >/dev/null
    done
    is "$first $(sql 'SELECT count(*) FROM weir_exceptions') $(sql "SELECT * FROM $1 ORDER BY id")" \
        "3 0 $(<model.txt)" "random changes come out right past exceptions, under $2"
}

# Starts a run that can resume, and that follows live.csv.
start_following() {
    spawn "$WEIR" run numbers.cql 'file:live.csv?follow=true' --state state --checkpoint "$1" \
        -o "every=$DB?table=live" -o "sums=$DB" 2>>live.err
}

has_rows() {
    [ "$(sql 'SELECT count(*) FROM live' 2>/dev/null)" -ge "$1" ] 2>/dev/null
}

# try_crashes COMMAND: kills Weir and runs the command, by turns, while rows keep coming.
try_crashes() {
    local round apart=0 intervals=(10ms 1h)
    numbers 1 10 >live.csv
    start_following 10ms
    for round in 1 2 3 4 5 6; do
        numbers $((round * 5000 - 4989)) $((round * 5000 + 10)) >>live.csv
        wait_until has_rows $((round * 5000 - 4990)) || break
        gives 'SELECT (SELECT count(*) FROM live) - (SELECT sum(n) FROM sums)' 0 || apart=$round
        if ((round % 3 == 0)); then
            "$1"
        else
            kill -KILL "$pid"
            wait "$pid" 2>/dev/null
            start_following "${intervals[round % 2]}"
        fi
    done
    echo 99999,0,0 >>live.csv
    wait_until has_rows 30010
    is "$(sql 'SELECT count(*), count(DISTINCT v) FROM live')" "30010|30010" \
        "through crashes, each row is appended once" || note "$(<live.err)"
    is "$(sql 'SELECT sum(n), sum(total) FROM sums')" "30010|450315055" "and a mirror is right"
    is "$apart" 0 "two outputs always agree, since they commit together"

    sql 'UPDATE weir_outputs SET epoch = epoch + 1000'
    echo 100000,0,0 >>live.csv
    wait "$pid"
    like "$? $(<live.err)" '^1 .*a later writer has taken over' "an older epoch is refused"
    is "$(sql 'SELECT count(*) FROM live')" 30010 "and writes nothing"
    sql 'DELETE FROM weir_outputs'
}

# try_a_target COMMAND: which crashes the database, if it is a server.
try_a_target() {
    try_appending
    try_values
    try_mirroring
    try_mirroring --workers 2
    try_keys
    try_audit
    try_exceptions
    try_change_streams
    try_lost_columns
    try_random_changes filled 'NOT NULL'
    try_random_changes checked 'CHECK (v IS NOT NULL)'
    try_crashes "$1"
}
