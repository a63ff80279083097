#!/bin/bash
# The console's page, in headless Chromium. With SCREENSHOTS=DIR it leaves pictures there.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

ADDRESS=$ADDRESS python3 "$ROOT/tests/browser/visits.py"
