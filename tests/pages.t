#!/bin/bash
# The docs are true of the program: examples give what they show, tables are current, links lead
# somewhere. PAGES picks some, and UPDATE=1 writes their generated tables afresh.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

# Examples in C find this build as they would an installed one.
sanitizers=
if grep -q __asan_init "$WEIR"; then sanitizers=-fsanitize=address,undefined; fi
cat >weir.pc <<END
Name: weir
Description: the build under test
Version: 0
Cflags: -I$ROOT/include -Wall -Werror
Libs: -L$WEIR_BUILD -Wl,-rpath,$WEIR_BUILD -lweir $sanitizers
END
export ADDRESS PKG_CONFIG_PATH=$SCRATCH PATH=${WEIR%/*}:$WEIR_BUILD/tests/tools:$PATH

# With docs/ first, every page that runs a cluster has a number that fits in an address.
mapfile -t pages < <(cd "$ROOT" && if [ -n "${PAGES:-}" ]; then xargs realpath <<<"$PAGES"; else
    find "$ROOT/docs" -name '*.md' | sort
    find "$ROOT" \( -name build -o -name docs -o -name node_modules -o -name '.?*' \) -prune -o -name '*.md' -print | sort
fi)
python3 "$ROOT/tests/lib/pages.py" ${UPDATE:+--update} "${pages[@]}"
