#!/bin/bash
# TCP, generate: and plug-ins, and what all adapters share: options, secrets and clusters.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=tests/lib/peers.sh
. "$ROOT/tests/lib/peers.sh"

cat >q.cql <<'END'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY q SELECT site, n FROM s;
END
sed 's/time = ts/time = arrival/' q.cql >arrival.cql
records 0 3 >in.csv

# mistake NAME PATTERN ARGUMENT...
mistake() {
    run "$WEIR" run q.cql "${@:3}"
    like "$status $err" "^2 .*$2" "$1"
}
mistake "a misspelt scheme" 'no "kafak:" input.*try "kafka"' kafak://b/t
mistake "the wrong direction" 'no "snmp:" input' "snmp://$ADDRESS"
mistake "no port" 'not HOST:PORT' "tcp://$ADDRESS"
mistake "a misspelt option" 'try "rows"' 'generate:?row=3'
mistake "a format where there is none" 'no option "format"' 'generate:?format=csv'
mistake "a missing option" '"to" is missing' in.csv -o "smtp://$ADDRESS?from=a@b"
mistake "an option that needs another" 'add follow=true' 'in.csv?from=end'
mistake "a template with a wrong column" 'no column "sitte".*try "site"' in.csv \
    -o "smtp://$ADDRESS:1?from=a@b&to=c@d&subject={sitte}"
mistake "an output that is the input" 'cannot be the output' "tcp://$ADDRESS:1" -o "tcp://$ADDRESS:1"
mistake "an output that a followed glob would match" '"out.csv" cannot be' '*.csv?follow=true' -o out.csv
sqlite3 in.db '.import --csv in.csv t'
mistake "a database with no scheme, as the input" 'read it as sqlite:FILE' in.db
mistake "and as the output" 'would be replaced.*write sqlite:FILE' in.csv -o in.db
mistake "a plug-in outside the folder" "plug-in's name" plugin:../disk
mistake "a plug-in that is not there" 'no plug-in "disk.so"' plugin:disk

# ---- generate:
run "$WEIR" run q.cql 'generate:?rows=3000&seed=2'
made=$out
is "$status $(wc -l <<<"$out")" "0 3001" "generate: ends after its rows"
run "$WEIR" run q.cql 'generate:?rows=3000&seed=2' --workers 2
is "$out" "$made" "and gives the same on workers"
run "$WEIR" run q.cql 'generate:?rows=3000&seed=3'
ok "but not for another seed" test "$out" != "$made"

# ---- TCP in
port=$(free_port)
spawn "$WEIR" run arrival.cql "tcp://$ADDRESS:$port?end_after=203" --rejects rejects >many.csv 2>/dev/null
wait_until send "$port" 'site,n,ts\nheader,1,1\n'
send "$port" '1,whole,2\n2,cut,3'
send "$port" 'nothing,that,fits\n1,2,3\n'
python3 - "$ADDRESS" "$port" <<'END'
import socket, sys
peers = [socket.create_connection((sys.argv[1], int(sys.argv[2]))) for _ in range(200)]
for part in '{"ts": 1, "site": "json",', '"n": NUMBER}\n':
    for number, peer in enumerate(peers):
        peer.sendall(part.replace("NUMBER", str(number)).encode())
END
wait "$pid"
is "$?" 3 "a listener ends after its connections"
is "$(grep json many.csv | cut -d, -f3 | sort -n)" "$(seq 0 199)" "each of many keeps its own half-read record"
is "$(grep -v json many.csv | cut -d, -f2- | sort | xargs)" "header,1 site,n whole,2" "and its own format"
like "$(grep -c . rejects) $(grep 2,cut,3 rejects)" '^2 .*cut off' "a cut record and a wrong header are rejected"

spawn "$WEIR" run q.cql "tcp://$ADDRESS:$port?end_after=1&format=binary" >binary.csv 2>/dev/null
record='\0\0\0\0\0\0\0\1\0\2ab\0\0\0\7'
wait_until send "$port" "\0\0\0\0$record$record\0\0\0"
wait "$pid"
is "$? $(cut -d, -f2- binary.csv | xargs)" "3 site,n ab,7 ab,7" "binary records are read, and one that is cut off is rejected"

# ---- TCP out
mkfifo pipe
spawn "$WEIR" run q.cql pipe -o "tcp://$ADDRESS:$port" 2>sender.log
sender=$pid
exec 3>pipe
records 0 100 >&3
ok "a peer that is down is waited for" wait_until grep -q 'could not connect.*trying again' sender.log
spawn receive "$port" >first.csv 3>&-
wait_until has_lines first.csv 100
crash "$pid"
records 100 200 | tail -n +2 >&3
spawn receive "$port" >second.csv 3>&-
exec 3>&-
wait "$sender" "$pid"
is "$(head -n 1 second.csv)" "_time,site,n" "each connection starts with the header"
is "$(sort -u first.csv second.csv | wc -l)" 201 "and a peer that was killed misses nothing that came later"

spawn receive "$port" >array.json
"$WEIR" run q.cql in.csv -o "tcp://$ADDRESS:$port?format=json" 2>/dev/null
wait "$pid"
is "$(jq -c 'map(.n)' array.json)" "[0,1,2]" "an array of JSON is closed"

# ---- Plug-ins
cp "$WEIR_BUILD"/examples/{disk,outbox}.so .
echo 'REGISTER STREAM s (free_bytes BIGINT, at TIMESTAMP) WITH (time = at);
      REGISTER QUERY q SELECT free_bytes >= 0 AS sane FROM s;' >disk.cql
spawn "$WEIR" run disk.cql 'plugin:disk?path=later&every=5ms' >disk.csv 2>disk.log
wait_until grep -q 'could not look at "later"' disk.log
mkdir later
ok "the example input is opened again after a failure" wait_until grep -q ',true$' disk.csv
kill -TERM "$pid"
wait "$pid"

mkdir outbox
slowly=(run q.cql 'generate:?rows=3000&seed=2&rate=3000&start=2026-01-01' --state state -o 'plugin:outbox?folder=outbox')
spawn "$WEIR" "${slowly[@]}" 2>/dev/null
wait_until compgen -G 'outbox/q-*' >/dev/null
crash "$pid"
run "$WEIR" "${slowly[@]}"
is "$status $(tail -qn +2 outbox/q-* | cut -d, -f2-)" "0 $(tail -n +2 <<<"$made" | cut -d, -f2-)" \
    "the example output has each row once after a kill"

# ---- Secrets, and clusters
# conf INPUT OUTPUT
conf() {
    cat >cluster.conf <<END
host a { address = "$ADDRESS" }
$3
group g { cql = "q.cql"
  input s { $1 }
  output q { $2 } }
END
    run "$WEIR" check cluster.conf
}
for uri in "smtp://me:hunter2@$ADDRESS?from=a@b&to=c@d" "kafka://$ADDRESS/t?ssl.key.password=hunter2&acks=1"; do
    conf '' "to = {\"$uri\"}" ''
    like "$status $err" '^2 .*password cannot be in the URI.*password_file=' "a cluster refuses a password in a URI"
    unlike "$err" hunter2 "and does not show it"
done
conf "from = {\"tcp://$ADDRESS:$port\"}" '' "host b { address = \"$ADDRESS\" port = 7500 }"
like "$status $err" '^2 .*does not say on which host' "a listener names its host"
out_port=$(free_port)
mute_port=$(free_port)
spawn receive "$mute_port" >/dev/null
echo 'REGISTER STREAM s (time TIMESTAMP, kind VARCHAR) WITH (time = time); REGISTER QUERY q SELECT kind FROM s;' >http.cql
python3 "$ROOT/tests/lib/packets.py" file 10 >made.pcap
# group NAME FROM TO [CQL]
group() {
    echo "group $1 { cql = \"${4:-q.cql}\" input s { from = {\"$2\"} } output q { to = {\"$3\"} } }"
}
conf "from = {\"tcp://$ADDRESS:$port\"}" "to = {\"tcp://$ADDRESS:$out_port\"}" "$(
    group mail in.csv "smtp://$ADDRESS:$mute_port?from=a@b&to=c@d"
    group traps in.csv "snmp://$ADDRESS:$mute_port?inform=true"
    group topic in.csv "kafka://$ADDRESS:$(free_port)/t"
    group capture pcap:made.pcap capture.csv http.cql
    group made 'generate:?rows=5' made.csv
    group table 'sqlite:in.db?table=t' table.csv
    group log 'in.csv?follow=true' log.csv
)"
like "$status $err" '^0 .*output "q" of group "g" is at-least-once' "check says what is only at-least-once"
unlike "$err" pcap "and not of a capture's file"
"$WEIR" up >/dev/null 2>&1
wait_until send "$port" '1,a,1\n2,b,2\n3,c,3\n'
ok "status says that a destination is down" \
    wait_until holds '[.groups[].instances[].waiting_for // ""] | any(test("could not connect"))'
spawn receive "$out_port" >cluster.csv
ok "and what was sent arrives once it is up" wait_until grep -q ',b,2$' cluster.csv

ok "it says so of each kind" wait_until holds '[.groups[].instances[].waiting_for // ""] | join(" ") |
    test("smtp:[^ ]* which is slow") and test("snmp:.*not acknowledged") and test("kafka:.*refused")'
for finite in capture made table; do "$WEIR" wait $finite; done
wait_until has_lines log.csv 3
is "$(for file in capture made table log; do wc -l <$file.csv; done | xargs)" "21 6 4 3" \
    "meanwhile every other kind of input is read, on the same worker"

done_with_cluster
