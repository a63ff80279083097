#!/bin/bash
# Debezium's changes, from a file to a table that a query follows.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >q.cql <<'CQL'
REGISTER TABLE accounts (id INT, balance INT, note VARCHAR, PRIMARY KEY (id)) WITH (format = debezium);
REGISTER QUERY total ISTREAM (SELECT SUM(balance) AS total, MAX(id) AS id, MAX(note) AS note FROM accounts);
CQL
# change TRANSACTION OP BEFORE AFTER
change() {
    echo "{\"op\":\"$2\",\"before\":$3,\"after\":$4,\"source\":{\"txId\":$1,\"ts_ms\":${1}000}}"
}
{
    change 1 r null '{"id":1,"balance":10,"note":"a"}'
    change 1 r null '{"id":2,"balance":10,"note":"long"}'
    change 2 u null '{"id":1,"balance":5,"note":"a"}'
    change 2 u null '{"id":2,"balance":15,"note":"__debezium_unavailable_value"}'
    change 3 u '{"id":2}' '{"id":3,"balance":15,"note":"__debezium_unavailable_value"}'
    change 4 d '{"id":3}' null
    echo null
} >changes.jsonl

run "$WEIR" run q.cql changes.jsonl
is "$status $(grep -v ',,,$' <<<"$out" | tail -n +2)" "0 1970-01-01T00:00:01Z,20,2,long
1970-01-01T00:00:03Z,20,3,long
1970-01-01T00:00:04Z,5,1,a" "each transaction is one instant, and a value that was left out is kept"

done_testing
