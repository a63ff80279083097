#!/bin/bash
# Kafka in and out, against librdkafka's mock cluster.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
. "$ROOT/tests/lib/peers.sh"

kafka=$WEIR_BUILD/tests/tools/kafka
spawn "$kafka" serve german:1 changes:1 in:3 shared:4 live:1 keyed:2 once:1 plain:1 weir-progress:1 small:2 large:4 >mock.log
mock=$pid
wait_until has_lines mock.log 1
brokers=$(<mock.log)

# put TOPIC PARTITION FROM STEP TO
put() {
    seq "${@:3}" | awk '{ printf "{\"ts\": %d, \"site\": \"s%d\", \"n\": %d}\n", $1, $1 % 7, $1 }' |
        "$kafka" put "$brokers" "$1" "$2"
}
# numbers TOPIC
numbers() {
    "$kafka" get "$brokers" "$1" 0 | cut -f2 | jq .n
}
# shellcheck disable=SC2317 # It is waited for.
has_number() {
    numbers "$1" | grep -qx "$2"
}

cat >q.cql <<'END'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY q SELECT site, n FROM s;
END

run "$WEIR" run q.cql "kafka://$brokers/in?fetch.wiat.max.ms=1"
like "$status $err" '^2 .*no option or librdkafka property "fetch.wiat' "a misspelt property is refused"
run "$WEIR" run q.cql "kafka://$brokers"
like "$status $err" '^2 .*not BROKERS/TOPIC' "and so is a missing topic"

for partition in 0 1 2; do put in $partition $partition 3 2999; done
echo '{"ts": 5000, "n": "many"}' | "$kafka" put "$brokers" in 1
for workers in '' 4; do
    run "$WEIR" run q.cql "kafka://$brokers/in?follow=false" ${workers:+--workers $workers}
    is "$status $(tail -n +2 <<<"$out" | cut -d, -f3 | cmp - <(seq 0 2999) 2>&1)" "3 " \
        "partitions are merged by their clocks${workers:+, on $workers workers}"
done
like "$err" '/in partition 1:1000: ' "a reject is named by partition and offset"

cat >table.cql <<'END'
REGISTER TABLE accounts (id INT, balance INT, PRIMARY KEY (id)) WITH (time = arrival, format = 'debezium');
REGISTER QUERY total ISTREAM (SELECT SUM(balance) AS total, MAX(balance) AS most FROM accounts);
END
printf '{"op": "%s", "after": {"id": %d, "balance": %d}, "source": {"txId": %d, "ts_ms": %d}}\n' \
    c 1 50 1 1000 c 2 50 1 1000 u 1 20 2 2000 u 2 80 2 2000 | "$kafka" put "$brokers" changes 0
spawn "$WEIR" run table.cql "kafka://$brokers/changes" >total.csv 2>/dev/null
wait_until has_lines total.csv 3
is "$(cut -d, -f2- total.csv | xargs)" "total,most 100,50 100,80" "a transaction from Debezium is one instant"
crash "$pid"

echo "REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', price DOUBLE) WITH (time = ts);
      REGISTER QUERY q SELECT price FROM s;" >prices.cql
prices=("$WEIR" run prices.cql "kafka://$brokers/german" -o prices.csv --state priced)
printf '%s\n' hello '1;2,5' '2;3' | "$kafka" put "$brokers" german 0
spawn "${prices[@]}" 2>/dev/null
ok "a stray first message does not settle the delimiter" wait_until has_lines prices.csv 2
kill -TERM "$pid"
wait "$pid"
printf '%s\n' 3,1 '4;1.200' '5;0' | "$kafka" put "$brokers" german 0
spawn "${prices[@]}" 2>/dev/null
wait_until has_lines prices.csv 4
is "$(cut -d, -f2 prices.csv | xargs)" "price 2.5 3 1200" "which holds through a restart, as the decimal mark does"
crash "$pid"

# A topic grows from two partitions to four. A bad record in each new one shows when it is noticed.
spawn python3 "$ROOT/tests/lib/kafka_growth.py" "$brokers" small large grown >growth.log
wait_until has_lines growth.log 1
for partition in 0 1; do put small $partition $partition 2 99 && put large $partition $partition 2 99; done
for partition in 2 3; do echo '{"n": "new"}' | "$kafka" put "$brokers" large $partition; done
growing=("$WEIR" run q.cql "kafka://$(<growth.log)/small?discover=100ms" -o grown.csv --rejects noticed --state growth --workers 2)
# grow FROM
grow() {
    for partition in 0 1 2 3; do put large $partition $(($1 + partition)) 4 $(($1 + 99)); done
    wait_until has_lines grown.csv $(($1 + 97))
}
spawn "${growing[@]}" 2>grown.log
wait_until has_lines grown.csv 99
touch grown
ok "new partitions are noticed" wait_until has_lines noticed 2
unlike "$(<grown.log)" 'trying again' "without a new connection"
grow 100
crash "$pid"
spawn "${growing[@]}" 2>grown.log
grow 200
crash "$pid"
is "$(tail -n +2 grown.csv | cut -d, -f3 | cmp - <(seq 0 295) 2>&1)" "" "and are merged with the old, through a kill too"

records 0 700 >in.csv
run "$WEIR" run q.cql in.csv -o "kafka://$brokers/keyed?key=site" --workers 2
for partition in 0 1; do "$kafka" get "$brokers" keyed $partition >"keyed.$partition"; done
is "$status $(cat keyed.? | awk -F '\t' '$2 ~ "\"site\":\"" $1 "\""' | wc -l)" "0 700" "from a worker, each row is a message with its key"
is "$({ cut -f1 keyed.0 | sort -u; cut -f1 keyed.1 | sort -u; } | wc -l)" 7 "and each key has one partition"
{ records 0 1 && printf '1,%2000s,1\n' x; } >large.csv
run "$WEIR" run q.cql large.csv -o "kafka://$brokers/plain?message.max.bytes=1000"
like "$status $(numbers plain) $err" '^3 0 .*larger than message.max.bytes' "one that is too large is rejected"

# The mock shows aborted transactions to readers, so Weir is killed only between two.
relay() {
    spawn "$WEIR" run q.cql "kafka://$brokers/live" -o "kafka://$brokers/once" --state state "$@" 2>>relay.log
}
# shellcheck disable=SC2317 # It is waited for.
commits() {
    "$kafka" get "$brokers" weir-progress 0 | awk -v through="$1" '$3 + 0 >= through * 1e9 { found = 1 } END { exit !found }'
}
put live 0 0 1 1000
relay --checkpoint 1h # so that only Kafka knows what it has
wait_until commits 999
put live 0 1001 1 2000
wait_until commits 1999
crash "$pid"
put live 0 2001 1 3000
relay
wait_until commits 2999
is "$(numbers once | cmp - <(seq 0 2999) 2>&1)" "" "from topic to topic, a kill loses and repeats nothing"

kill -USR1 "$mock"
ok "brokers that are down are waited for" wait_until grep -q 'live: could not.*trying again' relay.log
kill -USR2 "$mock"
put live 0 3001 1 4000
wait_until has_number once 3999
is "$(numbers once | cmp - <(seq 0 3999) 2>&1)" "" "and it goes on where it was when they return"

# The mock keeps 5 MB of a partition.
crash "$pid"
for _ in 1 2; do yes "$(printf '%10000s' '')" | head -n 400 | "$kafka" put "$brokers" live 0; done
run "$WEIR" run q.cql "kafka://$brokers/live" -o "kafka://$brokers/once" --state state
like "$status $err" '^1 .*partition 0 no longer has offset' "offsets that were trimmed are never skipped"

cat >cluster.conf <<END
host a { address = "$ADDRESS" workers = 2 }
group g { cql = "q.cql" parallelism = 2
  input s { from = {"kafka://$brokers/shared"} }
  output q { to = {"shared.csv"} } }
END
# more FROM
more() {
    for partition in 0 1 2 3; do put shared $partition $(($1 + partition)) 4 $(($1 + 999)); done
    wait_until has_lines shared.csv $(($1 + 997))
}
"$WEIR" up >/dev/null
more 0
kill -KILL "$(host_field a '.workers[0].pid')"
more 1000
sed -i 's/parallelism = 2/parallelism = 3/' cluster.conf
"$WEIR" deploy >/dev/null
more 2000
is "$(tail -n +2 shared.csv | cut -d, -f3 | cmp - <(seq 0 2995) 2>&1)" "" \
    "a cluster shares the partitions, and keeps its offsets through a kill and a new parallelism"

done_with_cluster
