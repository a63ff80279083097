#!/bin/bash
# The commands run, check, explain and help: arguments, mistakes, rejects and exit statuses.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >q.cql <<'EOF'
REGISTER STREAM readings (v INT, ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts);
REGISTER QUERY everything SELECT v FROM readings;
REGISTER QUERY large SELECT v FROM readings WHERE v >= ${least:-2};
EOF
cat >two.cql <<'EOF'
REGISTER STREAM a (v INT);
REGISTER STREAM b (v INT);
REGISTER QUERY joined SELECT v FROM a UNION ALL SELECT v FROM b;
EOF
printf 'v,ts\n1,1\n2,2\n3,3\n' >in.csv

# The second column of some CSV, on one line.
values() {
    cut -d, -f2 "$@" | paste -sd' '
}

run "$WEIR" run q.cql in.csv
is "$status" 0 "a clean run exits 0"
is "$out" $'_time,v\n1970-01-01T00:00:02Z,2\n1970-01-01T00:00:03Z,3' "the last query is written"
is "$err" "weir: read 3, rejected 0, written 2" "the summary is all that it says"

is "$("$WEIR" run q.cql <in.csv 2>/dev/null | values)" "v 2 3" "standard input may be a file"
is "$("$WEIR" run q.cql - < <(cat in.csv) 2>/dev/null | values)" "v 2 3" "or a pipe"
is "$("$WEIR" run q.cql -i READINGS=file:in.csv -p least=3 2>/dev/null | values)" "v 3" \
    "-i takes a name in any case, and -p sets a parameter"
echo least=1 >site.params
is "$("$WEIR" run q.cql in.csv --params site.params 2>/dev/null | values)" "v 1 2 3" "--params"
is "$("$WEIR" run q.cql in.csv -p least=3 --params site.params 2>/dev/null | values)" "v 3" \
    "-p wins over --params"

run "$WEIR" run q.cql in.csv -o everything=all.csv -o 'large=-?format=tsv'
is "$(values all.csv)" "v 1 2 3" "-o writes a file"
like "$out" $'Z\t2' "and takes options"
like "$err" 'written 5$' "the summary adds up the outputs"

mkdir parts
for n in $(seq 100 399); do printf 'v,ts\n%d,%d\n%d,1000\n' "$n" $((500 - n)) "$n" >"parts/$n.csv"; done
is "$(ulimit -Sn 64 && "$WEIR" run q.cql 'parts/*.csv' 2>/dev/null | values)" \
    "v $(seq -s' ' 399 -1 100) $(seq -s' ' 100 399)" \
    "a glob's files are merged by time, and then in the order of their names"
cp in.csv 'odd?format=x.csv'
is "$("$WEIR" run q.cql 'odd*' -i readings=in.csv 2>/dev/null | values)" "v 2 2 3 3" \
    "a glob may match any name, and -i adds partitions"

# mistake NAME PATTERN ARGUMENT...: it exits 2, says why, and touches no output.
mistake() {
    echo precious >kept.csv
    run "$WEIR" run -o kept.csv -o fresh.csv "${@:3}" </dev/null
    like "$status $(cat kept.csv; ls fresh.csv 2>/dev/null) $err" "^2 precious [^f].*$2" "$1"
}
printf 'value,ts\n1,1\n' >other.csv
ln in.csv hard.csv
ln -s fresh.csv soft.csv
mistake "a missing CQL file" 'none\.cql' none.cql
mistake "the data before the CQL" 'CQL file comes first' in.csv q.cql
mistake "a missing input" '"none\.csv".*no such file' q.cql none.csv
mistake "a glob that matches nothing" 'no file matches' q.cql 'none*.csv'
mistake "a folder as input" 'directory.*parts/\*' q.cql parts
mistake "an unknown stream" '"reading".*try "readings"' q.cql -i reading=in.csv
mistake "an unknown query" '"larg".*try "large"' q.cql in.csv -o larg=x.csv
mistake "a query with nowhere to go" 'large=large\.csv' q.cql in.csv -o large
mistake "an unknown option" 'try "--rejects"' q.cql --reject x
mistake "an unused parameter" 'leest' q.cql in.csv -p leest=1
mistake "a header that lacks a column" 'other\.csv.*"v"' q.cql in.csv other.csv
mistake "an input that could be either stream" '-i a=in\.csv' two.cql in.csv
mistake "a stream with no input" '"b" has no input' two.cql -i a=in.csv
mistake "standard input twice" 'standard input cannot be' two.cql -i a=- -i b=-
mistake "an output that is an input" 'also the input' q.cql in.csv -o large=./in.csv
mistake "the same, by a hard link" 'also the input' q.cql in.csv -o large=hard.csv
mistake "an output that is the CQL" 'also the CQL' q.cql in.csv -o large=q.cql
mistake "two outputs in one new file" 'also the output' q.cql in.csv -o everything=soft.csv
mistake "two outputs on standard output" 'also the output' q.cql in.csv -o large=- -o everything=-
mistake "rejects in an output" 'rejects file' q.cql in.csv --rejects kept.csv
mistake "an output in a missing folder" 'could not write "no/x' q.cql in.csv -o large=no/x.csv
mistake "an unknown URI option" 'try "delimiter"' q.cql 'in.csv?delimeter=;'
mistake "a URI option with no value" '"spreadsheet" has no value' q.cql in.csv -o 'x.csv?spreadsheet'
mistake "a password that is cut at a ?" 'port of a "smtp:" URI is not' q.cql in.csv -o 'large=smtp://u:se?cr=et@127.0.0.1'
mistake "no such adapter" 'there is no "amqp:" input' q.cql amqp://brokers/topic
mistake "follow" 'compressed file cannot be followed' q.cql 'file:in.csv.gz?follow=true'
mistake "rotate" 'needs a duration or a size' q.cql in.csv -o 'large=x.csv?rotate=10'
mistake "--trace with --state" '--trace cannot' q.cql in.csv --trace --state folder
mistake "--trace on a cluster" '--trace cannot' q.cql in.csv --trace --workers 2
mistake "no workers" 'the least is 1' q.cql in.csv --workers 0
# shellcheck disable=SC2094 # That is the mistake.
"$WEIR" run q.cql in.csv >>in.csv 2>/dev/null
is "$? $(wc -l <in.csv)" "2 4" "standard output that is an input"
run "$WEIR" run q.cql in.csv -o 'postgresql://user:secret@localhost/db?tabel=t'
like "$status $err" '^2 .*no option "tabel"' "a URI is refused before anything connects"
unlike "$err" secret "a refused URI's password is not shown"

{
    printf 'v,ts\n5,10\n"say ""hi""",11\n\377\033[2J,12\n6,3\n'
    seq -f 'bad%g,13' 5
    echo 7,14
} >dirty.csv
run "$WEIR" run q.cql dirty.csv --rejects $'a\033[2J'
like "$err" 'all are in a\\x1b\[2J' "a name in a note is made harmless"
run "$WEIR" run q.cql dirty.csv --rejects rejects.jsonl
is "$status $(values <<<"$out")" "3 v 5 7" "rejects give exit 3, and the rest goes on"
is "$(grep -c '^dirty\.csv:[0-9]*: rejected' <<<"$err")" 5 "the first few are shown"
unlike "$err" $'\033' "with nothing that a terminal would obey"
like "$err" 'read 10, rejected 8, written 2$' "the summary is the last line"
is "$(python3 -c '
import json
rows = [json.loads(line) for line in open("rejects.jsonl", encoding="utf-8")]
assert all(row["source"] == "dirty.csv" and row["reason"] for row in rows)
print([row["position"] for row in rows], rows[0]["text"], rows[1]["hex"][:4], rows[2]["text"])')" \
    '[3, 4, 5, 6, 7, 8, 9, 10] "say ""hi""",11 ff1b 6,3' "all are in the file, as JSON and in order"

cat >fault.cql <<'EOF'
REGISTER STREAM s (v INT, ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts);
REGISTER QUERY risky SELECT 1 / (v - v) AS x FROM s;
EOF
run "$WEIR" run fault.cql in.csv --batch-rows 1
is "$status $(grep -c 'fault\.cql:2:31: warning: query "risky"' <<<"$err")" "0 1" \
    "a fault is logged once for its place"
like "$err" '3 values became NULL' "and totalled"

"$WEIR" run q.cql dirty.csv -o quiet.csv <&- 2>&-
is "$(values quiet.csv)" "v 5 7" "with standard error closed, no message lands in an output"
run "$WEIR" run q.cql in.csv -o /dev/full
like "$status $err" '^1 .*"/dev/full": no space left' "a full disk is exit 1, with the cause"
run "$WEIR" run q.cql dirty.csv --rejects /dev/full
like "$status $err" '^1 .*"/dev/full": no space left' "for the rejects too"
run "$WEIR" run q.cql < <(cat other.csv)
like "$status $err" '^1 .*stdin.*"v"' "a pipe that lacks a column fails when it is read"

cat >grows.cql <<'EOF'
REGISTER STREAM s (v INT);
REGISTER QUERY counts SELECT v, COUNT(*) AS n FROM s GROUP BY v;
EOF
run "$WEIR" check q.cql
is "$status $out" "0 q.cql: ok, 1 stream, 2 queries" "check accepts a sound file"
run "$WEIR" check grows.cql
like "$status $err" '^0 grows\.cql:2:.*warning' "check warns of growing state"
run "$WEIR" run grows.cql in.csv
unlike "$err" warning "run does not"
run "$WEIR" run grows.cql --memory 64kB -o /dev/null < <(echo v && seq 100000)
like "$status $err" '^1 .*"counts".*--memory' "passing the budget names the query"
sed 's/SELECT v FROM/SELECT w FROM/' q.cql >wrong.cql
run "$WEIR" check wrong.cql
like "$status $err" '^2 wrong\.cql:2:34: .*\^' "check places a mistake"

run "$WEIR" explain grows.cql --workers 3
like "$status $out" '^0 .*stage.*link' "explain shows stages and links"
run "$WEIR" explain grows.cql --dot
like "$out" '^digraph' "and draws them"

# by_arrival COLUMNS [OPTIONS]: what is said of a time window over a stream of those columns.
by_arrival() {
    echo "REGISTER STREAM s ($1) ${2-}; REGISTER QUERY q SELECT COUNT(*) FROM s [RANGE 1 DAY];" >a.cql
    "$WEIR" check a.cql 2>&1
}
like "$(by_arrival 'day VARCHAR, sold DATE')" 'not by their column "sold".*hint: add WITH' \
    "a window that passes over a DATE gets a warning"
like "$(by_arrival 'order_date VARCHAR')" 'their column "order_date".*make the column a TIMESTAMP' \
    "and one that passes over dates that were left as text"
like "$(by_arrival 'ts BIGINT')" 'their column "ts"' "or as numbers"
is "$(by_arrival 'response_time BIGINT, update VARCHAR' | grep -c warning)" 0 "but not a duration"
is "$(by_arrival 'sold DATE' 'WITH (time = arrival)' | grep -c warning)" 0 "nor if arrival is asked for"

run "$WEIR" --version
like "$out" '^weir [0-9]+\.[0-9]+\.[0-9]+$' "--version"
run "$WEIR" help
like "$status $out" '^0 .*run.*check.*explain' "help lists the commands"
is "$("$WEIR" run --help)" "$("$WEIR" help run)" "--help describes a command"
run "$WEIR" rnu q.cql
like "$status $err" '^2 .*try "run"' "an unknown command gets a guess"
run "$WEIR" restart totals
like "$status $err" '^2 .*"stop" and "start"' "restart is not taken for start"
run "$WEIR" up mine.conf
like "$status $err" '^2 .*with -c mine.conf' "a cluster file needs its option"
run "$WEIR" run q.cql --follow
like "$status $err" '^2 .*follow=true' "--follow leads to the input's option"
run "$WEIR" sub totals
like "$status $err" '^2 .*not of the form GROUP.NAME' "a group alone is no stream"
run "$WEIR"
is "$status" 2 "no command is a mistake"

# An instant of thousands of rows, whose first column varies in several bytes and has ties.
cat >many.cql <<'EOF'
REGISTER STREAM s (a BIGINT, b INT, ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts);
REGISTER QUERY pairs SELECT a, b FROM s [RANGE 1 MINUTE SLIDE 1 MINUTE] GROUP BY a, b;
EOF
seq 3000 | awk '{ print ($1 * 7919 % 701 - 350) * 65539 "," $1 * 31 % 3001 }' >pairs.txt
sed -e 's/$/,1/' -e '1i a,b,ts' pairs.txt >many.csv
is "$("$WEIR" run many.cql many.csv 2>/dev/null | cut -d, -f3,4 | tail -n +2)" \
    "$(sort -t, -k1,1n -k2,2n pairs.txt)" "the rows of a large instant are sorted"

done_testing
