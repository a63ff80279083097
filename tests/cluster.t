#!/bin/bash
# One host: the life of groups, and how the manager keeps processes running.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >sums.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY sums
  SELECT site, SUM(n) AS total FROM r [RANGE 100 SLIDE 100] WHERE n >= ${least:-0} GROUP BY site;
CQL
records 0 1000 >all.csv
(cat all.csv && echo '1000,s1,many') >bad.csv
mkfifo pipe
cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)

# configure LEAST [LINE...]
configure() {
    cat >cluster.conf <<CONF
host a { address = "$ADDRESS"  workers = 2  cpus = "$cpu" }
host_timeout = "1 minute"
restart { interval = "10 ms"  hung_after = "\${HUNG_AFTER:-1 minute}" }
on_event = 'echo "\$WEIR_EVENT \$WEIR_HOST \$WEIR_MESSAGE" >>events'
log_size = 1024
log_files = 99
group file { cql = "sums.cql"  params = {"least=$1"}
             input r { from = {"bad.csv"} }  output sums { to = {"file.csv"} } }
group live { cql = "sums.cql"  parallelism = 2  output sums { to = {"live.csv"} } }
CONF
    printf '%s\n' "${@:2}" >>cluster.conf
}
piped='group piped { cql = "sums.cql"  input r { from = {"pipe"} } }'
configure 0 "$piped"

run "$WEIR" status
like "$status $err" '^1 .*is not running.*weir up' "a cluster that is down is reported at once"
run "$WEIR" up
like "$status $out" '^0 host a is up.*group live is running' "up starts the host and deploys the groups"
run "$WEIR" up
is "$status $out" "0 host a was up already" "and does nothing a second time"
run "$WEIR" manager
like "$status $err" '^1 .*running already' "a host runs only once"

run "$WEIR" wait file
like "$status $err" '^3 .*1 record was rejected' "wait returns when a group has finished"
"$WEIR" run sums.cql bad.csv --rejects expected.jsonl >expected.csv 2>/dev/null
ok "its output is that of weir run" cmp expected.csv file.csv
is "$("$WEIR" rejects file)" "$(<expected.jsonl)" "and so are its rejects"
is "$(group_field file '.inputs[0] | "\(.name) \(.read) \(.rejected)"')" "r 1001 1" "status counts them"
ok "status has every field" holds '[
    (.hosts[] | has("name", "state", "manager_pid", "coordinator_pid"),
        (.workers[] | has("name", "pid", "restarts"))),
    (.groups[] | has("name", "state", "error", "parallelism"),
        (.instances[] | has("stage", "index", "host", "worker", "pid", "clock", "tuples_in",
                            "tuples_out", "waiting_for")))] | all'
run "$WEIR" wait live --timeout 0.1
like "$status $err" '^1 .*still running' "wait gives up at its time-out"
run "$WEIR" wait lve
like "$status $err" '^2 .*try "live"' "an unknown group is a mistake"
like "$("$WEIR" streams)" "live.r +input +in .*$ADDRESS:741[01] +column .*site VARCHAR" "streams lists the registry"
is "$("$WEIR" streams | sort | uniq -d)" "" "with nothing twice"
is "$(taskset -cp "$(host_field a '.workers[1].pid')" | sed 's/.*: //')" "$cpu" "workers are pinned"

says_what_it_awaits() {
    [[ $(group_field live '.instances[].waiting_for') =~ live\.r.*'to move time on' ]]
}
records 0 250 | "$WEIR" pub live.r 2>/dev/null
ok "status says what each stalled instance is waiting for" wait_until says_what_it_awaits

# has_changed FILTER PID
has_changed() {
    local now
    now=$(host_field a "$1") && [ "$now" != null ] && [ "$now" != "$2" ]
}
# replaced NAME SIGNAL FILTER
replaced() {
    local before
    before=$(host_field a "$3")
    kill "-$2" "$before"
    ok "$1" wait_until has_changed "$3" "$before"
}
workers=$(host_field a '.workers[].pid')
replaced "a killed manager is restarted" KILL .manager_pid
replaced "a killed etcd is restarted" KILL .coordinator_pid
replaced "a killed store is restarted" KILL .store_pid
is "$(host_field a '.workers[].pid')" "$workers" "the workers live through all that"
ok "and no group has started again" test "$(grep -c group-restarted events)" = 0

replaced "a killed worker is restarted" KILL '.workers[0].pid'
replaced "and so is the other" KILL '.workers[1].pid'
is "$(host_field a '[.workers[].restarts] | @csv')" 1,1 "restarts are counted"
ok "events reach the command" wait_until grep -q '^restart a worker a.2 was killed by SIGKILL' events
ok "the group serves again" wait_until group_is live running
ok "and so does one that reads a pipe" wait_until group_is piped running
ok "and a group that had finished stays so" group_is file finished

records 250 500 | "$WEIR" pub live.r 2>/dev/null
run "$WEIR" stop live
is "$status $out" "0 group live is stopped" "a group stops"
records 500 750 | "$WEIR" pub live.r 2>/dev/null
run "$WEIR" start live
is "$status $out" "0 group live is running" "and starts"

run "$WEIR" deploy
like "$status $out" '^0 group file is unchanged' "deploying the same file changes nothing"
configure 5
run "$WEIR" deploy
like "$status $err" '^2 .*"file" would lose all.*"piped" would lose all.*--drop-state' "state is never dropped unasked"
ok "and then no output has been touched" cmp expected.csv file.csv
run "$WEIR" deploy --drop-state
like "$status $out" '^0 .*live is unchanged.*piped is removed' "with leave, only what differs is changed"
"$WEIR" wait file 2>/dev/null
ok "and the new parameter counts" cmp file.csv <("$WEIR" run sums.cql bad.csv -p least=5 2>/dev/null)

mapfile -t processes < <(host_field a '.manager_pid, .coordinator_pid, .store_pid, .workers[].pid')
run "$WEIR" down
ok "down returns when every process has gone" gone "${processes[@]}"
ok "logs rotate" test -f data/a/logs/weir.log.2
like "$("$WEIR" logs)" 'host a is starting.*manager was killed.*host a has stopped$' \
    "and are read whole and in order, even then"

HUNG_AFTER="3 s" "$WEIR" up >/dev/null
mapfile -t processes < <(host_field a '.coordinator_pid, .workers[0].pid')
kill -STOP "${processes[@]}"
ok "a hung worker and a hung etcd are killed" wait_until gone "${processes[@]}"
replaced "and so is a hung manager" STOP .manager_pid
ok "each is an event" test "$(grep -Ec '^hung a (worker a.1|etcd|manager) has not answered' events)" -ge 3

records 750 1000 | "$WEIR" pub live.r --end 2>/dev/null
"$WEIR" wait live
ok "through all of it, no tuple was lost or repeated" cmp live.csv <("$WEIR" run sums.cql all.csv 2>/dev/null)

"$WEIR" deploy --reset live >/dev/null
records 0 10 | "$WEIR" pub live.r --end 2>/dev/null
"$WEIR" wait live
is "$(wc -l <live.csv)" 8 "a reset starts a group from nothing"
run "$WEIR" remove live
is "$status $(query '[.groups[].name] | @csv')" '0 "file"' "a group is removed"
has_no_logs() {
    [ -z "$(find data/a/store -ipath '*live*')" ]
}
ok "and so are its logs" wait_until has_no_logs

"$WEIR" deploy --reset live >/dev/null
"$WEIR" down >/dev/null
rm -r data/a/store
"$WEIR" up >/dev/null
run "$WEIR" wait live
like "$status $err" '^1 .*has lost the only copy of its logs' "nor is an empty store taken for the one that was lost"

done_with_cluster
