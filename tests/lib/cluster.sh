# shellcheck shell=bash
# The start of a test of a lasting cluster, in place of tap.sh. The cluster's file is cluster.conf
# in $SCRATCH. $ADDRESS is a loopback address of the test's own, so that its ports clash with none.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
# shellcheck source=tests/lib/hosts.sh
. "$ROOT/tests/lib/hosts.sh"

trap 'kill_hosts; tap_clean_up' EXIT

# Stops the cluster, and ends the test.
done_with_cluster() {
    "$WEIR" down >/dev/null
    unlike "$(find "$SCRATCH" -name 'weir.log*' -exec cat {} +)" 'Sanitizer|runtime error|internal error' \
        "no process has logged a fault"
    done_testing
}
