#!/bin/bash
# A cluster that the first release left behind, with 450 records published, goes on under this one.
# shellcheck disable=SC2317 # Functions are called through wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
export ADDRESS

cp -r "$ROOT"/tests/stored/cluster-released/. .
mkdir -p data/a
mv store store.id data/a

# The store must not see the registry without its groups, so its keys go into an etcd of our own.
url=http://$ADDRESS:7301
spawn etcd --data-dir etcd --listen-client-urls "$url" --advertise-client-urls "$url" \
    --listen-peer-urls "http://$ADDRESS:7302" &>/dev/null
put() {
    curl -sf --noproxy '*' "$url/v3/kv/put" -d "$1" >/dev/null
}
while read -r request; do
    wait_until put "$request"
done < <(sed "s/127.77.0.1/$ADDRESS/" registry.jsonl |
    jq -c '{key: .key | @base64, value: .value | tojson | @base64}')
echo "coordinators = {\"$url\"}" >>cluster.conf

run "$WEIR" up
like "$status $out" '^0 .*live is running.*wide is running' "its groups run, and need no leave to be deployed again"
records 450 700 | "$WEIR" pub live.r 2>/dev/null
run "$WEIR" scale wide 3
is "$status $out" "0 group wide is running" "and can be scaled"
records 700 1000 | "$WEIR" pub live.r --end 2>/dev/null
"$WEIR" wait live && "$WEIR" wait wide

records 0 1000 >all.csv
grep -v 'STREAM sums' peaks.cql | cat sums.cql - >both.cql
"$WEIR" run both.cql -i r=all.csv -i sites=sites.csv -o sums=whole.sums.csv -o peaks=whole.peaks.csv 2>/dev/null
ok "what had been published is still there" cmp sums.csv whole.sums.csv
ok "and so is what one group had given another" cmp peaks.csv whole.peaks.csv

done_with_cluster
