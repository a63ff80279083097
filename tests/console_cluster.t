#!/bin/bash
# The console that each host serves, as a program sees it; dashboards; and logs as JSON.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=tests/lib/console.sh
. "$ROOT/tests/lib/console.sh"

cat >edge.cql <<'EOF'
REGISTER STREAM raw (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY clean SELECT site, n FROM raw;
EOF
cat >totals.cql <<'EOF'
REGISTER STREAM clean;
REGISTER QUERY sums SELECT site, SUM(n) AS total FROM clean [RANGE 70 SECONDS SLIDE 70 SECONDS]
    GROUP BY site;
EOF
cat >bad.cql <<'EOF'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', k INT, v INT) WITH (time = ts);
REGISTER QUERY latest SELECT k, MAX(v) AS v FROM s [RANGE UNBOUNDED] GROUP BY k;
EOF
printf '%s\n' ts,k,v 1,1,5 2,x,1 3,2,500 >bad.csv
sqlite3 'a"b.db' 'CREATE TABLE latest (k INTEGER PRIMARY KEY, v INTEGER CHECK (v < 100))'

# configure CHART
configure() {
    cat >cluster.conf <<EOF
name = "watched"
data_dir = "data"
log_format = json
console { names = {"weir.example"} }
host a { address = "$ADDRESS"  port = 7400  workers = 1 }
host b { address = "$ADDRESS"  port = 7500  workers = 1 }
group edge { cql = "edge.cql" }
group totals {
  cql = "totals.cql"
  parallelism = 2
  input clean { from = {"link:edge.clean"} }
  output sums { retain = "all" }
}
group bad {
  cql = "bad.cql"
  input s { from = {"bad.csv"}  host = b }
  output latest { to = {'sqlite:a"b.db?table=latest'}  host = b }
}
dashboard sites { chart sums { $1 } }
EOF
}

# refused CHART PATTERN
refused() {
    configure "$1"
    run "$WEIR" check cluster.conf
    like "$status $err" "^2 .*cluster.conf:19:.*$2" "a chart with $1 is refused"
}
refused 'type = line' 'has no stream'
refused 'stream = "totals.sum"' 'no stream "totals.sum".*try "totals.sums"'
refused 'stream = "totals.sums" y = {totl}' 'no column "totl".*try "total"'
refused 'stream = "totals.sums" y = {site}' 'only a number can be drawn'
refused 'stream = "totals.sums" type = line x = site' 'a line runs along a time or a number'
configure 'stream = "TOTALS.sums" type = line y = {Total} by = site'

run "$WEIR" console
like "$status $err" '^1 .*no console of cluster "watched" answers' "with no host up there is no link"
"$WEIR" up >/dev/null
is "$("$WEIR" console)" "http://$ADDRESS:7403/" "weir console prints the link"
CONSOLE=$("$WEIR" console --host b)
is "$CONSOLE $(answer health .host)" "http://$ADDRESS:7503/ b" "and every host has one"
CONSOLE=http://$ADDRESS:7403/
is "$(status_of '' --header 'Host: weir.example' --header 'Origin: https://weir.example')" 200 \
    "it answers to a name that the file lists"
ok "a dashboard is deployed, spelled as its query is" wait_until says api/overview \
    '.dashboards[0].charts[0] | [.stream, .type, .y, .by] == ["totals.sums", "line", ["total"], "site"]'
configure 'stream = "totals.sums" title = "Sums"'
run "$WEIR" deploy
ok "and deploy changes it" wait_until says api/overview '.dashboards[0].charts[0].title == "Sums"'
is "$(grep -c unchanged <<<"$out")" 3 "without touching a group"

records 1 701 | "$WEIR" pub edge.raw --name only 2>/dev/null
totals='.groups[] | select(.name == "totals")'
ok "the metrics count what is read" \
    wait_until metric_is 'weir_input_read_total{group="edge",input="raw"}' 700
is "$(answer api/overview "$totals | [.reads[] | .stream, .input]")" '["edge.clean","clean"]' \
    "the overview has the links between groups"
ok "and those between stages, with rates" wait_until says api/overview \
    "$totals | .links | length > 0 and all(.tuples > 0 and .rate != null)"
ok "a stream starts with what its log has kept" wait_until says 'api/rows?stream=totals.sums' \
    '[.rows[:63][][3]] | length == 63 and add == 2835'
is "$(status_of 'api/rows?stream=edge.raw')" 404 "an input is no stream to show"
ok "rejects are fetched from the host that has them" wait_until says 'api/rejects?group=bad' \
    '.rejects[0].text == "2,x,1"'
ok "a change that a database refuses is listed" wait_until says api/replication \
    '.exceptions | length == 1 and (.[0].error | test("CHECK")) and (.[0].row | test("500"))'
ok "and counted, under a label that is escaped" \
    wait_until metric_is 'weir_target_exceptions{target="sqlite:a\"b.db"}' 1
# Only the first hundred can be read, so a console that read the rest would fail.
sqlite3 -cmd '.timeout 60000' 'a"b.db' "INSERT INTO weir_exceptions
    SELECT id + value, target_table, value, old_key, operation, new_row, old_row, time_ns, transaction_id,
           error, iif(value < 100, recipe, '') FROM weir_exceptions, generate_series(1, 999)"
ok "many are counted without being read" \
    wait_until says api/replication '.targets[0].exceptions == 1000 and (.exceptions | length) == 100'
sqlite3 -cmd '.timeout 60000' 'a"b.db' "DELETE FROM weir_exceptions WHERE id > (SELECT min(id) FROM weir_exceptions)"
ok "promtool accepts the metrics" metrics_are_sound
is "$(awk '/^# TYPE/ { print $3, $4 }' metrics.txt)" \
    "$(sed -nE 's/^\| .(weir_[a-z_]+). \| (counter|gauge) .*/\1 \2/p' "$ROOT/docs/monitoring.md")" \
    "the manual lists each of them"
sed -n '/^groups:/,/^```/p' "$ROOT/docs/monitoring.md" | sed '$d' >rules.yml
run promtool check rules rules.yml
like "$status $out" '^0 .*SUCCESS: [1-9]' "and promtool accepts its alerts"

kill -KILL "$(host_field b '.workers[0].pid')"
ok "a restart is counted" wait_until metric_is 'weir_host_restarts_total{host="b"}' 1
ok "and another host's console lists it" wait_until says api/overview \
    'any(.events[]; .host == "b" and .kind == "restart" and .subject == "worker b.1")'
kill -KILL "$(host_field b .manager_pid)"
CONSOLE=http://$ADDRESS:7503/
ok "a new manager serves the console, and keeps the events" wait_until says api/overview \
    '[.events[] | select(.host == "b" and .kind == "restart") | .subject] == ["manager", "worker b.1"]'

"$WEIR" logs >log
is "$(jq --slurp 'length > 0 and all(.time and .level and .process and .message)' log)" true \
    "with log_format = json, each line of the logs is JSON"
is "$(jq --slurp '[.[].time] | . == sort' log)" true "in order of time"

"$WEIR" down --host a >/dev/null
ok "a host that has lost etcd is not healthy" wait_until says health '.error // "" | test("etcd")'
is "$(status_of health) $(metric weir_registry_current)" "503 0" "and says that its figures are old"
ok "but still shows them" says api/overview '.stale != null and (.groups | length == 3)'
"$WEIR" up --host a >/dev/null
ok "until etcd is back" wait_until says health '.status == "ok"'
"$WEIR" down >/dev/null

note "a port that is taken"
mkdir taken && cd taken || exit
printf 'name = "taken"\ndata_dir = "data"\nhost a { address = "%s" port = 7400 workers = 1 }\n' \
    "$ADDRESS" >cluster.conf
spawn "$WEIR" run ../bad.cql ../bad.csv --console-at "$ADDRESS:7403" 2>said >/dev/null
wait_until grep -q 'console is at' said
run "$WEIR" up
is "$status" 0 "a host comes up without its console"
ok "and logs why" wait_until logged 'warning a.manager: host a has no console.*port 7403'
is "$("$WEIR" logs --json | jq -r 'select(.message | test("no console")) | [.level, .process] | @csv')" \
    '"warning","a.manager"' "logs --json converts a log of text"
run "$WEIR" console
is "$status $out" "1 " "weir console does not take the other program for it"
"$WEIR" down >/dev/null
kill "$pid"

note "off loopback"
mkdir ../open && cd ../open || exit
# Its console listens on every address, so the port must be one that no other test has.
port=$((20000 + $$ % 500 * 20))
printf 'name = "open"\ndata_dir = "data"\nconsole { address = "0.0.0.0" }
host a { address = "%s" port = %d workers = 1 }\n' "$ADDRESS" $port >cluster.conf
CONSOLE=http://$ADDRESS:$((port + 3))/
run "$WEIR" up
like "$status $err" '^2 .*needs a token.*weir keygen' "a console off loopback needs keys"
"$WEIR" keygen >/dev/null
is "$(stat -c %a keys/console.token) $("$WEIR" console --token)" "600 $(<keys/console.token)" \
    "keygen makes the token"
rm keys/console.token
"$WEIR" up >/dev/null
token=$("$WEIR" console --token)
is "$("$WEIR" console)" "$CONSOLE#token=$token" "keys that have none still give one, which the link has"
is "$(status_of metrics) $(status_of metrics --oauth2-bearer "$token")" "401 200" "and the host asks for"
unlike "$("$WEIR" logs && "$WEIR" status --json)" "$token" "it is in no log or status"

done_with_cluster
