#!/bin/bash
# scripts/demo: the whole tour, and then one that is interrupted and one that fails.
# shellcheck disable=SC2317 # Functions are called through wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

# leftovers FOLDER: the files there, and the processes that were started with it as their TMPDIR.
leftovers() {
    ls -A "$1"
    grep -lsxzF "TMPDIR=$SCRATCH/$1" /proc/[0-9]*/environ
}
is_clean() {
    [ -z "$(leftovers "$1")" ]
}
mkdir whole interrupted failed

spawn env TMPDIR="$SCRATCH/whole" "$ROOT/scripts/demo" >whole.out 2>&1
wait "$pid"
is "$?" 0 "the tour succeeds" || note "$(<whole.out)"
like "$(<whole.out)" 'host c is up.*weir console.*http://127.0.0.1:[0-9]+/' "three hosts come up"
like "$(<whole.out)" 'worker [bc]\.[12] was killed by SIGKILL.* [bc] +down ' "a worker and then a host are lost"
like "$(<whole.out)" 'The outputs are identical: [1-9][0-9]+ rows' "the output is that of no fault"
ok "nothing is left" wait_until is_clean whole

mkfifo keyboard
exec 3<>keyboard
spawn env TMPDIR="$SCRATCH/interrupted" "$ROOT/scripts/demo" --step <&3 >interrupted.out 2>&1
printf '\n\n' >&3
wait_until grep -q 'weir status' interrupted.out
kill -INT -- "-$pid"
wait "$pid"
is "$?" 130 "Ctrl-C ends it, with readings flowing" || note "$(<interrupted.out)"
ok "and leaves nothing" wait_until is_clean interrupted

# A weir that fails once the hosts are up.
cat >broken <<END
#!/bin/sh
"$WEIR" "\$@" && [ "\$1" != up ]
END
chmod +x broken
run env TMPDIR="$SCRATCH/failed" WEIR=./broken "$ROOT/scripts/demo"
like "$status $err" '^1 .*The tour has failed.* info ' "a failure shows the logs"
ok "and leaves nothing" wait_until is_clean failed

done_testing
