#!/bin/bash
# A file for each instance, clients that come early or with wrong keys, and logs that outlive their host.
# shellcheck disable=SC2317 # wait_until calls the functions.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >edge.cql <<'END'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY kept SELECT site, n FROM r;
END
echo 'REGISTER STREAM r; REGISTER QUERY kept SELECT * FROM r;' >pass.cql
cat >sums.cql <<'END'
REGISTER STREAM r;
REGISTER QUERY sums SELECT site, SUM(n) AS total FROM r [RANGE 100 SLIDE 100] GROUP BY site;
END
{
    head -n 1 edge.cql
    tail -n 1 sums.cql
} >whole.cql
records 0 900 >all.csv
"$WEIR" run whole.cql all.csv -o whole.csv 2>/dev/null
"$WEIR" run edge.cql all.csv -o kept.csv 2>/dev/null

rows() { tail -q -n +2 "$@" | sort; }
run "$WEIR" run whole.cql all.csv -o 'one-{instance}.csv'
ok "one process is one instance" cmp one-1.csv whole.csv
run "$WEIR" run whole.cql all.csv -o 'part-{instance}.csv' --workers 2
is "$(echo part-*) $err" "part-1.csv part-2.csv weir: read 900, rejected 0, written 63" "each worker writes a file"
is "$(rows part-*)" "$(rows whole.csv)" "and together they have every row"
run "$WEIR" run whole.cql part-2.csv -o 'part-{instance}.csv' --workers 2
is "$status" 2 "none of which may be an input"

cat >cluster.conf <<END
multiplicity = 2
host a { address = "$ADDRESS"  port = 7400 }
host b { address = "$ADDRESS"  port = 7500 }
host c { address = "$ADDRESS"  port = 7600 }
group edge { cql = "edge.cql" }
group middle { cql = "pass.cql"  input r { from = {"link:edge.kept"} } }
group sums { cql = "sums.cql"  parallelism = 2  input r { from = {"link:middle.kept"} }
  output sums { retain = "1 hour" } }
group turns { cql = "pass.cql"  parallelism = 3
  input r { from = {"link:middle.kept"}  dispatch = "round-robin" }
  output kept { to = {"turn-{instance}.csv"}  host = a } }
group ruled { cql = "pass.cql"  parallelism = 3
  input r { from = {"link:middle.kept"}  dispatch = "rule(site, 's1' -> 3, else -> 1)" }
  output kept { to = {"rule-{instance}.csv"}  shared = true } }
END
"$WEIR" keygen >/dev/null
spawn "$WEIR" sub sums.sums >sums.csv 2>sub.err
subscriber=$pid
spawn "$WEIR" sub smus.sums 2>mistyped.err
mistyped=$pid
ok "an early subscriber says what it is waiting for" wait_until grep -q 'waiting for "sums.sums"' sub.err
"$WEIR" up >/dev/null
mkdir stranger
cp cluster.conf stranger
"$WEIR" keygen -c stranger/cluster.conf >/dev/null
run "$WEIR" sub sums.sums -c stranger/cluster.conf
like "$status $err" '^2 .*refuses these keys' "a subscriber with another cluster's keys is turned away"
run "$WEIR" pub edge.r all.csv --broker "$ADDRESS:7400"
like "$status $err" '^2 .*refuses these keys' "and so is a publisher with none"
run "$WEIR" status -c stranger/cluster.conf
like "$status $err" "^1 .*are not this cluster's" "a command does not wait for the wrong keys to work"
lost=$(group_field middle .logs_host)
ok "the middle group's logs are not on the host that has the files" test "$lost" != a
is "$("$WEIR" streams --json | jq -r '.[] | select(.group == "turns" and .kind == "input") | "\(.time) \(.dispatch)"')" \
    "sender round-robin" "a linked input is registered with its time mode and dispatch"

has_rows() { (($(wc -l <sums.csv) > $1)); }
records 0 300 | "$WEIR" pub edge.r 2>/dev/null
wait_until has_rows 14
kill -KILL "$(keeper_of "$lost")"
records 300 600 | "$WEIR" pub edge.r 2>/dev/null
ok "groups go on through the loss of that host" wait_until has_rows 35
"$WEIR" up --host "$lost" >/dev/null
ok "and its old copy is deleted" wait_until test ! -e "data/$lost/store/middle.kept"
ok "a group stops at once, though a worker that it had was killed" timeout 15 "$WEIR" stop turns
"$WEIR" start turns >/dev/null
records 600 900 | "$WEIR" pub edge.r --end 2>/dev/null
wait "$subscriber"
is "$? $(rows sums.csv)" "0 $(rows whole.csv)" "the subscriber has seen no gap and no repeat"

"$WEIR" wait turns && "$WEIR" wait ruled
like "$("$WEIR" streams)" 'turns.kept +log +out .*site VARCHAR, n INT' "a finished group's streams are still listed"
for instance in 1 2 3; do
    is "$(tail -n +2 "turn-$instance.csv")" "$(sed -n "$((instance + 1))~3p" kept.csv)" \
        "instance $instance has had every third tuple"
done
is "$(group_field turns '[.instances[] | select(.stage == "stage2") | .tuples_in, .tuples_out] | join(" ")')" \
    "300 300 300 300 300 300" "status counts a tuple once, though it goes to a file and a log"
is "$(rows rule-3.csv)" "$(grep ,s1, kept.csv)" "a rule's instance has its value's tuples"
is "$(<rule-2.csv)" "_time,site,n" "and one that gets none writes only a header"
wait "$mistyped"
like "$? $(<mistyped.err)" '^2 .*gave up on "smus.sums" after 5 seconds' "a group that the file lacks is a mistake"

done_with_cluster
