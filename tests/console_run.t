#!/bin/bash
# The console of `weir run`, as a program sees it, and its messages as JSON.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/console.sh
. "$ROOT/tests/lib/console.sh"

# start ARGUMENT...: a run with a console. Sets $pid, $link and $CONSOLE.
start() {
    : >said
    spawn "$WEIR" run "$@" >printed 2>said
    wait_until grep -q 'console is at' said
    link=$(sed -n 's/.*console is at //p' said)
    CONSOLE=${link%%#*}
}

has_ended() {
    grep -q 'until Ctrl-C' said
}

# Sets $status.
interrupt() {
    kill -INT "$pid"
    wait "$pid"
    status=$?
}

cat >q.cql <<'EOF'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, v BIGINT) WITH (time = ts);
REGISTER STREAM unused (n INT);
REGISTER QUERY apart SELECT n FROM unused;
REGISTER QUERY kinds SELECT site, v, v > 1 AS big, CAST(v AS DECIMAL(30, 2)) AS exact,
    CAST('NaN' AS DOUBLE) AS nan, v / 2e0 AS half FROM s;
REGISTER QUERY sums SELECT site, SUM(v) AS total FROM s [RANGE 10 SECONDS SLIDE 10 SECONDS]
    GROUP BY site;
EOF
printf '%s\n' ts,site,v 1,a,1 2,,2 3,a,many '12,"<b>""",9007199254740993' >in.csv
"$WEIR" run q.cql in.csv >expected 2>/dev/null

for way in "" "--workers 2"; do
    note "weir run --console $way"
    # shellcheck disable=SC2086 # It is words.
    start q.cql in.csv --console $way
    ok "the console stays after the input has ended" wait_until has_ended
    ok "the output is that of a run with no console" cmp printed expected
    is "$(grep 'weir: read' said)" "weir: read 4, rejected 1, written 3" "and so are the counts"
    is "$(answer api/overview '[.streams[] | [.name, .kind, .main]]')" \
        '[["run.kinds","stream",false],["run.sums","periodic",true]]' \
        "it has each query that needs no further input"
    is "$(answer api/overview '.groups[0] | [.state, .inputs[0].read, .inputs[0].rejected]')" \
        '["finished",4,1]' "and the run's figures"
    is "$(answer 'api/rows?stream=run.kinds' '.ended, .rows[]')" 'true
["1970-01-01T00:00:01Z","a",1,false,"1.00","NaN",0.5]
["1970-01-01T00:00:02Z",null,2,true,"2.00","NaN",1]
["1970-01-01T00:00:12Z","<b>\"","9007199254740993",true,"9007199254740993.00","NaN",4503599627370496]' \
        "a number that JavaScript would round is a string"
    is "$(answer 'api/rejects?group=run' '.rejects[] | [.source, .position, .text]')" \
        '["in.csv",4,"3,a,many"]' "a reject is listed"
    ok "promtool accepts the metrics" metrics_are_sound
    is "$(metric 'weir_input_read_total{group="run",input="s"}')" 4 "which have the counts"
    interrupt
    is "$status" 3 "Ctrl-C then leaves the run's own exit status"
done

note "rows as they come"
mkfifo feed
exec 3<>feed
printf '%s\n' ts,site,v 1,a,1 2,a,2 3,a,3 >&3
start q.cql feed --console-at 0
rows='api/rows?stream=run.kinds'
ok "rows are there before the input ends" wait_until says "$rows" '.rows | length == 3'
cursor=$(answer "$rows" .cursor)
printf '%s\n' 4,a,4 5,a,5 6,a,6 >&3
wait_until says "$rows" '.rows | length == 6'
is "$(answer "$rows&after=$cursor" '[[.rows[][2]], .skipped, .reset, .ended]')" \
    '[[4,5,6],0,false,false]' "a cursor gives only what has come since"
is "$(answer "$rows&after=$cursor&limit=1" '[[.rows[][2]], .skipped]')" '[[6],2]' \
    "a limit gives the newest, and counts the rest"
is "$(answer "$rows&after=1-2" '[(.rows | length), .reset]')" '[6,true]' \
    "another run's cursor starts again"
ok "it says what the run waits for" \
    wait_until says api/overview '.groups[0].instances[0].waiting_for // "" | test("feed")'

note "requests that are refused"
authority=${CONSOLE#http://} && authority=${authority%/}
is "$(status_of health)" 200 "/health answers"
is "$(status_of '' --head)" 200 "and so does HEAD"
is "$(status_of "$rows&limit=0") $(status_of "$rows&after=x") $(status_of api/rows)" "400 400 400" \
    "a wrong parameter"
is "$(status_of 'api/rows?stream=run.none') $(status_of 'api/rejects?group=none')" "404 404" \
    "a wrong name"
is "$(status_of q.cql) $(status_of types.d.ts)" "404 404" "a file that is not the page's"
is "$(status_of api/overview --data x)" 405 "a POST"
for host in other.example localhost.other.example 127.0.0.1.other.example:80 localhost:80@other; do
    is "$(status_of api/overview --header "Host: $host")" 403 "Host: $host"
done
is "$(status_of api/overview --header Host: --http1.0)" 403 "no Host"
for host in localhost:8000 '[::1]:8000' 127.0.0.1; do
    is "$(status_of api/overview --header "Host: $host")" 200 "but not Host: $host, as by a tunnel"
done
for origin in http://other.example null http://127.0.0.1:1 "http://$authority.other.example"; do
    is "$(status_of api/overview --header "Origin: $origin")" 403 "Origin: $origin"
done
is "$(status_of api/overview --header "Origin: http://$authority")" 200 "but not its own Origin"
like "$(ask '' --head)" "Content-Security-Policy: default-src 'self'" "the page may load nothing else"

run "$WEIR" run q.cql in.csv -o untouched.csv --console-at "$authority"
is "$status" 2 "a port that was asked for and is taken is a mistake"
like "$err" 'cannot listen on port' "which is named"
ok "before any output is touched" test ! -e untouched.csv
run "$WEIR" run q.cql in.csv --console-at 70000
like "$status $err" '^2 .*cannot listen at "70000"' "and so is one that is no port"
kill -TERM "$pid"
wait "$pid"
is $? 143 "a signal ends a run that is still reading, as ever"
exec 3>&-

note "off loopback"
start q.cql in.csv --console-at 0.0.0.0:0
token=${link#*#token=}
like "$token" '^[0-9a-f]{32}$' "the link carries a token"
is "$(status_of '') $(status_of api/overview) $(status_of "$rows") $(status_of metrics)" \
    "401 401 401 401" "without which there are no figures or rows"
is "$(status_of metrics --oauth2-bearer "${token}0") $(status_of metrics --oauth2-bearer "${token%?}")" \
    "401 401" "nor with one that is nearly right"
is "$(status_of metrics --oauth2-bearer "$token")" 200 "it is a bearer token"
is "$(status_of health)" 200 "/health needs none"
like "$(ask api/session --include --oauth2-bearer "$token" --cookie-jar jar)" \
    'HttpOnly; SameSite=Strict' "it buys a cookie"
is "$(status_of api/overview --cookie jar)" 200 "which serves in its place"
wait_until has_ended
interrupt

note "back-pressure"
cat >busy.cql <<'EOF'
REGISTER STREAM s (site VARCHAR, v DOUBLE);
REGISTER QUERY q ISTREAM (SELECT site, SUM(v) AS total FROM s [PARTITION BY site ROWS 5] GROUP BY site);
EOF
mkfifo unread
exec 4<>unread
start busy.cql 'generate:?rows=1000000000' -o unread --workers 2 --console-at 0
ok "an output that is not read holds back every link before it" wait_until says api/overview \
    '.groups[0].links | length > 0 and all(.backpressure > 0.5)'
ok "the stages behind it lag" wait_until says api/overview '[.groups[0].instances[].lag] | max > 0'
ok "and the last says why" wait_until says api/overview \
    '.groups[0].instances[-1].waiting_for // "" | test("the reader of unread")'
kill -TERM "$pid"
wait "$pid"
exec 4>&-

note "--state"
"$WEIR" run q.cql in.csv -o kept.csv --state state 2>/dev/null
start q.cql in.csv -o kept.csv --state state --console-at 0
ok "a run can go on with a console that it did not have before" wait_until has_ended
interrupt

note "--log-format json"
run "$WEIR" run q.cql in.csv --log-format json
is "$(jq -c '[.level, .message[:18], .text]' <<<"$err")" '["warning","in.csv:4: rejected","3,a,many"]
["info","read 4, rejected 1",null]' "each message is a line of JSON"
run "$WEIR" run q.cql in.csv -o summ=- --log-format json
is "$status $(jq -c '[.level, .hint]' <<<"$err")" '2 ["error","try \"sums\""]' "an error has its hint apart"

done_testing
