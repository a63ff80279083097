#!/bin/bash
# Three hosts that share neither a network stack nor a folder, with keys, run a cascade of three
# groups through a partition. It all happens inside a network namespace that has no way out.
if [ -z "${WEIR_ISOLATED:-}" ]; then
    for way in "" --map-root-user; do
        if unshare ${way:+"$way"} --net --mount sh -c \
            'ip link add probe type bridge && nft list ruleset && mount -t tmpfs none /run' &>/dev/null; then
            WEIR_ISOLATED=1 exec unshare ${way:+"$way"} --net --mount "$0"
        fi
    done
    echo "1..0 # SKIP this user cannot make network namespaces"
    exit 0
fi
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=tests/lib/console.sh
. "$ROOT/tests/lib/console.sh"

mount -t tmpfs none /run
ip link set lo up
ip link add hub type bridge
ip address add 10.77.0.100/24 dev hub
ip link set hub up
declare -A address=([a]=10.77.0.1 [b]=10.77.0.2 [c]=10.77.0.3)
for host in a b c; do
    ip netns add $host
    ip link add to-$host type veth peer name wire netns $host
    ip link set to-$host master hub up
    ip -n $host address add "${address[$host]}/24" dev wire
    ip -n $host link set wire up
    ip -n $host link set lo up
done

# on HOST COMMAND...: runs it in the host's namespace and folder.
on() {
    (cd "$SCRATCH/$1" && ip netns exec "$1" "${@:2}")
}

# Streams must be relayed, since only the ports of the broker, etcd and the console are open.
for host in a b c; do
    ip netns exec $host nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; };
                             add rule ip wall in iifname wire tcp dport 7404-7499 drop'
done

cat >cluster.conf <<CONF
name = "apart"
multiplicity = 2
host_timeout = "4 s"
host a { address = "${address[a]}"  relay = true }
host b { address = "${address[b]}"  relay = true }
host c { address = "${address[c]}"  relay = true }
CONF
"$WEIR" keygen >/dev/null
for host in a b c; do
    mkdir $host
    cp -r cluster.conf keys $host
    on $host "$WEIR" up >$host.out &
done
wait
like "$(cat ./?.out)" 'is up' "the hosts start in any order"
ok "and form a cluster over TLS" wait_until holds '[.hosts[].workers[].pid | numbers] | length == 3'

# The CQL and the table are here alone, and each host has readings that no other can see.
columns="(ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts)"
clean='REGISTER QUERY clean SELECT site, n FROM raw WHERE n > 0;'
sums='REGISTER QUERY sums SELECT site, SUM(n) AS total FROM clean [RANGE 100 SLIDE 100] GROUP BY site;'
regions='REGISTER TABLE sites (site VARCHAR, region VARCHAR);
REGISTER QUERY regions SELECT region, SUM(total) AS total
  FROM sums [RANGE 500 SLIDE 500] JOIN sites ON sums.site = sites.site GROUP BY region;'
echo "REGISTER STREAM raw $columns; $clean" | tee edge.cql >door.cql
echo "REGISTER STREAM clean; $sums" >middle.cql
echo "REGISTER STREAM sums; $regions" >last.cql
echo "REGISTER STREAM raw $columns; $clean $sums $regions" >whole.cql
printf '%s\n' site,region s{0..3},north s{4..6},south >sites.csv
records 0 2000 >a/readings.csv
(records 500 1500 && echo 1500,s1,many) >b/readings.csv
cat >>cluster.conf <<'CONF'
group door { cql = "door.cql" }
group edge { cql = "edge.cql"  parallelism = 2  input raw { from = {"readings.csv"}  host = {a, b} } }
group middle { cql = "middle.cql"  parallelism = 3
               input clean { from = {"link:edge.clean", "link:door.clean"}  dispatch = "hash(site)" } }
group last { cql = "last.cql"  input sums { from = {"link:middle.sums"} }  input sites { from = {"sites.csv"} }
             output regions { to = {"regions.csv"}  host = c  retain = "all" } }
CONF
run "$WEIR" deploy
is "$status $err" "0 " "a machine that is no host deploys to them"
"$WEIR" wait edge 2>/dev/null
like "$("$WEIR" rejects edge)" '^\{"source":"readings.csv","position":1002,.*many"\}$' "rejects come through a broker"
like "$("$WEIR" logs --host c)" 'host c is starting' "and so do logs"

etcd=https://${address[a]}:7401/v3/kv/range
# reads_etcd [CURL OPTION]...
reads_etcd() {
    curl -s --noproxy '*' --cacert keys/ca.crt "$@" "$etcd" -d '{"key": "AA=="}' | grep -c revision
}
mkdir stranger
cp cluster.conf stranger
"$WEIR" keygen -c stranger/cluster.conf >/dev/null
is "$(reads_etcd --cert keys/node.crt --key keys/node.key)" 1 "etcd lets the cluster's certificate in"
is "$(reads_etcd) $(reads_etcd --cert stranger/keys/node.crt --key stranger/keys/node.key)" "0 0" \
    "and neither another cluster's nor none"
run "$WEIR" logs --host a -c stranger/cluster.conf
is "$status $out" "1 " "a broker tells nothing to another cluster's keys"

link=$("$WEIR" console --host b)
CONSOLE=${link%#*} token=${link#*#token=}
is "$link" "http://${address[b]}:7403/#token=$(<keys/console.token)" "another machine is given a console's link"
is "$(status_of api/overview) $(status_of metrics --oauth2-bearer "$(<stranger/keys/console.token)")" "401 401" \
    "which refuses it with no token, or another cluster's"
ask api/session --oauth2-bearer "$token" --cookie-jar jar >/dev/null
is "$(status_of metrics --oauth2-bearer "$token") $(status_of api/overview --cookie jar)" "200 200" \
    "and lets it in with the token, or its cookie"

records 0 1000 | "$WEIR" pub door.raw 2>/dev/null
ok "results flow through the cascade" wait_until grep -qs north c/regions.csv

holder=$(group_field door .logs_host)
lost=$([ "$holder" = a ] && echo b || echo a)
on "$lost" nft 'add table ip cut; add chain ip cut out { type filter hook output priority 0; };
                add rule ip cut out oifname wire drop'
ok "the instances of a host that is cut off move" wait_until holds \
    "[.groups[] | select(.name == \"middle\") | .instances[] | .pid and .host != \"$lost\"] | all"
on "$lost" nft delete table ip cut
ok "and the host joins again afterwards" wait_until host_is "$lost" up

nft 'add table ip narrow; add chain ip narrow out { type filter hook output priority 0; };
     add rule ip narrow out tcp dport != 7400 drop'
records 1000 2000 | "$WEIR" pub door.raw --end 2>/dev/null
subscribed=$("$WEIR" sub last.regions --from start 2>/dev/null)
nft delete table ip narrow
"$WEIR" wait last
"$WEIR" run whole.cql -i 'raw=[ab]/readings.csv' -i raw=<(records 0 2000) -i sites=sites.csv \
    >expected.csv 2>/dev/null
ok "the cascade gives what one process does" cmp expected.csv c/regions.csv
is "$subscribed" "$(<expected.csv)" "to a client that can reach only the brokers' ports, too"

for host in a b c; do on $host "$WEIR" down >/dev/null & done
wait
done_with_cluster
