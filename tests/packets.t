#!/bin/bash
# The pcap: input. Live capture is tried only inside a network namespace of the test's own.
if [ -z "${WEIR_ISOLATED:-}" ]; then
    for way in "" --map-root-user; do
        if unshare ${way:+"$way"} --net ip link set lo up &>/dev/null; then
            WEIR_ISOLATED=1 exec unshare ${way:+"$way"} --net "$0"
        fi
    done
fi
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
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
{ "$WEIR" infer made.pcap && echo 'REGISTER QUERY q SELECT * FROM made;'; } >inferred.cql
run "$WEIR" run inferred.cql made.pcap
is "$status $(wc -l <<<"$out")" "0 6001" "weir infer declares a capture"

cat >header.cql <<'CQL'
REGISTER STREAM http (ts TIMESTAMP, server VARCHAR, x_id VARCHAR) WITH (time = ts);
REGISTER QUERY q SELECT server, x_id FROM http WHERE ts < TIMESTAMP '1970-01-01 00:00:01';
CQL
run "$WEIR" run header.cql 'pcap:made.pcap?messages=requests&headers=X-Id&filter=tcp port 80'
is "${out#*Z,}" "127.0.0.1:80,%FF" "any header may be a field"
run "$WEIR" run header.cql pcap:made.pcap
like "$status $err" '^[12] .*"x_id"' "a field that there is not is named"
run "$WEIR" run pairs.cql 'pcap:made.pcap?filter=port eighty-x'
like "$status $err" '^2 .*filter is not valid' "a wrong filter is a mistake"
head -c -5 made.pcap >cut.pcap
run "$WEIR" run pairs.cql pcap:cut.pcap
like "$status $err" '^1 .*past packet 5999.*truncated' "a cut capture fails"
run "$WEIR" run pairs.cql pcap:pairs.cql
like "$status $err" '^[12] .*as a packet capture' "and so does another kind of file"

if [ -n "${WEIR_ISOLATED:-}" ]; then
    port=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
    spawn "$WEIR" run pairs.cql "pcap://lo?filter=tcp port $port" -o live.csv 2>/dev/null
    # shellcheck disable=SC2317 # wait_until calls it.
    is_captured() {
        python3 "$ROOT/tests/lib/packets.py" live "$port" 3 2>/dev/null
        grep -qs ',/2,501,' live.csv
    }
    ok "live traffic is paired while the capture goes on" wait_until is_captured
    kill -INT "$pid"
    status=0
    wait "$pid" || status=$?
    like "$status" '^(0|130)$' "and it stops when told to"
fi

done_testing
