#!/bin/bash
# Named publishers and subscribers, which resume, on a real cluster.
# shellcheck disable=SC2317 # wait_until calls the functions.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >g.cql <<'END'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER STREAM numbers (ts TIMESTAMP, n BIGINT) WITH (time = ts);
REGISTER QUERY copy SELECT site, n FROM r;
REGISTER QUERY unkept SELECT n FROM r;
REGISTER QUERY passed SELECT n FROM numbers;
END
cat >cluster.conf <<END
host a { address = "$ADDRESS" }
group g { cql = "g.cql"  output copy { retain = "all" }  output passed { retain = "all" } }
END
"$WEIR" up >/dev/null
has_lines() { (($(wc -l <"$1") >= $2)); }
kill_store() { kill -KILL "$(host_field a .store_pid)"; }

# Three records share each instant, and one cannot be read.
awk 'BEGIN { print "ts,site,n"; for (i = 0; i < 9000; i++) printf "%d,s%d,%s\n", i / 3, i % 7, i == 5 ? "five" : i }' >all.csv
"$WEIR" run g.cql -i r=all.csv -o copy=copy.csv -o unkept=unkept.csv 2>/dev/null

spawn "$WEIR" sub g.unkept --name late >late.1
wait_until has_lines late.1 1
kill "$pid" && wait "$pid"

head -n 1001 all.csv >grown.csv
run "$WEIR" pub g.r grown.csv --name p
is "$status $(tail -n 1 <<<"$err")" "3 weir: read 1000, rejected 1, written 999" "a named publisher publishes"
head -n 2001 all.csv >grown.csv
kill_store
run "$WEIR" pub g.r grown.csv --name p --rejects rejects.jsonl
like "$status $err" '^3 .*resuming after the 999 records.*written 1999$' "and resumes a file that has grown"
like "$(<rejects.jsonl)" five "with all of its rejects"
run "$WEIR" pub g.r <(sed 's/^7,s1/7,s2/' all.csv) --name p --end
like "$status $err" '^1 .*its first 1999 records differ.*written 0$' "a file that has changed is refused"
run "$WEIR" pub g.r <(head -n 500 all.csv) --name p --end
like "$status $err" '^1 .*published 1999 records before, and has now been given only 498' "so is one that has shrunk"

spawn "$WEIR" sub g.copy >watched.csv
mkfifo feed
exec 3<>feed
spawn "$WEIR" pub g.r feed --name p 2>first.err
first=$pid
head -n 3001 all.csv >&3
wait_until has_lines watched.csv 2990
head -n 6001 all.csv | "$WEIR" pub g.r --name p 2>/dev/null
wait "$first"
like "$? $(<first.err)" '^1 .*another process has taken over as publisher "p"' "a second process shuts out the first"
exec 3>&-
run "$WEIR" pub g.r all.csv --name p --end
kill_store
run "$WEIR" pub g.r all.csv --name p --end
like "$status $err" '^3 .*written 8999$' "one that has ended the stream can be run again"
run "$WEIR" pub g.r all.csv --name other
like "$status $err" '^1 .*has ended' "but no other can"
is "$("$WEIR" sub g.copy)" "$(<copy.csv)" "each record was published once"

head -n 1 copy.csv >pieces.csv
for count in 1 1 2 3000 1 99999 5; do
    "$WEIR" sub g.copy --name s --count $count | tail -n +2 >>pieces.csv
    if ((count == 2)); then kill_store; fi
done
ok "a named subscriber resumes inside an instant, and after the end" cmp pieces.csv copy.csv
is "$("$WEIR" sub g.unkept --name late --from now)" "$(<unkept.csv)" "a name makes a query keep its log"
is "$("$WEIR" sub g.copy --name t --from 1970-01-01T00:49:59Z --count 1 | tail -n 1)" \
    "$(tail -n 3 copy.csv | head -n 1)" "a new name starts where it is told to"
run "$WEIR" sub g.copy --name s --forget
is "$status $("$WEIR" sub g.copy --name s --count 1)" "0 $(head -n 2 copy.csv)" "a name can be forgotten"
run "$WEIR" sub g.copy --name u --forget
like "$status $err" '^1 .*no subscriber named "u".*it has "s", "t"' "unless it is unknown"
run "$WEIR" sub g.copy --name a/b
like "$status $err" '^2 .*--name: .*slash' "a bad name is a mistake"

spawn "$WEIR" sub g.passed --name twice >first.csv 2>first.err
first=$pid
wait_until has_lines first.csv 1
spawn "$WEIR" sub g.passed --name twice >/dev/null
wait "$first"
like "$? $(<first.err)" '^1 .*taken over as subscriber "twice"' "a second subscriber shuts out the first"

run "$WEIR_BUILD/tests/tools/resume" "$ADDRESS:7400" g.numbers g.passed
like "$out$err" '^to repeat: 200
the first: another process has taken over.*
other tuples: .*its first 300 records differ.*
an early commit: .*given only 150
sequence: 30000
a later sequence: .*has only 30000 from it
received once: 30000
forgetting: ok$' "libweir does the same"

done_with_cluster
