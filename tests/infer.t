#!/bin/bash
# weir infer: what it prints must read the file, and must not guess.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# infers FILE PATTERN NAME [OPTION]...: the statement, on one line, matches, and reads the file with no reject.
infers() {
    run "$WEIR" infer "$1" "${@:4}"
    local statement=$out
    printf '%s\nREGISTER QUERY q SELECT * FROM %s;\n' "$statement" \
        "$(awk '/^REGISTER/ { print $3 }' <<<"$statement")" >q.cql
    run "$WEIR" run q.cql "${1%%\?*}"
    like "$status $(tr -s ' \n' ' ' <<<"$statement")$err" "^0 .*$2" "$3"
}

printf 'Boiler room\n\nSite;Temp (°C);Day;Time;Zip;From;from\nn;1.020,5;1 May 2024;2:30 PM;01234;true;1\ns;-3;1 May 2024;2:29 PM;99999;;x\n' >may.csv
infers may.csv "may \( site VARCHAR, temp_c DOUBLE FROM 'Temp \(°C\)', day DATE FROM 'Day', time TIME, zip VARCHAR, .* field_from BOOLEAN FROM 'From', .*\"x\" on line 5 ts TIMESTAMP FROM \('Day', 'Time'\) \) WITH \(time = ts, lateness = '1 minute', delimiter = ';'\)" \
    "a spreadsheet's file, out of order"
printf 'a,1,123456789012345678901234\nb,2.0,1\n' | gzip >bare.gz
infers bare.gz "field_2 DOUBLE, field_3 DECIMAL\(38, 0\) .*header = 'false'" "no header, and compressed"
printf 'ts,a,b\n1714557600000,01/02/2024,01/02/2024 10:00\n1714557601000,02/02/2024,13/02/2024 10:00\n' >times.csv
infers times.csv "ts BIGINT, -- [^,]*, it may be TIMESTAMP FORMAT 'epoch_ms' a VARCHAR, -- the day or the month.* b TIMESTAMP FORMAT '%d/%m/%Y %H:%M' -- only this order" \
    "units and orders are never guessed"
printf ',name,name,caf\xe9\n0,a,b,1\n' >odd.csv
infers odd.csv "windows-1252 is only a guess.*field 1 is left out.*café BIGINT" "names that cannot be used, and another encoding"
printf 'k;n\na;1.200\nb;7\n' >marks.csv
infers marks.csv 'n DOUBLE -- "1.200" is read as a fraction' "a mark that could be either is pointed out"
printf 'n;m;price\n1.200;1.500;3,50\n7;2,5;4\n' >shared.csv
infers shared.csv "n DOUBLE, m DOUBLE, price DOUBLE .*decimal = ','" "unless another value settles it"
like "$out" ',1200,1500,3.5' "and then it groups thousands"
echo 'REGISTER STREAM s (n DOUBLE, price DOUBLE); REGISTER QUERY q SELECT n FROM s;' >q.cql
run "$WEIR" run q.cql shared.csv
like "$err" '"n" was read with a decimal point, and "price" with a comma' "a run that reads it both ways warns"
printf 'Date,Time\n3/1/2024,8:15 AM\n3/13/2024,2:05 PM\n' >joined.csv
infers joined.csv "ts TIMESTAMP FROM \('Date', 'Time'\) FORMAT '%m/%d/%Y %I:%M %p' \) WITH \(time = ts" \
    "a date that needs a FORMAT keeps its time of day"
like "$out" $'\n2024-03-13T14:05:00Z,' "which is then the tuple's"
run "$WEIR" infer - < <(head -n 2 joined.csv)
like "$out $err" "ts TIMESTAMP FROM \('Date', 'Time'\) FORMAT '%d/%m/%Y %I:%M %p'.*no time yet.*\"date\"" \
    "one that is in doubt gets a warning, and the column to add"
like "$err" '"3/1/2024".*again with --dates dmy or --dates mdy' "and the options that settle it"
head -n 2 joined.csv >doubtful.csv
infers doubtful.csv "WITH \(time = ts\)" "with one of those it needs no edit" --dates dmy
like "$out" $'\n2024-01-03T08:15:00Z,' "and has that order"
infers times.csv "FORMAT 'epoch_ms', a DATE FORMAT '%m/%d/%Y', b TIMESTAMP FORMAT '%d/%m/%Y %H:%M' -- only this order" \
    "an option never overrules the values" --dates mdy --epoch ms
printf 'd\n24/03/15\n' >short.csv
infers short.csv "first or last: make it DATE FORMAT '%d/%m/%y' or '%y/%m/%d'" "a year of two digits may come first"
infers short.csv "d DATE FORMAT '%y/%m/%d' -- the years are taken" "if an option says so" --dates ymd
printf 'd\n04-Mar-26\n' >named.csv
infers named.csv "d DATE FORMAT '%d-%b-%y'" "and may follow a month's name" --dates dmy
{ echo d; yes 03/04/2026 | head -n 200000; echo 03/13/2026; } | gzip >last.gz
infers last.gz "d DATE FORMAT '%m/%d/%Y'" "the last line of a long file settles the order"
printf 'a;b;c;d\n13/04/2026T10:00:00Z;13/04/2026, 11:00:00 AM;13.04.2026 12:00:00.5 +02:00;4/13/2026 1:00pm\n' >clocks.csv
infers clocks.csv "time = a" "such a date may have any time of day after it"
like "$out" 'T10:00:00Z,2026-04-13T11:00:00Z,2026-04-13T10:00:00.500Z,2026-04-13T13:00:00Z$' "which is read"
printf 'at,n\n2026-01-0%dT00:00:00Z,1\n' 1 2 >cat.csv
infers cat.csv "at TIMESTAMP, n BIGINT \) WITH \(time = at\)" "files that were joined have the types of one"
# shellcheck disable=SC2016 # It is money.
printf 'date,b,c,d\n45352,#DIV/0!,$5.00,x\n45353,3,$6.00,y\n' >dirty.csv
infers dirty.csv 'day numbers.* b VARCHAR, -- text, because of "#DIV/0!" on line 2 c VARCHAR, -- [^-]*plain numbers[^-]* d VARCHAR \)' \
    "numbers that stay text say why, even for the first line"
{ echo n; seq 100000; echo 1.5; } >late.csv
infers late.csv "n DOUBLE" "the whole file counts"

echo '[{"a.b":{"userId":1},"l":[1]},{},{"at":"2024-05-01T10:00:00Z","it'"'"'s":null}]' >nested
cp nested array.jsonl
infers array.jsonl "l VARCHAR" "an array that is named as lines"
infers nested "a_b_user_id BIGINT FROM '\"a.b\".userId', l VARCHAR, at TIMESTAMP, it_s VARCHAR" "JSON, by its content"
"$WEIR" run q.cql nested -o copy.msgpack 2>/dev/null
infers copy.msgpack "time TIMESTAMP FROM '_time', a_b_user_id BIGINT" "MessagePack"
echo '::1 - - [17/May/2015:10:05:03 +0000] "GET / HTTP/1.1" 200 7' >access.log
infers access.log "bytes BIGINT \) WITH \(time = time, format = 'combined'\)" "a web server's log"
sed -i 's/^/example.com:80 /' access.log
infers access.log "access \( vhost VARCHAR, client VARCHAR" "and one of several sites"
echo 'k=1' >app.log
infers 'app.log?pattern=(?<key>.)=(?<n>.)' "key VARCHAR, n BIGINT .*pattern = " "a pattern"
echo '{"op":"c","after":{"id":1},"source":{}}' >changes.jsonl
infers changes.jsonl "TABLE changes \( id BIGINT, PRIMARY KEY \(id\) \) WITH \(format = 'debezium'\)" "Debezium's changes"

run "$WEIR" infer - < <(printf 'a,b\n1,2\n3\n4,5\n')
like "$status $out $err" '^0 .*b BIGINT.*1 record will be rejected.*stdin:3' "a pipe, with a record that nothing can read"
run "$WEIR" infer - < <(seq -s, 5000)
like "$status $err" '^2 weir: stdin: it has 5000 columns, and the limit' "too many columns are refused"
: >empty.csv
run "$WEIR" infer empty.csv
like "$status $err" '^2 .*no record' "an empty file is a mistake"

echo 'REGISTER STREAM s (a INT, tmp INT); REGISTER QUERY q SELECT a FROM s;' >q.cql
echo '{"a":1,"temp":2}' >typo.jsonl
run "$WEIR" run q.cql typo.jsonl
like "$status $err" '^0 .*no record has the field "tmp".*try "temp"' "a JSON field that is never there gets a warning"

printf 'ts,site\n2026-01-01T00:00:00Z,ridge\n' >data.csv
"$WEIR" help | sed -n '/^To start from/,/^$/s/^  //p' >first-steps
run env PATH="${WEIR%/*}:$PATH" bash -e first-steps
like "$status $out" '^0 .*00:00:00Z,ridge' "the first steps in \"weir help\" work as they stand"

done_testing
