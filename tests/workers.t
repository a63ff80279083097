#!/bin/bash
# `weir run --workers`: it behaves as a run in one process does, and leaves nothing behind.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/hosts.sh
. "$ROOT/tests/lib/hosts.sh"

export TMPDIR=$SCRATCH/tmp
mkdir "$TMPDIR"
cat >q.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY totals
  SELECT site, SUM(n) AS total, SUM(100 / n) AS parts FROM r [RANGE 10 SLIDE 10] GROUP BY site;
CQL
for part in 1 2 3; do
    awk -v part=$part 'BEGIN {
        print "ts,site,n"
        for (i = 0; i < 3000; i++)
            printf "%d,s%d,%s\n", i / 10, i * part % 17, part == 1 && i % 700 == 5 ? "x" : i % 9 + 1
    }' >r$part.csv
done
printf '400,s1,0\n7,s1,1\n' >>r1.csv

is_tidy() {
    [ -z "$(ls -A "$TMPDIR")" ]
}

run "$WEIR" run q.cql -i 'r=r?.csv' --rejects alone.jsonl
alone="$status $out" alone_err=$(sort <<<"$err")
is "$status" 3 "the input has bad records"
for workers in 1 4; do
    run "$WEIR" run q.cql -i 'r=r?.csv' --rejects cluster.jsonl --workers $workers
    is "$status $out" "$alone" "$workers workers give the same rows and status"
    is "$(sort <<<"${err//cluster.jsonl/alone.jsonl}")" "$alone_err" "and the same messages"
    ok "and the same rejects" cmp alone.jsonl cluster.jsonl
done
ok "no file is left" is_tidy

"$WEIR" run q.cql r2.csv >expected.csv 2>/dev/null
# Nothing listens on port 9 of this address, and etcd refuses a variable that repeats a flag.
http_proxy=http://$ADDRESS:9 ALL_PROXY=http://$ADDRESS:9 ETCD_NAME=other ETCD_DATA_DIR=elsewhere \
    "$WEIR" run q.cql --workers 2 <r2.csv >from_stdin.csv 2>/dev/null &
"$WEIR" run <(cat q.cql) <(cat r2.csv) -o totals=>(cat >substituted.csv) --workers 2 2>/dev/null &
cat r2.csv r2.csv | head -n 3001 | "$WEIR" run q.cql --workers 3 2>/dev/null | cat >piped.csv
wait
ok "standard input works, whatever the environment says to curl and etcd" cmp expected.csv from_stdin.csv
ok "so does process substitution" wait_until cmp -s expected.csv substituted.csv
ok "and so do pipes, with several clusters at once" cmp expected.csv piped.csv

run "$WEIR" run q.cql --workers 2 < <(printf 'when,where\n1,2\n')
failed="$status $err"
run "$WEIR" run q.cql < <(printf 'when,where\n1,2\n')
is "$failed" "$status $err" "a failure in a worker reads as it does in one process"

endless() {
    awk 'BEGIN { print "ts,site,n"; for (;;) printf "%d,s,1\n", i++ }'
}
is "$(endless | "$WEIR" run q.cql --workers 2 2>/dev/null | head -n 2 | wc -l)" 2 \
    "a run ends when its reader has gone"

PATH=$SCRATCH run "$WEIR" run q.cql r2.csv --workers 2
like "$status $err" '^1 .*no "etcd" on the PATH.*etcd-server' "a missing etcd is named, with its package"
mkdir broken
printf '#!/bin/sh\necho "no room for a log" >&2\nexit 7\n' >broken/etcd
chmod +x broken/etcd
PATH=$SCRATCH/broken:$PATH run "$WEIR" run q.cql r2.csv --workers 2
like "$status $err" '^1 .*etcd exited with status 7.*no room for a log' "an etcd that fails is quoted"
ok "and no file is left by either" is_tidy

# Starts a run that waits on a pipe, and sets $pid and $children once it has given a result.
start_waiting() {
    rm -f feed live.csv
    mkfifo feed
    exec 3<>feed
    spawn "$WEIR" run q.cql feed -o totals=live.csv --workers 2 2>live.err 3>&-
    printf 'ts,site,n\n1,a,5\n11,a,5\n' >&3
    wait_until grep -qs ',a,5,20$' live.csv
    mapfile -t children < <(pgrep -P "$pid")
}

etcd_url() {
    tr '\0' '\n' <"/proc/$(pgrep -P "$pid" -x etcd)/cmdline" | sed -n 's/^--listen-client-urls=//p'
}

# finish NAME: waits for the run, and sets $status.
finish() {
    status=0
    wait "$pid" 2>/dev/null || status=$?
    ok "$1 leaves no process" "${@:2}" gone "${children[@]}"
    ok "$1 leaves no file" "${@:2}" is_tidy
    exec 3>&-
}

start_waiting
is "${#children[@]}" 4 "results come while the input is open, from two workers, etcd and a janitor"
registered=$(curl -s --noproxy '*' "$(etcd_url)/v3/kv/range" -d '{"key": "AA==", "range_end": "AA=="}' |
    jq -r '.kvs[] | select(.lease) | select(.key | @base64d | contains("/streams/"))
           | .value | @base64d | fromjson | .streams[] | "\(.direction) \(.kind) \(.dispatch)"')
like "$registered" 'out link hash' "workers register their streams in etcd, under leases"
kill -INT -- "-$pid"
finish Ctrl-C
like "$status $(<live.err)" '^130 .*read 2, rejected 0, written 1' "Ctrl-C still gives the summary"

start_waiting
curl -s --noproxy '*' "$(etcd_url)/v3/kv/range" -d '{"key": "AA==", "range_end": "AA=="}' |
    jq '.kvs[] | select(.key | @base64d | endswith("/groups/run"))
        | {key, value: (.value | @base64d | fromjson | .tables = [] | tojson | @base64)}' |
    curl -s --noproxy '*' "$(etcd_url)/v3/kv/put" -d @- >/dev/null
finish "a changed job"
like "$status $(<live.err)" '^1 .*something else has changed the job' "and is refused"

start_waiting
kill -TERM "$pid"
finish SIGTERM
is "$status" 143 "and the run dies of it"

start_waiting
kill -KILL "$pid"
finish "kill -9" wait_until

start_waiting
kill -KILL "$(pgrep -P "$pid" -f 'worker local.2')"
finish "a worker's death"
like "$status $(<live.err)" '^1 .*worker local.2 was killed by SIGKILL' "and fails the run, by name"

done_testing
