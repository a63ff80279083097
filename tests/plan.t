#!/bin/bash
# What the planner does with a query, what `weir check` warns of, and the memory budget.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

write_query() {
    cat >q.cql <<CQL
REGISTER STREAM s (k VARCHAR, v INT, note VARCHAR, ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts);
REGISTER TABLE names (k VARCHAR, name VARCHAR);
REGISTER QUERY busy $1;
CQL
}

explain() {
    write_query "$1"
    run "$WEIR" explain q.cql --workers 4
    out=${out//$'\n'/ }
}

explain 'SELECT k, SUM(v) AS total FROM s [RANGE 1 HOUR SLIDE 1 HOUR] WHERE v > 0 GROUP BY k'
like "$out" 'read s \(k, v\)' "columns that nothing needs are not kept"
like "$out" 'filter v > 0.*partly aggregate slices.*4 instances.*hash\(k\)' \
    "tuples are filtered and aggregated locally before the shuffle"
unlike "$out" 'the rows of a window' "a tumbling window keeps no tuples"

explain 'SELECT name, COUNT(*) AS n FROM s [RANGE 1 HOUR SLIDE 1 MINUTE] JOIN names USING (k) GROUP BY name'
like "$out" 'join on.*partly aggregate slices.*window \[' "a static table is joined before the window"

explain 'SELECT k, SUM(w) AS total FROM (SELECT k, SUM(v) OVER (PARTITION BY note ORDER BY _time) AS w
    FROM s) [RANGE 9 SLIDE 3] GROUP BY k'
like "$out" 'aggregate slices.*hash\(k\).*aggregate slices.*window \[' \
    "the parts of a slice are merged before overlapping windows take it"

explain 'SELECT a.v FROM s [RANGE 5] a, s [RANGE 9] b WHERE a.k = b.k AND b.v > 3'
like "$out" 'filter v > 3.*4 instances.*join on \(k\) = \(k\)' \
    "WHERE gives a join its key, and sinks below the shuffle"

explain 'SELECT k, MAX(v) AS peak FROM s [PARTITION BY k ROWS 5] GROUP BY k'
is "$(grep -o 'hash(' <<<"$out" | wc -l)" 1 "operators with the same key share one shuffle"

explain 'SELECT a.v, b.note FROM s [RANGE 5] a JOIN s [RANGE 9] b ON a.k = b.k'
is "$(grep -o 'hash(k)' <<<"$out" | wc -l)" 1 "and so do two mentions of a stream"

explain 'SELECT k, COUNT(*) AS n FROM s [RANGE 5] GROUP BY k ORDER BY n DESC LIMIT 3'
like "$out" '4 instances.*top 3.*1 instance.*top 3' "each instance sends only its own top rows"

warnings() {
    write_query "$1"
    "$WEIR" check q.cql 2>&1 | grep -c 'busy.*without limit'
}

for query in 'SELECT k, COUNT(*) AS n FROM s GROUP BY k' 'SELECT DISTINCT k FROM s' \
    'SELECT MEDIAN(v) AS middle FROM s' 'SELECT a.v FROM s a JOIN s b ON a.k = b.k' \
    'SELECT v FROM s [PARTITION BY k ROWS 1]' 'RSTREAM (SELECT v FROM s [UNBOUNDED])' \
    'SELECT LAG(v) OVER (PARTITION BY k ORDER BY _time) AS before FROM s'; do
    is "$(warnings "$query")" 1 "state can grow: $query"
done
for query in 'SELECT k, COUNT(*) AS n FROM s [RANGE 1 DAY] GROUP BY k' 'SELECT MAX(v) AS peak FROM s' \
    'SELECT v FROM s ORDER BY v LIMIT 5' 'SELECT name FROM s JOIN names USING (k)' \
    'SELECT v FROM s [PARTITION BY k ROWS 1 RANGE 1 DAY]'; do
    is "$(warnings "$query")" 0 "state is bounded: $query"
done

{
    echo k,v,note,ts
    seq 60000 | awk '{ print "key" $1 ",1,," $1 }'
} >many.csv

write_query 'SELECT k, COUNT(*) AS n FROM s GROUP BY k'
for cluster in "" "--workers=2"; do
    run "$WEIR" run q.cql -i s=many.csv -o busy=out.csv --memory 2MB ${cluster:+"$cluster"}
    is "$status" 1 "passing the budget fails the run $cluster"
    like "$err" 'q\.cql:3.*budget of 2 MB.*"busy"' "the message names the query and the budget"
    like "$err" 'hint: give the stream a window' "and says what to change"
done

write_query 'SELECT k, COUNT(*) AS n FROM s [RANGE 1 MINUTE] GROUP BY k'
run "$WEIR" run q.cql -i s=many.csv -o busy=out.csv --memory 2MB
is "$status" 0 "with a window, keys that have expired are freed, and the same budget is enough"

sed '2,$s/[0-9]*$/1/' many.csv >one_instant.csv
write_query 'SELECT a.k, b.k AS other FROM s [NOW] a, s [NOW] b'
run "$WEIR" run q.cql -i s=one_instant.csv -o busy=out.csv --memory 100MB
is "$status" 1 "a join that explodes fails, instead of taking the machine's memory"
like "$err" '"busy" has more results at one instant' "and says so"

{
    echo 'REGISTER STREAM s (v INT); REGISTER QUERY q0 SELECT v FROM s [ROWS 2];'
    for n in $(seq 60); do
        echo "REGISTER QUERY q$n SELECT a.v FROM q$((n - 1)) a JOIN q$((n - 1)) b USING (v);"
    done
} >joins.cql
run "$WEIR" check joins.cql
is "$status" 0 "the plan for joins of joins does not double at each step"

done_testing
