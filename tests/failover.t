#!/bin/bash
# Three hosts and more: losing the leader, losing all of etcd, draining, and changing the members.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cp -r "$ROOT/examples" .
sed "s/127.0.0.1/$ADDRESS/" "$ROOT/cluster.example.conf" >cluster.conf
echo 'host_timeout = "4 s"' >>cluster.conf

run "$WEIR" up --host b
is "$status $out" "0 host b is waiting for more coordinators" "one host of three does not wait for a quorum"
run "$WEIR" up
like "$status $out" '^0 host a is up.host b was up already.host c is up.group edge' "the rest complete it"
"$WEIR" wait totals
is "$(cut -d, -f3- hourly.csv | xargs)" \
    "region,readings,high coast,2,10.25 hills,2,2 coast,2,9 hills,1,-0.5" "the example gives its results"
is "$("$WEIR" sub totals.hourly --from start 2>/dev/null)" "$(<hourly.csv)" "to a later subscriber too"
run "$WEIR" remove edge
like "$status $err" '^1 .*"totals" reads edge.clean' "a group that another reads is not removed"

cat >sums.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY sums SELECT site, SUM(n) AS total FROM r [RANGE 100 SLIDE 100] GROUP BY site;
CQL
# publish FROM TO [OPTION]
publish() {
    records "$1" "$2" | "$WEIR" pub live.r "${@:3}" 2>/dev/null
}
# has_rows COUNT
has_rows() {
    [ "$(wc -l <live.csv)" -gt "$1" ]
}
# members_are PORT...: the peer ports of those that vote, with no learner beside them.
members_are() {
    local port
    for port in 7401 7501 7601 7701; do
        curl -sm 2 --noproxy '*' "http://$ADDRESS:$port/v3/cluster/member/list" -d '{}' |
            jq -er '[.members[]? | .peerURLs[0][-4:] + if .isLearner then "?" else "" end] | sort | join(" ")' |
            grep -qx "$*" && return
    done
    return 1
}

# A group's logs have one copy, which is kept off the host that is about to be lost.
leader=$(query '.hosts[] | select(.leader) | .name')
"$WEIR" drain "$leader" >/dev/null
echo 'group live { cql = "sums.cql"  parallelism = 3  output sums { to = {"live.csv"}  shared = true } }' >>cluster.conf
"$WEIR" deploy >/dev/null
is "$(group_field live "[.instances[] | select(.host == \"$leader\")] | length")" 0 "a drained host gets no work"
"$WEIR" drain "$leader" --cancel >/dev/null
holder=$(group_field live .logs_host)
third=$(query ".hosts[].name | select(. != \"$leader\" and . != \"$holder\")")
publish 0 250
run "$WEIR" drain "$third"
is "$status $(group_field live "[.instances[] | select(.host == \"$third\")] | length")" "0 0" "draining moves a host's instances"
"$WEIR" drain "$third" --cancel >/dev/null
wait_until group_is live running

placed() {
    group_field live '.instances[] | "\(.stage)/\(.index) \(.host) \(.pid)"'
}
before=$(placed)
like "$before" " $leader " "some of them are on the leader's host"
kill -KILL "$(keeper_of "$leader")"
rm -rf "data/$leader"
ok "when that host is lost with its disk, look-ups go on" publish 250 500
echo 'group later { cql = "sums.cql" }' >>cluster.conf
like "$("$WEIR" deploy)" 'group later is running' "and so do deploys"
ok "its instances run elsewhere" wait_until holds \
    ".groups[] | select(.name == \"live\") | .state == \"running\" and all(.instances[]; .host != \"$leader\")"
is "$(placed | grep -Fx "$before")" "$(grep -v " $leader " <<<"$before")" "and no other has moved"
ok "the new leader reports the loss" logged "host $leader is down"

"$WEIR" up --host "$leader" >/dev/null
ok "the host comes back as a new member of etcd" wait_until logged 'etcd member .* now votes'
ok "in place of the old one" wait_until members_are 7402 7502 7602

# The member of a host that is to go moves to a new one.
kept=$(query "[.hosts[].name | select(. != \"$third\")] | join(\", \")")
echo "host d { address = \"$ADDRESS\"  port = 7700 }  coordinators = {$kept, d}" >>cluster.conf
run "$WEIR" deploy
like "$status $out" '^0 host d is up' "deploy starts a new host"
is "$(curl -sm 10 --noproxy '*' "http://$ADDRESS:7701/v3/cluster/member/list" -d '{}' |
    jq -r '.members[] | select(.peerURLs[0] | endswith(":7702")) | .isLearner // "votes"')" votes \
    "and returns once that votes"
declare -A peer_ports=([a]=7402 [b]=7502 [c]=7602)
unset "peer_ports[$third]"
# shellcheck disable=SC2046 # Each port is a word.
ok "which takes over a member's place" wait_until members_are $(printf '%s\n' "${peer_ports[@]}" 7702 | sort)
ok "and the old member's data goes" wait_until test ! -d "data/$third/etcd"

ok "the group has kept up" wait_until has_rows 28
restarts=$("$WEIR" logs | grep -c 'group live starts')
mapfile -t members < <(query '.hosts[].coordinator_pid | numbers')
kill -STOP "${members[@]}"
publish 500 750
ok "with all of etcd down, look-ups work and links flow" wait_until has_rows 49
kill -KILL "${members[@]}"

publish 750 1000 --end
"$WEIR" wait live
is "$("$WEIR" logs | grep -c 'group live starts')" "$restarts" "and nothing moves when it is back"
ok "no tuple was lost or repeated" cmp live.csv <(records 0 1000 | "$WEIR" run sums.cql 2>/dev/null)

# A group that only reads another keeps logs that it can make again, so they move.
echo 'REGISTER STREAM sums; REGISTER QUERY copy SELECT * FROM sums;' >copy.cql
cat >>cluster.conf <<'CONF'
group source { cql = "sums.cql" }
group copy { cql = "copy.cql"  input sums { from = {"link:source.sums"} }  output copy { retain = "all" } }
CONF
"$WEIR" deploy >/dev/null
holder=$(group_field copy .logs_host)
ok "groups' logs are spread over the hosts" test "$holder" != "$(group_field source .logs_host)"
records 0 500 | "$WEIR" pub source.r 2>/dev/null
"$WEIR" sub copy.copy --count 1 &>/dev/null
"$WEIR" down --host "$holder" >/dev/null
records 500 1000 | "$WEIR" pub source.r --end 2>/dev/null
is "$("$WEIR" sub copy.copy 2>/dev/null | cut -d, -f2-)" "$(cut -d, -f3- live.csv)" \
    "logs that can be made again are, when their host goes"

done_with_cluster
