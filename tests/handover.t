#!/bin/bash
# A group keeps its state through failures, scaling and changes, while a publisher keeps publishing.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >job.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts, lateness = 3);
REGISTER TABLE weights (site VARCHAR, weight INT);
REGISTER QUERY sums SELECT site, total * weight AS total, tuples FROM weights JOIN
  (SELECT site, SUM(n) AS total, COUNT(*) AS tuples
   FROM r [RANGE 100000 SLIDE 500] GROUP BY site HAVING SUM(n) > ${least}) USING (site);
REGISTER QUERY latest ISTREAM (SELECT site, SUM(n) AS total FROM r [PARTITION BY site ROWS 300] GROUP BY site);
CQL
cp job.cql first.cql
{ echo site,weight && seq 0 6 | sed 's/.*/s&,1&/'; } >weights.csv

# configure LEAST PARALLELISM [LINE]
configure() {
    cat >cluster.conf <<CONF
host a { address = "$ADDRESS"  workers = 3 }
host_timeout = "1 minute"
restart { interval = "10 ms"  hung_after = "1 minute" }
group live { cql = "job.cql"  params = {"least=$1"}  parallelism = $2  checkpoint = "100 ms"
             input weights { from = {"weights.csv"} }
             output sums { to = {"sums.csv"} }  output latest { to = {"latest.csv"} }  ${3:-} }
CONF
}
configure 0 1
"$WEIR" up >/dev/null

# The publisher sends a little at a time, until it is told to finish.
trickle() {
    local next=0
    echo ts,site,n
    while [ ! -e enough ]; do
        records "$next" $((next + 100)) | tail -n +2
        next=$((next + 100))
        sleep 0.05
    done
}
publish() {
    trickle | tee all.csv | "$WEIR" pub live.r --end 2>/dev/null
}
spawn publish
publisher=$pid

has_more_than() {
    (($(wc -l <"$1") > $2))
}
# flows FILE: waits for results that are new.
flows() {
    wait_until has_more_than "$1" $(($(wc -l <"$1") + 7))
}
widest_stage() {
    group_field live '[.instances[].index] | max'
}

wait_until test -s sums.csv
flows sums.csv
run "$WEIR" scale live 3
is "$status $out $(widest_stage)" "0 group live is running 3" "a group is scaled up"
ok "and goes on" flows sums.csv

started() {
    "$WEIR" logs | grep -c 'runs instance'
}
victim=$(group_field live '.instances[-1].pid')
doomed=$(group_field live "[.instances[] | select(.pid == $victim)] | length")
before=$(started)
kill -KILL "$victim"
flows sums.csv
wait_until group_is live running
is $(($(started) - before)) "$doomed" "when a worker dies, only its own instances start again"

"$WEIR" stop live >/dev/null
run "$WEIR" scale live 2
like "$status $out" '^0 .*stopped, and changes when it is started' "a stopped group is scaled later"
"$WEIR" start live >/dev/null
is "$(widest_stage)" 2 "and scaled down then"
run "$WEIR" scale live 0
like "$status $err" '^2 .*from 1 to' "a parallelism out of range is a mistake"

echo 'REGISTER QUERY nines SELECT ts, site FROM r WHERE n = 9;' >>job.cql
configure 1 2 'output nines { to = {"nines.csv"} }'
run "$WEIR" deploy
is "$status $out" "0 group live is running" "a new threshold and an added query need no leave"
ok "and the new query gives results" flows nines.csv
"$WEIR" scale live 3 >/dev/null
run "$WEIR" deploy
like "$status $err" '^0 .*parallelism of group live goes from 3 to 2' "a deploy says that it undoes a scale"

cp job.cql second.cql
sed -i 's/ROWS 300/ROWS 200/' job.cql
run "$WEIR" deploy
like "$status $err" '^2 .*"live" would lose .*"latest".*--drop-state' "what a change would lose is listed"
unlike "$err" '"sums"' "and nothing else is"
cp second.cql job.cql
sed -i 's/"sums.csv"/"sums.csv?spreadsheet=true"/' cluster.conf
run "$WEIR" deploy
like "$status $err" '^2 .*would lose what is in "sums.csv"' "a file that would start afresh is a loss"
sed -i 's/?spreadsheet=true//' cluster.conf

"$WEIR" down >/dev/null
"$WEIR" up >/dev/null
ok "results go on after down and up" flows sums.csv
touch enough
wait "$publisher"
is $? 0 "the publisher has noticed none of it"
"$WEIR" wait live

"$WEIR" run second.cql -i r=all.csv -i weights=weights.csv -p least=0 -o sums=whole.sums.csv \
    -o latest=whole.latest.csv -o nines=whole.nines.csv 2>/dev/null
ok "every window was kept" cmp sums.csv whole.sums.csv
ok "and no tuple was lost or repeated" cmp latest.csv whole.latest.csv
ok "the added query has all from the switch on" cmp <(tail -n +2 nines.csv) \
    <(tail -n $(($(wc -l <nines.csv) - 1)) whole.nines.csv)
is "$(group_field live '.inputs[0].read')" $(($(wc -l <all.csv) - 1)) "the count of records goes on too"

has_one_generation() {
    [ "$(find data/a/store -name '*%23[0-9]*' | sed -E 's/.*%23([0-9]+).*/\1/' | sort -u | wc -l)" = 1 ]
}
ok "the checkpoints of earlier plans are gone" wait_until has_one_generation

# At most once: a failure loses the state, and repeats nothing.
cat >echo.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY seen SELECT ts, site, COUNT(*) OVER (PARTITION BY site ORDER BY _time) AS sofar FROM r;
CQL
echo 'group loose { cql = "echo.cql"  parallelism = 2  delivery = "at-most-once"
                    output seen { to = {"seen.csv"} } }' >>cluster.conf
"$WEIR" deploy >/dev/null
records 0 100 | "$WEIR" pub loose.r 2>/dev/null
wait_until has_more_than seen.csv 99
sed -i 's/delivery = "at-most-once"/& memory = "1 GB"/' cluster.conf
"$WEIR" deploy >/dev/null
records 100 200 | "$WEIR" pub loose.r 2>/dev/null
wait_until has_more_than seen.csv 199
is "$(tail -n 1 seen.csv | cut -d, -f3-)" s2,29 "an at-most-once group keeps its state through a deploy"
victim=$(group_field loose '.instances[-1].pid')
kill -KILL "$victim"
wait_until gone "$victim"
has_restarted() {
    holds ".groups[] | select(.name == \"loose\") | .state == \"running\" and all(.instances[]; .pid != $victim)"
}
wait_until has_restarted
next=200
gives_more() {
    next=$((next + 10))
    records $((next - 10)) "$next" | "$WEIR" pub loose.r 2>/dev/null
    has_more_than seen.csv 210
}
ok "an at-most-once group goes on after a failure" wait_until gives_more
is "$(cut -d, -f2 seen.csv | sort | uniq -d)" "" "and repeats nothing"
ok "with none of its state" test "$(tail -n 1 seen.csv | cut -d, -f4)" -lt 29

# A group with publishers cannot read them again, even if it has failed.
cat >greedy.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY copy SELECT ts, site FROM r;
REGISTER QUERY all_of_it SELECT COUNT(DISTINCT ts) AS times FROM r;
CQL
echo 'group greedy { cql = "greedy.cql"  memory = "64 KB"  parallelism = 2
        input r { dispatch = "round-robin" }  output copy { to = {"copy-{instance}.csv"} } }' >>cluster.conf
"$WEIR" deploy &>/dev/null
sed -i 's/SELECT ts, site/&, n/' greedy.cql
"$WEIR" deploy --drop-state &>/dev/null
records 0 10000 | "$WEIR" pub greedy.r 2>/dev/null
wait_until group_is greedy failed
is "$(head -n 1 copy-1.csv)" _time,ts,site,n "an instance's file starts afresh when its columns change"
sed -i /all_of_it/d greedy.cql
run "$WEIR" deploy
like "$status $err" '^2 .*"greedy" would lose all of its state' "changing a failed group that has publishers needs leave"

# An at-most-once log drops its oldest while its reader is paused, and a publisher's leave with that.
sed -i '/greedy/,$d' cluster.conf
echo 'store_size = "1 MB"' >>cluster.conf
"$WEIR" deploy --drop-state >/dev/null
mkfifo first
spawn "$WEIR" pub loose.r first 2>/dev/null
exec 3>first
before=$(wc -l <seen.csv)
records 1000 1010 >&3
wait_until has_more_than seen.csv $((before + 8))
reader=$(group_field loose '.instances[0].pid')
kill -STOP "$reader"
records 2000 100000 | "$WEIR" pub loose.r 2>/dev/null
exec 3>&-
wait "$pid"
records 100000 160000 | "$WEIR" pub loose.r 2>/dev/null
kill -CONT "$reader"
next=200000
moves_on() {
    gives_more && tail -n 1 seen.csv | grep -q ^1970-01-03
}
ok "a publisher that left in a gap holds no time back" wait_until moves_on
ok "and what was dropped is counted" wait_until holds 'any(.hosts[0].logs[]; .dropped > 0)'

done_with_cluster
