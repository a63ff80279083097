#!/bin/bash
# The example functions run as docs/extending.md says, and the function on that page compiles.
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

sed -n '/^#include <weir.h>/,/^};/p' "$ROOT/docs/extending.md" >fahrenheit.c
ok "the page's function compiles" cc -Wall -Werror -shared -fPIC -I"$ROOT/include" \
    -o fahrenheit.so fahrenheit.c
{
    echo "REGISTER STREAM readings (site VARCHAR, temp DOUBLE);"
    grep '^REGISTER.*fahrenheit' "$ROOT/docs/extending.md"
} >warm.cql
printf 'site,temp\nroof,100\n' >readings.csv
run "$WEIR" run warm.cql --input readings=readings.csv --output warm=-
like "$out" ',roof,212$' "and gives its answer"

done_testing
