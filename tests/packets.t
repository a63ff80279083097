#!/bin/bash
# The pcap: input. Live capture is tried only inside a network namespace of the test's own.
if [ -z "${WEIR_ISOLATED:-}" ]; then
    for way in "" --map-root-user; do
        if unshare ${way:+"$way"} --net ip link set lo up &>/dev/null; then
            WEIR_ISOLATED=1 exec unshare ${way:+"$way"} --net "$0"
        fi
    done
fi
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
. "$ROOT/tests/lib/peers.sh"
if [ -n "${WEIR_ISOLATED:-}" ]; then ip link set lo up; fi

cat >pairs.cql <<'CQL'
REGISTER STREAM http (time TIMESTAMP, kind VARCHAR, connection BIGINT, exchange BIGINT,
                      uri VARCHAR, status INT) WITH (time = time);
REGISTER QUERY requests SELECT connection, exchange, time AS sent FROM http WHERE kind = 'request';
REGISTER QUERY responses SELECT * FROM http WHERE kind = 'response';
REGISTER QUERY pairs PAIR['30 seconds', 'connection', 'exchange'](requests, responses);
REGISTER QUERY times SELECT uri, status, time - sent AS took FROM pairs;
CQL
python3 "$ROOT/tests/lib/packets.py" file 3000 >made.pcap

run "$WEIR" run pairs.cql pcap:made.pcap
is "$status $(wc -l <<<"$out") ${out##*Z,}" "0 3001 /002999,204,2 milliseconds 999 microseconds" "PAIR gives response times"
whole=$out
run "$WEIR" run pairs.cql made.pcap
is "$out" "$whole" "the extension is enough"
cp made.pcap twin.pcap
echo 'REGISTER STREAM http (time TIMESTAMP, connection BIGINT) WITH (time = time);
      REGISTER QUERY q ISTREAM (SELECT DISTINCT connection FROM http);' >connections.cql
for workers in '' 2; do
    run "$WEIR" run connections.cql '{made,twin}.pcap' ${workers:+--workers $workers}
    is "$status $(wc -l <<<"$out")" "0 3" "two captures share no connection's number${workers:+, on workers}"
done
gzip -k made.pcap
run "$WEIR" run pairs.cql made.pcap.gz
is "$out" "$whole" "a compressed capture is unpacked"
run "$WEIR" run pairs.cql pcap:- < <(zstd <made.pcap)
is "$out" "$whole" "from a pipe too"
mkfifo pipe
piped=("$WEIR" run pairs.cql 'pipe?format=http' -o piped.csv --state piped)
spawn "${piped[@]}" 2>/dev/null
exec 3<>pipe
python3 "$ROOT/tests/lib/packets.py" file 3 >&3
ok "a pipe's packets do not wait for more" wait_until grep -qs /000001 piped.csv
kill -TERM "$pid"
ok "and a silent one does not keep weir from stopping" wait_until gone "$pid"
exec 3>&-
spawn "${piped[@]}" 2>/dev/null
exec 3<>pipe
python3 "$ROOT/tests/lib/packets.py" file 6 3 >&3
ok "after a restart, it may bring another capture" wait_until grep -qs /000004 piped.csv
crash "$pid"
exec 3>&-
{ "$WEIR" infer made.pcap && echo 'REGISTER QUERY q SELECT * FROM made;'; } >inferred.cql
run "$WEIR" run inferred.cql made.pcap
is "$status $(wc -l <<<"$out")" "0 6001" "weir infer declares a capture"

cat >header.cql <<'CQL'
REGISTER STREAM http (ts TIMESTAMP, server VARCHAR, x_id VARCHAR) WITH (time = ts);
REGISTER QUERY q SELECT server, x_id FROM http WHERE ts < TIMESTAMP '1970-01-01 00:00:01';
CQL
run "$WEIR" run header.cql 'pcap:made.pcap?messages=requests&headers=X-Id&filter=tcp port 80'
is "${out#*Z,}" "127.0.0.1:80,%FF" "any header may be a field"
sed 's/x_id/server_header/g' header.cql >server.cql
run "$WEIR" run server.cql 'pcap:made.pcap?messages=responses&headers=Server'
is "${out#*Z,}" "127.0.0.1:80,made" "even one with the name of another field"
run "$WEIR" run header.cql pcap:made.pcap
like "$status $err" '^[12] .*"x_id"' "a field that there is not is named"
run "$WEIR" run pairs.cql 'pcap:made.pcap?filter=port eighty-x'
like "$status $err" '^2 .*filter is not valid' "a wrong filter is a mistake"
head -c -5 made.pcap >cut.pcap
run "$WEIR" run pairs.cql pcap:cut.pcap
like "$status $err" '^1 .*past packet 5999.*truncated' "a cut capture fails"
head -c -5 made.pcap.gz >cut.pcap.gz
run "$WEIR" run pairs.cql cut.pcap.gz
like "$status $err" '^1 .*gzip data is cut short' "also if it is cut between packets"
run "$WEIR" run pairs.cql pcap:pairs.cql
like "$status $err" '^[12] .*as a packet capture' "and so does another kind of file"

if [ -z "${WEIR_ISOLATED:-}" ]; then
    note "this user cannot make network namespaces, so nothing is captured live"
    done_testing
fi

# talk NAME: three requests, for /NAME/0 and on.
talk() {
    python3 "$ROOT/tests/lib/packets.py" live 8080 "$1" 3 2>/dev/null
}
# is_captured NAME FILE
# shellcheck disable=SC2317 # wait_until calls it.
is_captured() {
    talk "$1"
    grep -qs ",/$1/2,501," "$2"
}

spawn "$WEIR" run pairs.cql "pcap://lo?filter=tcp port 8080" -o live.csv 2>/dev/null
ok "live traffic is paired while the capture goes on" wait_until is_captured run live.csv
kill -INT "$pid"
status=0
wait "$pid" || status=$?
like "$status" '^(0|130)$' "and it stops when told to"

run "$WEIR" run pairs.cql pcap://spare
like "$status $err" '^1 .*could not capture' "a run fails at once on an interface that there is not"
run setpriv --bounding-set -net_raw --inh-caps -net_raw "$WEIR" run pairs.cql pcap://lo
like "$status $err" '^1 .*needs the capability CAP_NET_RAW' "and without the right to capture"

cat >cluster.conf <<END
host a { address = "$ADDRESS"  workers = 2 }
group web { cql = "pairs.cql"  parallelism = 2  checkpoint = "100 ms"
  input http { from = {"pcap://lo?filter=tcp port 8080"} }
  output times { to = {"times.csv"} } }
group late { cql = "pairs.cql"
  input http { from = {"pcap://spare"} }
  output times { to = {"spare.csv"} } }
END
run "$WEIR" check cluster.conf
like "$status $err" '^0 .*"http" of group "web" is at-most-once' "check says that an interface may lose packets"
"$WEIR" up >/dev/null 2>&1
ok "a cluster captures too" wait_until is_captured first times.csv
talk once
wait_until grep -q /once/2 times.csv
kill -KILL "$(host_field a '.workers[0].pid')" "$(host_field a '.workers[1].pid')"
ok "and goes on when its workers have been killed" wait_until is_captured second times.csv
is "$(grep -o '/once/.' times.csv | xargs)" "/once/0 /once/1 /once/2" "with what it had captured there once"

ok "status names an interface that is missing" wait_until holds \
    '[.groups[].instances[].waiting_for // ""] | any(test("pcap://spare.*could not capture"))'
# Both ends of the pair are here, and what one sends, the other receives.
# shellcheck disable=SC2317 # wait_until calls it.
is_injected() {
    python3 "$ROOT/tests/lib/packets.py" inject other "$1" && grep -qs ",/$1,204," spare.csv
}
for time in first second; do
    ip link add spare up type veth peer name other
    ip link set other up
    ok "which is captured once it comes, for the $time time" wait_until is_injected $time
    ip link delete spare
done

done_with_cluster
