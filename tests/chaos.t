#!/bin/bash
# A short run of scripts/chaos. For a long one, run that.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

run "$ROOT/scripts/chaos" --seed 1 --faults 4 --rate 600 --only worker disk partition everything
like "$status $out$err" '^0 .*passed: ' "three hosts give what one process does, through faults"

done_testing
