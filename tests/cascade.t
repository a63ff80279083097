#!/bin/bash
# Publishers, subscribers and links between groups, on a real cluster of two hosts with keys.
# shellcheck disable=SC2317 # wait_until calls the functions.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >edge.cql <<'END'
REGISTER STREAM raw (site VARCHAR, temp INT, ts TIMESTAMP FORMAT 'epoch_s')
  WITH (time = ts, lateness = '5 seconds');
REGISTER QUERY cold SELECT site, temp FROM raw WHERE temp < 50;
REGISTER QUERY warm SELECT site, temp FROM raw WHERE temp >= 50;
END
cat >minutes.cql <<'END'
REGISTER STREAM clean;
REGISTER QUERY minutes
  SELECT site, COUNT(*) AS n, SUM(temp) AS total FROM clean [RANGE 1 MINUTE SLIDE 1 MINUTE] GROUP BY site;
END
cat >hours.cql <<'END'
REGISTER STREAM counted (n BIGINT, total BIGINT);
REGISTER QUERY hours SELECT SUM(n) AS n, SUM(total) AS total FROM counted [RANGE 1 HOUR SLIDE 1 HOUR];
END
{
    head -n 2 edge.cql
    echo 'REGISTER QUERY clean SELECT site, temp FROM raw;'
    tail -n +2 minutes.cql
    tail -n +2 hours.cql | sed 's/counted/minutes/'
} >whole.cql
# Each instance gives one row: the tuples that it was dealt.
cat >shares.cql <<'END'
REGISTER STREAM dealt (site VARCHAR, bit INT, ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts);
REGISTER QUERY shares SELECT SUM(bit) AS bits FROM dealt [RANGE 1 HOUR SLIDE 1 HOUR];
END
printf '%s\n' site,bit,ts east,1,1 north,2,2 west,4,3 north,8,4 9th,16,5 east,32,6 >dealt.csv
cat >live.cql <<'END'
REGISTER STREAM loads (host VARCHAR, load DOUBLE, ts TIMESTAMP) WITH (time = ts);
REGISTER STREAM clicks (page VARCHAR);
REGISTER TABLE prices (item VARCHAR, price INT, ts TIMESTAMP FORMAT 'epoch_s', PRIMARY KEY (item))
  WITH (time = ts);
REGISTER QUERY samples SELECT COUNT(*) AS n FROM loads [ROWS 3];
REGISTER QUERY busy ISTREAM (SELECT COUNT(*) AS n FROM clicks [RANGE 200 MILLISECONDS]);
REGISTER QUERY changed CHANGES (SELECT item, price FROM prices);
END
cat >mirror.cql <<'END'
REGISTER TABLE copy (item VARCHAR, price INT, at TIMESTAMP FROM '_time', PRIMARY KEY (item)) WITH (time = at);
REGISTER QUERY worth SELECT SUM(price) AS worth FROM copy;
END
mkdir plugins
cp "$WEIR_BUILD/examples/alphabet.so" plugins/

dealer() {
    echo "group $1 { cql = \"shares.cql\"  parallelism = 3
      input dealt { from = {\"dealt.csv\"}  host = a  dispatch = \"$2\" }
      output shares { retain = \"1 MB\" } }"
}
cat >cluster.conf <<END
name = "cascade"
data_dir = "data"
plugin_dir = "plugins"
host a { address = "$ADDRESS"  port = 7400  workers = 2 }
host b { address = "$ADDRESS"  port = 7500  workers = 1  relay = true }
group edge { cql = "edge.cql" }
group minutes { cql = "minutes.cql"  parallelism = 3
  input clean { from = {"link:edge.cold", "link:edge.warm"} } }
group keyed { cql = "minutes.cql"  parallelism = 2
  input clean { from = {"link:edge.cold", "link:edge.warm"}  dispatch = "hash(site)" }
  output minutes { to = {"keyed.csv"}  host = b } }
group hours { cql = "hours.cql"  input counted { from = {"link:minutes.minutes"} } }
group live { cql = "live.cql"  output samples { retain = "1 hour" } }
group mirror { cql = "mirror.cql"  input copy { from = {"link:live.changed"} }
  output worth { retain = "1 hour" } }
$(dealer hashed 'hash(site)')
$(dealer turns round-robin)
$(dealer copies broadcast)
$(dealer ruled "rule(site, 'north' -> 1, 'east' -> 3, 'west' -> 3)")
$(dealer custom 'custom(./alphabet.so)')
END
"$WEIR" keygen >/dev/null
run "$WEIR" check cluster.conf
like "$err" 'shares.cql:2:.*dispatch changes the answer of "shares"' "check warns of a dispatch that splits a sum"
unlike "$err" 'minutes.cql' "and not of one by the key"
run "$WEIR" up
is "$status" 0 "the cluster comes up" || note "$err"

shares() { "$WEIR" sub "$1.shares" | tail -n +2 | cut -d, -f3 | sort -n | xargs; }
is "$(shares turns)" "9 18 36" "round-robin deals in turn"
is "$(shares copies)" "63 63 63" "broadcast gives each instance all"
is "$(shares hashed)" "26 37" "hash keeps a key together"
is "$(shares ruled)" "10 37" "a rule goes by value"
is "$(shares custom)" "4 10 33" "a custom dispatcher chooses"
has_rejected() { "$WEIR" rejects "$1" | grep -q "$2"; }
ok "a tuple that matches no rule is rejected" wait_until has_rejected ruled '9th,16'

# Three groups, with a store and a worker killed along the way.
awk 'BEGIN { for (i = 0; i < 60000; i++) printf "s%d,%d,%d\n", i % 37, i * 7 % 100, 1000 + i / 5 - i % 4 }' >all.csv
has_lines() { (($(wc -l <"$1") >= $2)); }
spawn "$WEIR" sub hours.hours --broker "$ADDRESS:7500" --keys keys >hours.csv
subscriber=$pid
wait_until has_lines hours.csv 1
mkfifo feed
spawn "$WEIR" pub edge.raw feed --end 2>pub.err
publisher=$pid
exec 3<>feed
head -n 25000 all.csv >&3
ok "results come while the publisher is still there" wait_until has_lines hours.csv 2
store_of() { pgrep --parent "$(keeper_of "$1")" --full 'internal store'; }
ok "both stores, and the worker that reads the publisher, are killed" \
    kill -KILL "$(store_of a)" "$(store_of b)" "$(group_field edge '.instances[0].pid')"
tail -n +25001 all.csv >&3
echo 's1,warm,13000' >&3
exec 3>&-
wait "$publisher"
is "$? $(tail -n 1 pub.err)" "3 weir: read 60001, rejected 1, written 60000" "the publisher carries on"
wait "$subscriber"
is "$?" 0 "so does the subscriber, through a relay, until the stream ends"
"$WEIR" run whole.cql all.csv -o minutes=one_minutes.csv -o hours=one_hours.csv 2>/dev/null
is "$(<hours.csv)" "$(<one_hours.csv)" "the cascade gives what one process does"
ok "so does a group that two queries feed" diff <("$WEIR" sub minutes.minutes | sort) <(sort one_minutes.csv)
"$WEIR" wait keyed --timeout 60
ok "and one that is dispatched by its key" diff <(sort keyed.csv) <(sort one_minutes.csv)
run "$WEIR" sub minutes.minutes --from 1970-01-01T03:00:00Z --count 2
like "$out" $'^_start,_end,site,n,total\n1970-01-01T03:00:00Z,[^\n]*\n[^\n]*$' "sub starts at a time, and stops at a count"
run "$WEIR" pub edge.raw all.csv
like "$status $err" '^1 .*has ended' "an ended stream takes no more"

# Time without data.
spawn "$WEIR" sub live.busy --count 2 >busy.csv
wait_until has_lines busy.csv 1
printf 'page\nhome\n' | "$WEIR" pub live.clicks 2>/dev/null
wait "$pid"
is "$(cut -d, -f2 busy.csv | xargs)" "n 1 0" "an arrival clock empties a window with no more data"
export WEIR_KEYS=keys
ok "the example input adapter publishes" "$WEIR_BUILD/examples/load_average" "$ADDRESS:7400" live.loads 4
echo 'late,1,2000-01-01 00:00:00' | "$WEIR" pub live.loads --end 2>/dev/null
ok "a later publisher starts at the stream's time" wait_until has_rejected live 'is late.*late,1,2000'
is "$("$WEIR_BUILD/examples/bars" "$ADDRESS:7400" live.samples | awk '{ print $3 }' | xargs)" "# ## ###" \
    "the example output adapter draws it"

printf '%s\n' _op,item,price,ts insert,a,1,1 insert,b,2,2 update,a,5,3 delete,b,,4 |
    "$WEIR" pub live.prices --end 2>/dev/null
is "$("$WEIR" sub mirror.worth | cut -d, -f2 | xargs)" "worth 1 3 7 5" "a table's changes are published, and mirrored"

run "$WEIR" sub edge.clod
like "$status $err" '^2 .*"clod".*cold' "an unknown query is a mistake, with a hint"
run "$WEIR" pub edge.cold all.csv
like "$status $err" '^2 .*only an input takes publishers' "so is publishing to a query"
run "$WEIR" pub live.clicks missing.csv
like "$status $err" '^2 .*missing.csv' "and a missing file"

done_with_cluster
