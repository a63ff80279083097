#!/bin/bash
# The `sh` blocks of the README and the manual, which show no output, are run as they are written.
# Those that need a database, a broker, a mail server or systemd are left to those things' tests.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

# A command that runs until it is stopped is stopped once it has written a line after its first.
weir() {
    if [[ ! $* =~ --console|follow=true|plugin:disk\?|logs\ -f ]]; then
        "$WEIR" "$@"
        return
    fi
    local written=.endless job
    if [[ $* == *'-o out.csv'* ]]; then written=out.csv; fi
    : >.endless
    rm -rf out.csv state
    "$WEIR" "$@" >.endless &
    job=$!
    wait_until awk 'END { exit NR < 2 }' "$written"
    kill -TERM $job
    wait $job || (($? == 128 + 15))
    cat .endless
}
export -f weir wait_until note

# follow PAGE TEXT [SED ARGUMENT...]: runs the first block that has the text, after any edits.
follow() {
    local block
    block=$(text=$2 awk '/^```/ { if (inside && index(block, ENVIRON["text"])) { print block; exit }
                                  inside = $0 == "```sh"; block = ""; next }
                         { block = block $0 "\n" }' "$ROOT/$1" |
        sed -e "s/127\.0\.0\.1/$ADDRESS/; s,/etc/weir/,," "${@:3}")
    run timeout "$((2 * ${PATIENCE:-60}))" bash -e -o pipefail -c "${block:-echo there is no such block >&2; false}" </dev/null
    tap_report "$status" "$1: $2" "$block" "status $status" "$err"
}

# readings COLUMN: three hours of them.
readings() {
    echo "ts,site,$1"
    printf '2030-01-01T0%s:00Z,pier,%s\n' 0:10 9 0:20 10 1:10 8 2:10 7
}

# ---- One process
readings celsius >readings.csv
follow README.md 'weir infer'
like "$out" 'T01:00:00Z,pier,9\.5' "which gives the mean of each hour"
follow README.md '--workers 4' -e 's/workers 4/workers 2/'

cp readings.csv 2026-01.csv
cp readings.csv live.csv
follow docs/commands.md 'weir run' -e '/--workers/s/4$/2/'
follow docs/commands.md 'weir explain' -e 's/| dot .*//'
follow docs/commands.md 'weir help'
echo '192.0.2.1 - - [01/Jan/2030:00:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "curl"' >access.log
printf 'day,amount\n03/04/2026,5\n' >sales.csv
follow docs/commands.md 'weir infer'
echo "REGISTER STREAM log (status INT) WITH (format = combined);
      REGISTER QUERY errors SELECT status FROM log;" >errors.cql
follow docs/files.md 'weir run' -e 's,/var/log/app/,,'
readings temp >readings.csv
follow docs/console.md 'weir infer'

cp -r "$ROOT/examples" .
ln -s "$WEIR_BUILD" build
follow docs/extending.md 'vans.cql'
cp examples/adapters/disk.c "$ROOT/include/weir.h" .
echo 'REGISTER STREAM usage (at TIMESTAMP, free_bytes BIGINT) WITH (time = at);
      REGISTER QUERY free SELECT free_bytes FROM usage;' >usage.cql
CPATH=. follow docs/extending.md 'plugin:disk' -e 's/every=10s/every=10ms/'

# ---- The example cluster, with a group that takes publishers
mkdir cluster && cd cluster || exit
mv ../examples .
readings celsius | tee live.csv sensor.csv >readings.csv
{
    sed -e "s/127\.0\.0\.1/$ADDRESS/; s/workers = 2/workers = 1/; s/^name = .*/&  host_timeout = 1min/" \
        -e 's/"link:edge.clean"/&, "link:live.clean"/' "$ROOT/cluster.example.conf"
    echo 'group live { cql = "examples/cluster/edge.cql"  params = {"limit=60"} }'
} | tee cluster.example.conf >cluster.conf
follow docs/commands.md 'weir check' -e 's,hourly.cql,examples/cluster/edge.cql,'
follow docs/commands.md 'weir up'
weir wait edge
for command in status streams rejects logs stop start drain scale remove deploy; do
    follow docs/commands.md "weir $command"
done
follow docs/commands.md 'weir console' -e '/--token/d' # There are no keys yet.
follow docs/operations.md 'weir drain'
follow docs/operations.md 'weir stop'
follow docs/commands.md 'weir pub' -e 's/ -f / /'
follow docs/publishing.md 'weir pub' -e 's/ -f / /'
follow docs/commands.md 'weir wait'
follow docs/commands.md 'weir sub ' -e 's/>> hourly/>> archive/'
follow docs/publishing.md 'weir sub' -e 's/>> hourly/>> archive/'
follow docs/cluster.md 'weir up'
follow docs/commands.md 'weir down'
follow docs/commands.md 'weir keygen'

done_with_cluster
