#!/bin/bash
# SNMP traps against snmptrapd, and mail against aiosmtpd.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
. "$ROOT/tests/lib/hosts.sh"
. "$ROOT/tests/lib/peers.sh"
PATH=$PATH:/usr/sbin

cat >q.cql <<'END'
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY q SELECT site, n FROM s;
END
port=$(free_port)

# ---- Traps
echo 'authCommunity log hush' >trapd.conf
trapd() {
    rm -f traps
    SNMP_PERSISTENT_DIR=$SCRATCH/snmp spawn snmptrapd -f -C -c trapd.conf -m '' -On -n -Lf traps \
        -F '%P|%N|%q|%v\n' "udp:$ADDRESS:$port"
    wait_until grep -qs NET-SNMP traps
}
trapd
trapd=$pid
printf '1,north,-5\n2,%70000s,1\n3,south,\n' x >traps.csv
run "$WEIR" run q.cql traps.csv -o "snmp://$ADDRESS:$port?community=hush&oid=1.3.6.1.4.1.9.9&trap=4"
like "$status $err" '^3 .*too large for a trap' "a row that fits no datagram is rejected"
wait_until grep -q south traps
like "$(grep north traps)" 'v2c.*OID: .1.3.6.1.4.1.9.9.0.4.*9.9.1.1 = STRING: "1970-01-01T00:00:01Z".*9.9.1.2 = STRING: "north".*9.9.1.3 = INTEGER: -5' \
    "a v2c trap has a variable for each column"
like "$(grep south traps)" '9.9.1.3 = NULL' "and NULL is NULL"
echo 1,west,1 | WORD=hush "$WEIR" run q.cql -o "snmp://$ADDRESS:$port?community_env=WORD&version=1&trap=4" --workers 1 2>/dev/null
wait_until grep -q west traps
like "$(grep west traps)" 'SNMP v1.*\|.1.3.6.1.4.1.8072.9999.9999\|.4\|' "a v1 trap, from a worker, has its enterprise and number"

crash "$trapd"
records 0 50 >in.csv
spawn "$WEIR" run q.cql in.csv -o "snmp://$ADDRESS:$port?community=hush&inform=true" 2>inform.log
sender=$pid
wait_until grep -q 'trying again' inform.log
trapd
wait "$sender"
wait_until grep -q 00:00:49Z traps
is "$(grep -o '1970[^"]*' traps | sort -u | wc -l)" 50 "informs wait for a receiver that is down"

resumable=("$WEIR" run q.cql in.csv --state informed --checkpoint 50ms
    -o "snmp://$ADDRESS:$port?community=hush&inform=true&trap=77&rate=5&per=100ms")
spawn "${resumable[@]}" 2>/dev/null
wait_until grep -q '\.0\.77.*00:00:12Z' traps
crash "$pid"
"${resumable[@]}" 2>/dev/null
wait_until grep -q '\.0\.77.*00:00:49Z' traps
is "$(grep '\.0\.77' traps | grep -o '1970[^"]*' | sort -u | wc -l)" 50 "and a kill loses none"

# ---- Mail
# mail_server [CERTIFICATE]
mail_server() {
    spawn /usr/bin/python3 "$ROOT/tests/lib/mail_server.py" "$ADDRESS" "$port" "$@" >mail 2>mail.log
    server=$pid
}
smtp="smtp://$ADDRESS:$port?from=weir@example.com"
cat >mail.jsonl <<'END'
{"ts": 1, "site": "a\r\nBcc: other@example.com\r\n\r\n.\r\nQUIT", "n": 1}
{"ts": 2, "site": "Zürich =?x?= and a line that is long enough to need several words: äöüäöüäöüäöü", "n": 2}
{"ts": 3, "site": "busy", "n": 3}
END
spawn "$WEIR" run q.cql mail.jsonl -o "$smtp&to=a@example.com,b@example.com&subject={site}: {{{n}}}&body={site}\n." 2>late.log
sender=$pid
wait_until grep -q 'trying again' late.log
mail_server
wait "$sender"
is "$? $(jq -r '.subject[-3:]' mail | xargs)" "0 {1} {2} {3}" "mail waits for its server, and one that is put off repeats no other"
is "$(jq -c '[.to, (.headers | sort)]' mail | sort -u)" \
    '[["a@example.com","b@example.com"],["Auto-Submitted","Content-Transfer-Encoding","Content-Type","Date","From","MIME-Version","Message-ID","Subject","To"]]' \
    "a value adds no header or recipient"
is "$(jq .body mail)" "$(jq '.site + "\r\n.\r\n"' mail.jsonl)" "and reaches the body as it is"
is "$(jq -rs '.[1].subject' mail)" "$(jq -rs '.[1].site' mail.jsonl): {2}" "a subject may be any text"

printf '%s\n' 1,one,1 '2,"two@example.com,three",2' 3,nobody,3 4,four,4 >to.csv
run "$WEIR" run q.cql to.csv -o "$smtp&to={site}@example.com"
is "$status $(tail -n +4 mail | jq -r '.to[]' | xargs)" "3 one@example.com four@example.com" "a value may be one address"
like "$err" 'is not a mail address.*550 no such user' "and the rest are rejected with their reasons"

spawn "$WEIR" run q.cql in.csv -o "$smtp&to=limit@example.com&rate=3&per=1h" 2>/dev/null
wait_until has_lines mail 8
run "$WEIR" run q.cql to.csv -o "$smtp&to=a@example.com&tls=starttls"
like "$status $err" '^1 .*does not offer STARTTLS' "TLS that is asked for is never left out"
is "$(grep -c limit@ mail)" 3 "no more go than the rate allows"
crash "$pid"

resumable=("$WEIR" run q.cql in.csv -o "$smtp&to=again@example.com&subject={_time}&rate=5&per=100ms" --state kept --checkpoint 50ms)
spawn "${resumable[@]}" 2>/dev/null
wait_until has_lines mail 20
crash "$pid"
run "${resumable[@]}"
is "$status $(grep again@ mail | jq -r .subject | sort -u | wc -l)" "0 50" "a kill loses no mail"
crash "$server"

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
    -addext "subjectAltName=IP:$ADDRESS" -keyout key.pem -out ca.pem 2>/dev/null
cat key.pem ca.pem >server.pem
mail_server server.pem
secure="from=weir@example.com&to=a@example.com"
run "$WEIR" run q.cql to.csv -o "smtp://me:open%20sesame@$ADDRESS:$port?$secure"
like "$status $err" '^1 .*could not trust the server' "an unknown certificate is refused"
run "$WEIR" run q.cql to.csv -o "smtp://me:hunter2@$ADDRESS:$port?$secure&ca=ca.pem"
like "$status $err" '^1 .*535' "and so is a wrong password"
unlike "$err" hunter2 "which is not shown"
echo 'open sesame' >password
run "$WEIR" run q.cql to.csv -o "smtp://me@$ADDRESS:$port?$secure&ca=ca.pem&password_file=password"
is "$status $(wc -l <mail)" "0 4" "it logs in after STARTTLS"
run "$WEIR" run q.cql to.csv -o "smtp://me:open%20sesame@$ADDRESS:$port?$secure&ca=ca.pem" --workers 2 --state state
is "$status $(wc -l <mail)" "0 8" "from a worker too"
is "$(grep -rl sesame state)" "" "and the password is not stored"

done_testing
