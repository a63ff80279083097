#!/bin/bash
# `weir run` and time: lateness, sorting, pipes, idleness, slow readers and signals.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# query OPTIONS SELECT: writes q.cql.
query() {
    echo "REGISTER STREAM s (v INT, ts TIMESTAMP FORMAT 'epoch_s') WITH ($1);
          REGISTER QUERY q $2;" >q.cql
}
tumble='SELECT SUM(v) AS total FROM s [RANGE 10 SECONDS SLIDE 10 SECONDS]'

# shows TEXT: whether the last column of out.csv is that.
shows() {
    test "$(awk -F, 'NR > 1 { print $NF }' out.csv | paste -sd' ')" = "$1"
}

# start ARGUMENT...: runs q.cql into out.csv, with the pipes a and b open as descriptors 3 and 4.
start() {
    rm -f a b
    mkfifo a b
    : >out.csv
    spawn "$WEIR" run q.cql -o out.csv "$@" 2>log
    exec 3<>a 4<>b
}

# Closes the pipes, and sets $status.
finish() {
    exec 3>&- 4>&-
    wait "$pid"
    status=$?
}

query 'time = ts' 'SELECT v FROM s'
printf 'v,ts\n1,0\n2,3600\n3,3000\n4,300\n5,3500\n6,3600\n' >late.csv
run "$WEIR" run q.cql late.csv
like "$err" "late\.csv:4: rejected: [^']*line 3 moved the clock" "a late tuple names its cause"
like "$status $err" "^3 .*3 late tuples were rejected; lateness = '55 minutes' would" \
    "the closing line has the lateness for the whole run"
query "time = ts, lateness = '55 minutes'" 'SELECT v FROM s'
run "$WEIR" run q.cql late.csv -o out.csv
ok "and that keeps every tuple" shows "1 4 3 5 2 6"
query 'time = ts, late = adjust' 'SELECT v FROM s'
run "$WEIR" run q.cql late.csv
like "$status $err" '^0 .*3 late tuples were adjusted' "adjusted tuples are counted"

awk 'BEGIN { print "v,ts"; for (i = 0; i < 60000; i++) print i "," (i * 7919) % 10007 }' >mixed.csv
query "time = ts, lateness = '1 day'" 'SELECT v FROM s'
run "$WEIR" run q.cql mixed.csv --memory 256kB
like "$status $err" "^1 .*lateness = '1 day' passed the memory budget of 256 KB.*unbounded" \
    "tuples that wait count against the budget"
query 'time = ts, lateness = unbounded' 'SELECT v FROM s'
mkdir spill
TMPDIR=spill run "$WEIR" run q.cql mixed.csv --memory 256kB -o out.csv
ok "unbounded lateness sorts them on disk" \
    shows "$(tail -n +2 mixed.csv | sort -s -t, -k2,2n | cut -d, -f1 | paste -sd' ')"
is "$status $(ls -A spill)" "0 " "and leaves no file"
TMPDIR=missing run "$WEIR" run q.cql mixed.csv --memory 256kB
like "$status $err" '^1 .*"missing".*TMPDIR' "with nowhere to sort, it says so"

query 'time = ts' "$tumble"
start a
printf 'v,ts\n1,1\n2,2\n4,10\n8,2' >&3
ok "a pipe gives results as windows close" wait_until shows 3
printf '0\n' >&3
ok "a line may come in pieces" wait_until shows "3 4"
ok "a log is told what time waits for" wait_until grep -q 'waiting for a.*no idle option' log
kill -INT "$pid"
finish
ok "Ctrl-C writes no window that is still open" shows "3 4"
is "$status $(tail -1 log)" "130 weir: interrupted: read 4, rejected 0, written 2" \
    "and ends with the summary"

start a b
printf 'v,ts\n1,1\n2,50\n' >&3
printf 'v,ts\n4,2\n8,10\n' >&4
ok "the slowest partition gives the time" wait_until shows 5
printf '16,11\n' >&4
finish
ok "so that nothing of it is late" shows "5 24 2"

query "time = ts, idle = '100 ms'" 'SELECT SUM(v) AS total FROM s [RANGE 1 DAY SLIDE 1 DAY]'
start a b
printf 'v,ts\n1,1\n2,100000\n' >&3
ok "an idle partition does not hold the others back" wait_until shows 1
printf 'v,ts\n4,5\n8,172799\n' >&4
ok "with all of them idle, time runs on" wait_until shows "1 10"
finish
like "$status $(cat log)" '^3 b:2: rejected: .*idle' "one that wakes starts at the stream's time"

query 'time = arrival' 'SELECT SUM(v) AS total FROM s [RANGE 100 MILLISECONDS SLIDE 100 MILLISECONDS]'
start a b
printf 'v,ts\n7,1\n' >&4
ok "arrival time closes windows while its pipes are quiet" wait_until shows 7
finish
query 'time = arrival' 'DSTREAM (SELECT v FROM s [NOW])'
run "$WEIR" run q.cql late.csv late.csv -o out.csv
ok "files arrive in turn, and end at their last tuple" shows "1 2 3 4 5 6 1 2 3 4 5"

query 'time = ts' 'SELECT v FROM s'
endless() {
    echo v,ts
    yes 1,1
}
endless | "$WEIR" run q.cql 2>log | head -2 >out.csv
like "${PIPESTATUS[1]} $(cat log)" '^0 weir: read [0-9]+, rejected 0, written [0-9]+$' \
    "a closed pipe ends the run quietly"
query 'time = ts, lateness = unbounded' 'SELECT v FROM s'
"$WEIR" run q.cql mixed.csv -o q=- -o q=out.csv 2>log | head -1 >/dev/null
is "$(wc -l <out.csv)" 60001 "but not before the other outputs are whole"

# A run that outpaced its reader would have read the whole input by the time the reader has had its
# first megabyte.
query 'time = ts' 'SELECT v FROM s'
awk 'BEGIN { print "v,ts"; for (i = 0; i < 1000000; i++) print i "," i }' >long.csv
mkfifo slow
exec 5<long.csv
spawn "$WEIR" run q.cql -o slow <&5 2>log
exec 6<slow
head -c 1000000 <&6 >/dev/null
stalled() {
    test "$(cut -d' ' -f3 "/proc/$pid/stat")" = S
}
wait_until stalled
position=$(awk '$1 == "pos:" { print $2 }' "/proc/$$/fdinfo/5")
ok "a slow reader holds the input back" test "$position" -lt 4000000
is "$(tail -1 <&6)" 1970-01-12T13:46:39Z,999999 "and gets everything in the end"
wait "$pid"

spawn "$WEIR" run q.cql long.csv -o slow 2>log
exec 6<slow
head -c 1 <&6 >/dev/null
kill -TERM "$pid"
wait "$pid"
like "$? $(cat log)" '^143 weir: interrupted' "a reader that takes nothing does not block a signal"

done_testing
