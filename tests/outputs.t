#!/bin/bash
# Outputs of a cluster whose destination is dead, blocked or fussy, and one whose writer is paused.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
trap 'kill_hosts; pg_clean_up; tap_clean_up' EXIT

pg_start db
pg_sql db 'CREATE TABLE fussy (site text, n integer CHECK (n < 9))'
cat >copy.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY copy SELECT site, n FROM r;
REGISTER QUERY sums SELECT site, SUM(n) AS total FROM r [UNBOUNDED] GROUP BY site;
CQL
records 0 100 >few.csv
awk 'BEGIN { print "ts,site,n"; for (i = 0; i < 150000; i++) printf "%d,%0100d,1\n", i / 3, i }' >many.csv
mkfifo pipe unread
exec 3<>pipe
cat >cluster.conf <<CONF
name = "outputs"
data_dir = "data"
host_timeout = "3 s"
host a { address = "$ADDRESS"  port = 7400  workers = 2 }
group live {
  cql = "copy.cql"
  parallelism = 2
  output copy { to = {"$(pg_uri db)"} }
  output sums { to = {"$(pg_uri db)"} }
}
group filed { cql = "copy.cql"  output copy { to = {"copy.csv"} } }
group fussy {
  cql = "copy.cql"
  input r { from = {"few.csv"} }
  output copy { to = {"$(pg_uri db)?table=fussy"} }
}
group early { cql = "copy.cql"  input r { from = {"few.csv"} }  output copy { to = {"unread"} } }
group hasty {
  cql = "copy.cql"
  delivery = "at-most-once"
  input r { from = {"many.csv"} }
  output copy { to = {"pipe"} }
}
CONF
"$WEIR" up >/dev/null 3>&-

# publish GROUP FROM TO
publish() {
    records "$2" "$3" | "$WEIR" pub "$1.r" 2>/dev/null
}
has_lines() {
    [ "$(wc -l <"$1")" -ge "$2" ]
}
# says GROUP PATTERN
says() {
    group_field "$1" '.instances[].waiting_for' | grep -Eq "$2"
}
# total GROUP FIELD
total() {
    group_field "$1" "[.instances[].$2] | add"
}
has_read_all() {
    [ "$(group_field hasty '.inputs[0].read')" = 150000 ]
}

run "$WEIR" wait fussy
is "$status $(total fussy refused) $(pg_sql db 'SELECT count(*) FROM fussy')" "3 10 90" \
    "rows that a database refuses are counted"
like "$("$WEIR" rejects fussy)" 'violates check constraint' "and listed"

ok "a pipe with no reader holds up only its own group" wait_until says early 'the reader of .*unread'
is "$(wc -l <unread)" 101 "and its first reader gets everything"

ok "under at-most-once, a blocked output holds nothing up" wait_until has_read_all
spawn cat pipe >piped.csv 3>&-
"$WEIR" wait hasty
exec 3>&-
wait "$pid"
dropped=$(total hasty dropped)
ok "it drops rows" test "$dropped" -gt 0
is "$(($(wc -l <piped.csv) - 1 + dropped))" 150000 "and counts each"
is "$(tail -n +2 piped.csv | cut -d, -f1 | uniq -c | awk '{ print $1 }' | sort -u) $(tail -n 1 piped.csv | tail -c 9)" \
    "3 149999,1" "they are whole instants, and not the newest"

pg_kill db
publish live 0 1001
publish filed 0 1001
ok "status says that a database is down" wait_until says live 'postgresql://.*refused'
ok "which holds up no other group" wait_until has_lines copy.csv 1001
pg_start db
ok "and loses nothing" wait_until pg_gives db 'SELECT count(*), sum(n) FROM copy' '1000|4500'

run "$WEIR" scale live 3
publish live 1001 2001
ok "a mirror goes on through a change of plan" \
    wait_until pg_gives db 'SELECT sum(total), (SELECT count(*) FROM copy) FROM sums' '9000|2000'

# The writer is paused inside a transaction, so it keeps its locks as well as that on the file.
spawn pg_sql db 'BEGIN; LOCK copy; SELECT pg_sleep(600)' 2>/dev/null
wait_until pg_gives db "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" 1
publish live 2001 3001
ok "status says that a database is slow" wait_until says live 'postgresql://.*slow'
paused=$(group_field live '.instances[] | select(.waiting_for // "" | test("slow")) | .pid')
kill -STOP "$paused"
pg_sql db "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" >/dev/null
ok "a writer that is paused is replaced" wait_until pg_gives db 'SELECT count(*) FROM copy' 3000
kill -CONT "$paused" 2>/dev/null
publish live 3001 4001
ok "and does no harm when it wakes" \
    wait_until pg_gives db 'SELECT sum(total), (SELECT count(*) FROM copy) FROM sums' '18000|4000'

sed -i "s|output sums { to = {|&\"$(pg_uri db)?table=again\", |" cluster.conf
"$WEIR" deploy >/dev/null
publish live 4001 4004
ok "a mirror that is added starts with the whole relation" \
    wait_until pg_gives db 'SELECT sum(total), count(*) FROM again JOIN sums USING (site, total)' '18003|7'

pg_sql db 'ALTER TABLE sums ADD CONSTRAINT small CHECK (site <> '\''s0'\'') NOT VALID'
publish live 4004 4101
wait_until pg_gives db 'SELECT count(*) FROM copy' 4100
like "$("$WEIR" exceptions)" $'\n1 .*sums +update +s0 .*"small"' "a cluster's exceptions are listed"
pg_sql db 'ALTER TABLE sums DROP CONSTRAINT small'
run "$WEIR" exceptions retry 1
publish live 4101 4201
ok "once one is resolved, its key is applied again" \
    wait_until pg_gives db 'SELECT sum(total), (SELECT count(*) FROM weir_exceptions) FROM sums' '18900|0'

done_with_cluster
