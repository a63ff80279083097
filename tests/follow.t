#!/bin/bash
# A followed file through logrotate, while Weir runs and while it is dead.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
. "$ROOT/tests/lib/hosts.sh"
. "$ROOT/tests/lib/peers.sh"
PATH=$PATH:/usr/sbin

cat >q.cql <<'END'
REGISTER STREAM s (n INT, text VARCHAR) WITH (time = arrival);
REGISTER QUERY q SELECT n FROM s;
END

write() {
    seq -f '%.0f,some text' $((written + 1)) $((written += 500)) >>logs/app.log
}
rotate() {
    logrotate --force --state rotations rotate.conf
}
follow() {
    spawn "$WEIR" run q.cql "logs/app.log?follow=true&poll=10ms&linger=100ms$options" -o out.csv \
        --state state 2>>weir.log
}
# shellcheck disable=SC2317 # It is waited for.
caught_up() {
    grep -qs ",$written\$" out.csv
}

# trial NAME OPTIONS DIRECTIVE...
trial() {
    rm -rf logs state out.csv rotations weir.log
    mkdir -p logs/old
    written=0 options=$2
    printf '%s\n' "$SCRATCH/logs/app.log {" 'rotate 20' "${@:3}" '}' >rotate.conf
    chmod 644 rotate.conf
    write
    follow
    wait_until caught_up
    write && rotate && write && rotate && write
    wait_until caught_up
    write
    crash "$pid"
    write && rotate && write && rotate && rotate && write
    follow
    wait_until caught_up
    write && rotate
    crash "$pid"
    write
    follow
    wait_until caught_up
    kill -TERM "$pid"
    wait "$pid"
    is "$(tail -n +2 out.csv | cut -d, -f2 | cmp - <(seq "$written") 2>&1)" "" \
        "each line comes once and in order: $1" || note "$(<weir.log)"
}

trial "renamed" '' create
trial "copied and truncated" '' copytruncate
trial "compressed" '' create compress
trial "copied to another folder, and packed by zstd" '&olddir=old' copytruncate 'olddir old' compress \
    'compresscmd /usr/bin/zstd' 'compressext .zst' 'compressoptions -q'

# Binary records start with zeros and have no line end, so neither tells what a rotation did.
# append NUMBER [HEADER]
append() {
    printf '%b' "${2:-}\x00\x00\x00\x0$1\x00\x01x" >>logs/app.log
    written=$1
}
header='\x00\x00\x00\x00'
rm -rf logs/* state out.csv
options='&format=binary'
append 1 "$header"
follow
wait_until caught_up
cp logs/app.log logs/app.log-20260102 && : >logs/app.log && append 2
wait_until caught_up
crash "$pid"
for number in 3 4; do mv logs/app.log logs/app.log-2026010$number && append $number "$header"; done
follow
wait_until caught_up
crash "$pid"
mv logs/app.log logs/app.log-20260105 && append 5 "$header" && gzip logs/app.log-20260105
follow
wait_until caught_up
crash "$pid"
is "$(tail -n +2 out.csv | cut -d, -f2 | xargs)" "1 2 3 4 5" "binary records are followed through each kind of rotation"

done_testing
