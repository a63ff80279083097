#!/bin/bash
# Logs outlive the loss of etcd's data: nothing is deleted or emptied until the user has chosen.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >job.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY seen SELECT ts, site FROM r;
CQL
cat >cluster.conf <<CONF
host a { address = "$ADDRESS"  workers = 1 }
group g { cql = "job.cql"  output seen { to = {"seen.csv"} } }
CONF
"$WEIR" up >/dev/null
records 0 100 | "$WEIR" pub g.r 2>/dev/null
"$WEIR" down >/dev/null
cp -r data/a/store store.before
mv data/a/etcd etcd.before

has_complained() {
    grep -q 'etcd no longer knows' data/a/log*/*
}

run "$WEIR" up
like "$status $err" '^1 .*data/a/store" has the logs of a cluster that etcd no longer knows' \
    "up deploys nothing, and says why"
ok "so does the store" wait_until has_complained
mkdir elsewhere
cp cluster.conf job.cql elsewhere
run "$WEIR" deploy -c elsewhere/cluster.conf
like "$status $err" '^1 .*host "a" has the logs of a cluster that etcd no longer knows' \
    "and deploy, on a machine that cannot see the logs"
"$WEIR" down >/dev/null
ok "the logs are as they were" diff -r store.before data/a/store

rm -r data/a/etcd
mv etcd.before data/a/etcd
"$WEIR" up >/dev/null
records 100 200 | "$WEIR" pub g.r --end 2>/dev/null
"$WEIR" wait g
is "$(wc -l <seen.csv)" 201 "with etcd's data back, the group goes on"

"$WEIR" down >/dev/null
rm -r data/a/etcd data/a/store
"$WEIR" up >/dev/null
records 0 10 | "$WEIR" pub g.r --end 2>/dev/null
"$WEIR" wait g
is "$(wc -l <seen.csv)" 11 "with the store gone too, it starts from nothing"

done_with_cluster
