#!/bin/bash
# An at-most-once group has no timed checkpoints, and yet loses nothing when it is stopped or moved.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >job.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY seen SELECT ts, site, COUNT(*) OVER (PARTITION BY site ORDER BY _time) AS sofar FROM r;
CQL
cat >cluster.conf <<CONF
host_timeout = "1 minute"
restart { hung_after = "1 minute" }
host a { address = "$ADDRESS"  port = 7400  workers = 1 }
host b { address = "$ADDRESS"  port = 7500  workers = 1 }
group loose { cql = "job.cql"  parallelism = 2  delivery = "at-most-once"
              output seen { to = {"seen.csv"}  host = a } }
CONF
"$WEIR" up >/dev/null

published=0
publish() {
    published=$((published + 100))
    records $((published - 100)) $published | "$WEIR" pub loose.r 2>/dev/null
}
has_lines() {
    (($(wc -l <seen.csv) >= $1))
}
# The last record is in an instant that is still open.
is_whole() {
    wait_until has_lines "$published" &&
        cmp seen.csv <(records 0 $((published - 1)) | "$WEIR" run job.cql - 2>/dev/null)
}

publish
wait_until has_lines "$published"
run "$WEIR" stop loose
is "$status $out$err" "0 group loose is stopped" "it stops"
publish
"$WEIR" start loose >/dev/null
ok "and starts with its state, and with what was published meanwhile" is_whole

"$WEIR" drain b >/dev/null
is "$(group_field loose '[.instances[].host] | unique | join(" ")')" a "it leaves a host that is drained"
publish
ok "with its state" is_whole

"$WEIR" drain b --cancel >/dev/null
"$WEIR" stop loose >/dev/null
"$WEIR" start loose >/dev/null
is "$(group_field loose '[.instances[].host] | unique | join(" ")')" "a b" "a start spreads it over the hosts again"

"$WEIR" down >/dev/null
"$WEIR" up >/dev/null
publish
ok "it is whole after the cluster has been down" is_whole

# revision_of KEY: when etcd's record was written. It fails if there is none.
revision_of() {
    curl -s --noproxy '*' "http://$ADDRESS:7401/v3/kv/range" \
        -d "{\"key\": \"$(printf /weir/1/weir/%s "$1" | base64)\"}" | jq -er '.kvs[0].mod_revision // empty'
}
is_resting() {
    revision_of stops/loose >/dev/null
}
has_new_leader() {
    local now
    now=$(revision_of leader) && ((now > elected))
}
# A worker that is paused keeps `weir down` between stopping the group and stopping the hosts.
worker=$(group_field loose '.instances[0].pid')
manager=$(query '.hosts[] | select(.leader) | .manager_pid')
elected=$(revision_of leader)
kill -STOP "$worker"
spawn "$WEIR" down >/dev/null
wait_until is_resting
kill -STOP "$pid"
kill -KILL "$manager"
wait_until has_new_leader
ok "a manager that restarts while the cluster goes down does not start it again" is_resting
kill -CONT "$worker"
wait_until group_is loose stopped
kill -CONT "$pid"
wait "$pid"

spawn "$WEIR" manager --host a 2>a.log
spawn "$WEIR" manager --host b 2>b.log
is_running() {
    [ "$(group_field loose .state 2>/dev/null)" = running ]
}
ok "it starts again with hosts that are run in the foreground" wait_until is_running
publish
ok "and is whole" is_whole

done_with_cluster
