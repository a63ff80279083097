#!/bin/bash
# What `weir logs` and `weir status` show: before a cluster starts, as it runs, and after a restart.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >sums.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY sums SELECT site, SUM(n) AS total FROM r [RANGE 10 SLIDE 10] GROUP BY site;
CQL
cat >cluster.conf <<CONF
name = "plant"
data_dir = "data"
log_size = 1024
log_files = 99
host a { address = "$ADDRESS"  port = 7400  workers = 1 }
host b { address = "$ADDRESS"  port = 7500  workers = 1 }
group edge { cql = "sums.cql"  parallelism = 2 }
group other { cql = "sums.cql" }
CONF

run "$WEIR" logs
like "$status $(grep -c cluster <<<"$err") $err" '^1 1 .*"plant" has not been started.*weir up' \
    "logs says once that the cluster has not been started"
unlike "$err" 'keys|host' "and blames no keys or hosts"
run "$WEIR" logs --host b
like "$status $err" '^1 .*host "b" has not been started' "or that one host has not"
run "$WEIR" rejects edge
like "$status $err" '^1 .*has not been started.*weir up' "and so does rejects"

spawn "$WEIR" logs --follow >followed 2>followed.err
followers=("$pid")
spawn "$WEIR" logs -f --json --host b >followed.json 2>/dev/null
followers+=("$pid")
wait_until test -s followed.err
"$WEIR" up >/dev/null
# Without the hosts' folders, it has to ask their brokers.
sed 's/"data"/"elsewhere"/' cluster.conf >afar.conf
spawn "$WEIR" logs -f -c afar.conf >afar 2>/dev/null
afar=$pid

is "$("$WEIR" status edge | grep -E '^(group|HOST)')" "group edge: running" "status shows one group"
is "$("$WEIR" status other --json | jq -c '[.groups[].name]')" '["other"]' "as JSON too"
run "$WEIR" status egde
like "$status $out$err" '^2 weir.*try "edge"' "and suggests a name"

# figures: what is read, rejected, and sent over links, and what the instances say of the same.
figures() {
    curl -s "http://$ADDRESS:7403/api/overview" | jq -c '.groups[] | select(.name == "edge") |
        [.inputs[0].read, .inputs[0].rejected, .links[0].tuples, .instances[0].tuples_out]'
}
# The first stage sends a partial sum for each of seven sites in four periods.
right='[46,2,28,28]'
has_figures() {
    figures >>seen
    [ "$(tail -n 1 seen)" = "$right" ]
}
has_figures_after() {
    has_figures && gone "$1"
}
(records 100 144 && printf '1,late,1\n2,late,1\n') | "$WEIR" pub edge.r 2>/dev/null
ok "a link has the count of its sender" wait_until has_figures
rm seen
echo 'REGISTER QUERY sites SELECT site FROM r WHERE n < 0;' >>sums.cql
spawn "$WEIR" deploy >/dev/null
wait_until has_figures_after "$pid"
ok "and still has after a deploy" wait_until has_figures
"$WEIR" stop edge >/dev/null
spawn "$WEIR" start edge >/dev/null
wait_until has_figures_after "$pid"
ok "and after a stop and a start" wait_until has_figures
is "$(jq -c "select([., $right] | transpose | any(.[0] != null and .[0] != .[1]))" seen | uniq)" "" \
    "meanwhile each figure was right or null"

has_all() {
    cmp -s <(sort "$1") <("$WEIR" logs "${@:2}" | sort)
}
ok "--follow works through brokers" wait_until has_all afar
kill -TERM "$afar"
"$WEIR" down >/dev/null
ok "the logs have rotated" test -f data/a/logs/weir.log.1
ok "--follow has printed each line of each host once" wait_until has_all followed
ok "and so it has with --json and --host" wait_until has_all followed.json --json --host b
is "$(grep -c cluster followed.err)" 1 "having said once what it waited for"

# It sleeps through three rotations, the last of which leaves half a line.
log=data/b/logs/weir.log
spawn "$WEIR" logs -f -n 1 --host b >tail.out 2>/dev/null
followers+=("$pid")
wait_until test -s tail.out
kill -STOP "$pid"
for n in 1 2 3; do
    echo "end $n" >>$log
    for ((age = 98; age > 0; age--)); do
        [ ! -f $log.$age ] || mv $log.$age $log.$((age + 1))
    done
    mv $log $log.1
done
printf 'whole\nha' >$log
kill -CONT "$pid"
wait_until grep -q whole tail.out
echo lf >>$log
wait_until grep -q lf$ tail.out
is "$(tail -n +2 tail.out | xargs)" "end 1 end 2 end 3 whole half" "-n limits only the old lines"
rm -r data/b/logs/*
echo afresh >$log
ok "it goes on when its file is deleted" wait_until grep -q afresh followed
like "$(<followed.err)" 'host "b" .*lines may be missing' "and says so"
kill -TERM "${followers[@]}"
ok "a signal ends it" wait_until gone "${followers[@]}"

done_with_cluster
