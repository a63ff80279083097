#!/bin/bash
# weir run --state: whenever it is killed, running it again gives what one whole run does.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >job.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts, lateness = 5);
REGISTER TABLE sites (site VARCHAR, region VARCHAR);
REGISTER QUERY sums SELECT region, SUM(n) AS total, MEDIAN(n) AS middle
  FROM r [RANGE 300 SLIDE 100] JOIN sites ON r.site = sites.site GROUP BY region;
REGISTER QUERY peaks ISTREAM (SELECT site, MAX(n) AS peak FROM r [RANGE 50] GROUP BY site);
CQL
awk 'BEGIN { print "site,region"; for (i = 0; i < 9; i++) printf "s%d,r%d\n", i, i % 4 }' >sites.csv
# Out of order by a little, and now and then late or malformed.
for seed in 1 2; do
    awk -v seed=$seed 'BEGIN { srand(seed); print "ts,site,n"
        for (i = 0; i < 40000; i++) printf "%d,s%d,%s\n", 100 + i - int(rand() * (i % 997 ? 5 : 20)),
            int(rand() * 9), i % 1999 == 7 ? "x" : int(rand() * 1000) }' >r$seed.csv
done

# job NAME OPTION...
job() {
    exec "$WEIR" run job.cql -i 'r=r?.csv' -i sites=sites.csv -o "sums=$1.sums.csv" -o "peaks=$1.peaks.csv" \
        --rejects "$1.jsonl" "${@:2}" 2>"$1.log"
}
(job whole)

size_of() {
    stat -c %s "$1" 2>/dev/null || echo 0
}
# has_grown FILE SIZE PID: or that process has ended.
has_grown() {
    (($(size_of "$1") >= $2)) || ! kill -0 "$3" 2>/dev/null
}
# kill_often NAME KILLS OPTION...: each time a little further on. Sets $status to the last run's.
kill_often() {
    local step
    for ((step = 1; step <= $2; step++)); do
        spawn job "$1" --state "$1.state" --checkpoint 20ms --batch-rows 16 "${@:3}"
        wait_until has_grown "$1.peaks.csv" $(($(size_of whole.peaks.csv) * step / ($2 + 1))) "$pid"
        kill -KILL -- "-$pid" 2>/dev/null
        wait "$pid" 2>/dev/null
    done
    status=0
    (job "$1" --state "$1.state" "${@:3}") || status=$?
}
# same_as_whole NAME
same_as_whole() {
    cmp whole.sums.csv "$1.sums.csv" && cmp whole.peaks.csv "$1.peaks.csv" &&
        cmp <(sort whole.jsonl) <(sort "$1.jsonl")
}

touch one.peaks.csv
spawn tail -n +1 -s 0.01 -f one.peaks.csv >followed.csv
kill_often one 5
ok "after five kills, the results and the rejects are those of one whole run" same_as_whole one
is "$status $(tail -n 1 one.log)" "3 $(tail -n 1 whole.log)" "and so are the counts and the status"
ok "a reader that followed the file saw no repeat" wait_until cmp -s followed.csv whole.peaks.csv

kill_often two 2 --workers 2
ok "the same holds on workers" same_as_whole two

(job one --state one.state)
is "$? $(tail -n 1 one.log)" "3 $(tail -n 1 whole.log)" "a run that has finished does nothing more"
like "$(<one.log)" 'has finished, so nothing more is read' "and says so"
ok "and leaves its outputs alone" same_as_whole one

(job two --state two.state)
like "$? $(<two.log)" '^2 .*another number of workers.*--workers 2' "the state is of one plan"
echo '-- changed' >>job.cql
(job one --state one.state)
like "$? $(<one.log)" '^2 .*run with other CQL.*remove that folder' "and of one job"
ok "which is found before any output is touched" same_as_whole one

# A pipe cannot be read again, so what comes through it is logged, with the times that it was given.
cat >count.cql <<'CQL'
REGISTER STREAM s (n INT) WITH (header = false);
REGISTER QUERY sofar SELECT n, SUM(n) OVER (ORDER BY _time) AS total FROM s;
CQL
mkfifo pipe
has_lines() {
    [ -f "$1" ] && (($(wc -l <"$1") >= $2))
}
count=("$WEIR" run count.cql pipe -o sofar=sofar.csv --state count.state)
spawn "${count[@]}" 2>/dev/null
exec 3>pipe
seq 1 100 >&3
wait_until has_lines sofar.csv 101
run "${count[@]}"
like "$status $err" '^2 .*another run is using' "two runs cannot share a state"
before=$(<sofar.csv)
kill -KILL "$pid"
wait "$pid" 2>/dev/null
exec 3>&-
spawn "${count[@]}" 2>/dev/null
seq 101 200 >pipe
wait "$pid"
is "$(head -n 101 sofar.csv)" "$before" "tuples that came through a pipe keep their times"
is "$(wc -l <sofar.csv) $(tail -n 1 sofar.csv | cut -d, -f2-)" "201 200,20100" "and the rest follow them"

# The last tuple waits out its lateness, so the run has a place in the file when it is killed.
cat >copy.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n VARCHAR) WITH (time = ts, lateness = 30);
REGISTER QUERY copy SELECT site, n FROM r;
CQL
copy=("$WEIR" run copy.cql r1.csv -o copy=copy.csv --state copy.state --checkpoint 10ms --batch-rows 1)
spawn "${copy[@]}" 2>/dev/null
wait_until has_lines copy.csv 20000
kill -KILL "$pid"
wait "$pid" 2>/dev/null
cp r2.csv r1.csv
run "${copy[@]}"
if [ "$status" = 0 ]; then # It had finished, or had no checkpoint yet.
    is "$(wc -l <copy.csv)" 40001 "a file that has changed is not mixed with the old one"
else
    like "$status $err" '^1 .*r1.csv: this is not the input that was being read' "a file that has changed is not mixed with the old one"
fi

done_testing
