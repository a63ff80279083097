#!/bin/bash
# The simulator's first seeds, and that a seed replays exactly. See sim/README.md.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

simulate() {
    (cd "$ROOT" && "$WEIR_BUILD/tests/sim/sim" "$@")
}

verdicts() {
    grep -E '^(not )?ok' | head -n "$1"
}

# Noting where each block was allocated is slow, and a replay still shows it.
export ASAN_OPTIONS=$ASAN_OPTIONS:malloc_context_size=0

seeds=${SEEDS:-40}
simulate --count "$seeds" >all.txt
is "$(grep -c '^ok' all.txt)" "$seeds" "every seed finishes, with the output of a run with no faults"
grep -A 2 '^not ok' all.txt | sed 's/^/# /'

# The program starts at other addresses each time.
is "$(simulate --count 5 --details | verdicts 5)" "$(verdicts 5 <all.txt)" \
    "a seed gives the same trace again, whether or not that is shown"

done_testing
