#!/bin/bash
# Files that rotate, and what a run that resumes makes of the files that it finds.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >q.cql <<'CQL'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', n INT) WITH (time = ts);
REGISTER QUERY q SELECT n FROM s;
CQL
numbers() {
    seq "$1" "$2" | awk '{ print int($1 / 3) "," $1 }'
}
numbers 0 20999 >in.csv
has_lines() {
    (($(grep -cs "" "$1") + 0 >= $2))
}
crash() {
    kill -KILL "$pid"
    wait "$pid" 2>/dev/null
}

# rotate FOLDER OPTION...
rotate() {
    mkdir -p "$1"
    exec "$WEIR" run q.cql in.csv -o "q=$1/all.csv" -o "q=$1/time.csv?rotate=30min" \
        -o "q=$1/size.csv?rotate=100kB" -o "q=$1/array.json?rotate=1h" "${@:2}" 2>/dev/null
}
(rotate whole)
is "$(cd whole && echo time*)" \
    "time-19700101T000000Z.csv time-19700101T003000Z.csv time-19700101T010000Z.csv time-19700101T013000Z.csv" \
    "a file is named after its period"
for kind in time size; do
    is "$(tail -qn +2 whole/$kind-*)" "$(tail -n +2 whole/all.csv)" "files that rotate by $kind have every row"
    is "$(head -qn 1 whole/$kind-* | sort -u)" _time,n "and each has a header"
done
is "$(for file in whole/size-*; do echo $((($(wc -l <"$file") - 1) % 3)); done | sort -u)" 0 "no instant is split"
size=$(stat -c %s whole/size-19700101T000000.000000000Z.csv)
ok "a file ends with the instant that fills it" test $((size >= 102400 && size < 102400 + 3 * 27)) = 1
is "$(jq length whole/array-* | xargs)" "10800 10200" "each file of JSON is whole"

for round in 1 2 3; do
    spawn rotate killed --state killed.state --checkpoint $((round == 2 ? 100000 : 10))ms --batch-rows $round
    wait_until has_lines killed/all.csv $((round * 5000))
    crash
done
(rotate killed --state killed.state)
ok "they are the same whatever the batches and the crashes" diff -r whole killed

# resume OPTION...: the last tuple's instant stays open, so the run never ends.
resume() {
    spawn "$WEIR" run q.cql 'file:live.csv?follow=true' -o out.csv --state state "$@" 2>err.log
}
# fails_with PATTERN NAME: and puts the file back.
fails_with() {
    resume
    wait "$pid"
    like "$? $(<err.log)" "^1 .*$1" "$2"
    cp kept.csv out.csv
}
numbers 0 3000 >live.csv
resume --checkpoint 10ms
wait_until has_lines out.csv 3001
kill -INT "$pid"
wait "$pid"
cp out.csv kept.csv

rm out.csv
fails_with '"out.csv" is missing' "a file that is gone is not begun again in the middle"
truncate -s 100 out.csv
fails_with '"out.csv" has 100 bytes' "nor is one that is short"
sed -i '5s/3$/4/' out.csv
fails_with '"out.csv" has been changed' "nor is one that has been edited"

printf '1970-01-01T00:16:40Z,3000\n1970-01-01T00:torn%08000d' 0 >>out.csv
numbers 3001 3030 >>live.csv
resume
is_right() {
    head -n "$1" whole/all.csv | cmp -s - out.csv
}
ok "a torn end is cut back, and written anew" wait_until is_right 3031
echo intruder >>out.csv
numbers 3031 3060 >>live.csv
wait "$pid"
like "$? $(<err.log)" '^1 .*something else has changed the output' "a second writer is noticed"

spawn flock out.csv sh -c 'touch locked; exec sleep 600'
holder=$pid
wait_until test -f locked
resume
ok "a run that resumes outwaits a writer that is paused" wait_until is_right 3061
crash
rm -r state
spawn script -qfec "$WEIR run q.cql in.csv -o out.csv --state state" terminal.log >/dev/null </dev/null
ok "a new run waits for it, and says so" wait_until grep -qs 'waiting for another writer' terminal.log
ok "with the file untouched" is_right 3061
kill -KILL -- "-$holder"
wait "$pid"
ok "and then replaces the file" cmp out.csv whole/all.csv

# A limit on the size of files stands in for a full disk.
sed 's/SELECT n FROM/SELECT n, REPEAT('\''x'\'', 200) AS wide FROM/' q.cql >wide.cql
"$WEIR" run wide.cql in.csv -o wide.csv 2>/dev/null
trap '' XFSZ
spawn prlimit --fsize=2000000: "$WEIR" run wide.cql in.csv -o full.csv --state full.state 2>full.log
ok "a disk that refuses is waited for" wait_until grep -q 'full.csv.*waiting for the disk' full.log
prlimit --pid "$pid" --fsize=unlimited:
wait "$pid"
ok "and the file is whole once there is room" cmp wide.csv full.csv

done_testing
