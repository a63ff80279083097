#!/bin/bash
# `weir check` on cluster files: each mistake is found, with its place, before anything runs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

run "$WEIR" check "$ROOT/cluster.example.conf"
like "$status $out" '^0 .*ok, 3 hosts, 2 groups' "the example is sound"

cat >q.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP, site VARCHAR) WITH (time = ts);
REGISTER QUERY sites SELECT site FROM r;
CQL
echo 'REGISTER STREAM s; REGISTER QUERY q SELECT site FROM s;' >linked.cql
echo 'REGISTER STREAM s (site INT); REGISTER QUERY q SELECT site FROM s;' >mistyped.cql
echo 'REGISTER STREAM r (site VARCHAR); REGISTER QUERY q SELECT site FROM r;' >arrival.cql
echo 'REGISTER TABLE t (k INT); REGISTER QUERY q SELECT k FROM t;' >table.cql
echo "REGISTER FUNCTION f (INT) RETURNS INT FROM '/usr/lib/f.so';" >outside.cql
echo 'ts,site' >r.csv
echo 'other,columns' >other.csv
seq 300000 >large.csv

# refused NAME PATTERN LINE...
refused() {
    printf '%s\n' "${@:3}" >c.conf
    run "$WEIR" check c.conf
    like "$status $err" "^2 .*$2" "$1"
}
one='host a {}'
two='host a {} host b { port = 7500 }'
first='group g { cql = "q.cql" }'

refused "an unknown key, on the right line after comments" 'c.conf:5:10: .*"wrkers".*try "workers"' \
    '# one' '// two' '/* three' '   four */' 'host a { wrkers = 2 }'
refused "a key that is set twice" "c.conf:2:.*'name' is set twice" 'name = "x"' 'name = "y"' "$one"
refused "a list that is set twice" "'coordinators' is set twice" "$two" 'coordinators = {a, b}' 'coordinators = {a}'
refused "an unclosed brace" 'c.conf:1:8: this brace is never closed' 'host a { workers = 2'
refused "an unclosed quote" 'c.conf:1:8: this quote is never closed' 'name = "x' "$one"
refused "an unclosed quote before others" 'c.conf:1:8: this quote is never closed' \
    'name = "x' 'data_dir = "d"' "$one"
refused "a value in two words" 'has spaces in "double quotes"' "$one" 'restart { interval = 1 s }'
refused "a colon for an equals sign" 'write workers = VALUE' 'host a { workers: 2 }'
# shellcheck disable=SC2016 # It is for the file.
refused "an unset variable" 'no variable WEIR_UNSET' 'name = "${WEIR_UNSET}"' "$one"
refused "a value out of range" 'c.conf:1:10: .*port' 'host a { port = 70000 }'
refused "a bad duration" 'c.conf:2:.*soon' "$one" 'restart { interval = "soon" }'
refused "no host" 'has no host' 'name = "x"'
refused "a host twice" "duplicate.*'a'" "$one" "$one"
refused "a name that could be a path" '"\.\./a" cannot be a name' 'host "../a" {}'
refused "a host name for an address" 'not the IP address' 'host a { address = "example.invalid" }'
refused "every address" 'not the IP address' 'host a { address = "0.0.0.0" }'
refused "overlapping ports" 'c.conf:2:6: the ports of host "b" overlap' "$one" 'host b { port = 7405 }'
refused "loopback beside another address" 'could not reach each other' "$one" 'host b { address = "192.0.2.1" }'
refused "a bad list of CPUs" 'not a list of CPUs' 'host a { cpus = "3-1" }'
refused "too few hosts for the multiplicity" 'needs 3 hosts' "$two" 'multiplicity = 2'
refused "an unknown coordinator" 'no host "z"' "$one" 'coordinators = {z}'
refused "a distant etcd without TLS" 'must be reached by https' "$one" 'coordinators = {"http://192.0.2.1:2379"}'
refused "a password in etcd's URL" 'URLs such as' "$one" 'coordinators = {"https://me:secret@192.0.2.1"}'
refused "a group with no CQL" 'has no CQL file' "$one" 'group g {}'
refused "a CQL file that is missing" 'c.conf:2:7: .*nowhere.cql' "$one" 'group g { cql = "nowhere.cql" }'
refused "an unknown delivery" 'at-most-once' "$one" 'group g { cql = "q.cql" delivery = "at-most-twice" }'
refused "a parameter that is never used" 'limt' "$one" 'group g { cql = "q.cql" params = {"limt=1"} }'
refused "an unknown stream" 'no stream or table "rr"' "$one" 'group g { cql = "q.cql" input rr {} }'
refused "an unknown query" 'try "sites"' "$one" 'group g { cql = "q.cql" output site {} }'
refused "a bad retain" 'retain cannot be "long"' "$one" 'group g { cql = "q.cql" output sites { retain = "long" } }'
refused "a bad dispatch" 'nothing' "$one" 'group g { cql = "q.cql" input r { dispatch = "hash(nothing)" } }'
refused "a file with no host" 'does not say which host' "$two" 'group g { cql = "q.cql" input r { from = {"r.csv"} } }'
refused "a missing file" 'could not read "none.csv"' "$one" 'group g { cql = "q.cql" input r { from = {"none.csv"} } }'
refused "a file with other columns" 'other.csv.*"ts"' "$one" 'group g { cql = "q.cql" input r { from = {"other.csv"} } }'
refused "standard input" 'no standard input.*weir pub' "$one" 'group g { cql = "q.cql" input r { from = {"-"} } }'
refused "an output that is an input" 'also the input "r"' "$one" \
    'group g { cql = "q.cql" input r { from = {"r.csv"} } output sites { to = {"./r.csv"} } }'
refused "one file from two hosts of this machine" 'also the output "sites"' "$two" \
    'group g { cql = "q.cql" output sites { to = {"o.csv"} host = {a, b} } }'
refused "arrival time on several hosts" 'both "a" and "b".*time column' "$two" \
    'group g { cql = "arrival.cql" input r { from = {"r.csv"} host = {a, b} } }'
refused "a table too large to send" 'larger than 1 MB.*shared = true' "$two" \
    'group g { cql = "table.cql" input t { from = {"large.csv"} } }'
refused "a library outside the folder" '/usr/lib/f.so.*(outside|folder)' "$one" 'group g { cql = "outside.cql" }'
refused "a link to an unknown group" 'no group "gg"' "$one" "$first" \
    'group h { cql = "linked.cql" input s { from = {"link:gg.sites"} } }'
refused "a link whose columns do not match" 'site.*INT' "$one" "$first" \
    'group h { cql = "mistyped.cql" input s { from = {"link:g.sites"} } }'
refused "a cycle" 'would read its own results' "$one" \
    'group h { cql = "linked.cql" input s { from = {"link:i.q"} } }' \
    'group i { cql = "linked.cql" input s { from = {"link:h.q"} } }'

# shellcheck disable=SC2016 # It is for the file.
printf '%s\n' 'name = "${WEIR_UNSET:-x}" # it'"'s"' {' "$two" \
    'group h { cql = "linked.cql" checkpoint = "1 s" input s { from = {"link:G.Sites"} } }' \
    'group g { cql = "q.cql" input r { from = {"r.csv"} host = {a, b} }' \
    '          output sites { to = {"{host}.csv"} host = {a, b} } }' >c.conf
run "$WEIR" check c.conf
like "$status $out" '^0 c.conf: ok' "a reader may come first, and files may lie on several hosts"

echo 'host a { address = "192.0.2.1" }' >cluster.conf
run "$WEIR" up
like "$status $err" '^2 .*needs keys.*weir keygen' "beyond loopback, nothing starts without keys"
run "$WEIR" keygen
is "$status $(stat -c %a keys keys/node.key keys/ca.key | xargs)" "0 700 600 600" "keys are private"
run "$WEIR" keygen
like "$status $err" '^2 .*exists already' "and are never overwritten"
run "$WEIR" up
like "$status $err" '^2 .*no host .* has an address of this machine' "a host starts only on its machine"

cat >bounded.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP, site VARCHAR) WITH (time = ts);
REGISTER QUERY sites SELECT _end, site FROM r [RANGE 1 HOUR SLIDE 1 HOUR];
CQL
printf '%s\n' "$one" 'group g { cql = "bounded.cql" }' \
    'group h { cql = "linked.cql"  input s { from = {"link:g.sites"} } }' >c.conf
ok "a linked stream takes a selected _end like any other column" "$WEIR" check c.conf

printf '\xef\xbb\xbf# saved on Windows\r\nname = plant\r\nhost a {\r\n  workers = 2\r\n}\r\n' >c.conf
ok "a byte-order mark and CRLF are fine" "$WEIR" check c.conf
printf '\xff\xfe#\0' >c.conf
run "$WEIR" check c.conf
like "$status $err" '^2 .*UTF-16' "another encoding is named"

done_testing
