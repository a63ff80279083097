# shellcheck shell=bash
# The start of every shell test. It leaves the test in an empty folder, $SCRATCH, which is removed
# at the end, along with whatever `spawn` started. tests/README.md lists the functions.
set -u

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
WEIR_BUILD=${WEIR_BUILD:-$ROOT/build/asan}
WEIR=${WEIR:-$WEIR_BUILD/weir}
SCRATCH=$(mktemp -d)
export ROOT WEIR_BUILD WEIR SCRATCH
cd "$SCRATCH" || exit 1

tap_count=0
tap_failed=0

tap_clean_up() {
    local job
    for job in $(jobs -p); do
        kill -KILL -- "-$job" 2>/dev/null || kill -KILL "$job" 2>/dev/null
    done
    wait 2>/dev/null
    rm -rf "$SCRATCH"
}
trap tap_clean_up EXIT
trap 'exit 1' INT TERM

note() {
    printf '%s\n' "$@" | sed 's/^/# /'
}

# tap_report STATUS NAME [DIAGNOSTIC...]
tap_report() {
    tap_count=$((tap_count + 1))
    if [ "$1" -eq 0 ]; then
        echo "ok $tap_count - $2"
        return 0
    fi
    tap_failed=$((tap_failed + 1))
    echo "not ok $tap_count - $2"
    note "${@:3}"
    return 1
}

# ok NAME COMMAND...
ok() {
    "${@:2}" >&2
    tap_report $? "$1" "failed: ${*:2}"
}

# is GOT EXPECTED NAME
is() {
    test "$1" = "$2"
    tap_report $? "$3" "got:" "$1" "expected:" "$2"
}

# like GOT PATTERN NAME
like() {
    local failed=1
    if [[ $1 =~ $2 ]]; then failed=0; fi
    tap_report $failed "$3" "got:" "$1" "expected to match: $2"
}

# unlike GOT PATTERN NAME
unlike() {
    local failed=0
    if [[ $1 =~ $2 ]]; then failed=1; fi
    tap_report $failed "$3" "got:" "$1" "expected not to match: $2"
}

# run COMMAND...: sets $status, $out and $err.
# shellcheck disable=SC2034 # The tests read them.
run() {
    status=0
    "$@" >"$SCRATCH/.out" 2>"$SCRATCH/.err" || status=$?
    out=$(<"$SCRATCH/.out")
    err=$(<"$SCRATCH/.err")
}

# spawn COMMAND...: starts it in the background and sets $pid. As at a terminal, it leads a process
# group and does not ignore SIGINT.
# shellcheck disable=SC2034 # The tests read it.
spawn() {
    set -m
    "$@" <&0 &
    pid=$!
    set +m
}

# wait_until COMMAND...: tries it until it succeeds, and fails after $PATIENCE seconds.
wait_until() {
    local deadline=$((SECONDS + ${PATIENCE:-60}))
    until "$@"; do
        if ((SECONDS > deadline)); then
            note "gave up waiting for: $*"
            return 1
        fi
        sleep 0.02
    done
}

# The last line of a test. One that stops early has no plan, and so fails.
done_testing() {
    echo "1..$tap_count"
    exit $((tap_failed > 0))
}
