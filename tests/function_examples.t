#!/bin/bash
# The example functions run as docs/extending.md says.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

mkdir examples
cp -r "$ROOT/examples/functions" examples
ln -s "$WEIR_BUILD" build
run "$WEIR" run examples/functions/vans.cql --input positions=examples/functions/positions.csv \
    --output far=far.csv --output lost=lost.csv
is "$status" 0 "the example runs"
is "$(tail -n +2 far.csv)" "2025-05-06T08:24:00Z,red,26.6" "the scalar function finds the far van"
is "$(tail -n +2 lost.csv)" "2025-05-06T08:11:00Z,blue,2025-05-06T08:01:00Z" \
    "the stream function finds the silent one"

done_testing
