#!/bin/bash
# `weir run` on a terminal, and the query debugger.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >q.cql <<'EOF'
REGISTER STREAM s (site VARCHAR, v INT, ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts);
REGISTER QUERY total ISTREAM (SELECT SUM(v) AS total FROM s [ROWS 2]);
EOF
printf 'site,v,ts\na,1,1\nb,20,2\nc,300,3\n' >in.csv
mkfifo keys feed
exec 3<>keys

# Starts a shell command on a terminal, which is typed at through descriptor 3.
on_terminal() {
    : >screen
    TERM=xterm SHELL=/bin/bash spawn script -qefc "$1" /dev/null <keys >screen
}

shown() {
    grep -qE -- "$1" screen
}

# shellcheck disable=SC2016 # The terminal's shell expands them.
{
    on_terminal '"$WEIR" run q.cql in.csv'
    wait "$pid"
    ok "output is aligned" shown '00:00:02Z +21'

    on_terminal '"$WEIR" run q.cql feed -o out.csv'
    exec 4>feed
    cat in.csv >&4
    ok "progress is shown, with what the run waits for" \
        wait_until shown 'read 3, rejected 0, written 2; waiting for feed'
    printf '\003' >&3
    wait "$pid"
    exec 4>&-
    ok "Ctrl-C erases it and gives the summary" shown $'\033\\[Kweir: interrupted: read 3'

    on_terminal '"$WEIR" run q.cql feed | cat'
    exec 4>feed
    cat in.csv >&4
    ok "before a pipe, the wait is a plain line" wait_until shown '^weir: waiting for feed.*no idle'
    exec 4>&-
    wait "$pid"

    on_terminal '"$WEIR" run q.cql -o out.csv'
    ok "it says when it reads the keyboard" wait_until shown 'Ctrl-D'
    printf 'site,v,ts\na,5,1\n\004' >&3
    wait "$pid"
    ok "and takes records from there" grep -q ',5$' out.csv

    on_terminal '"$WEIR" run q.cql --step -o out.csv <in.csv'
    wait_until shown 'Enter: next'
    is "$(grep -c 'instant 1970' screen)" 1 "--step waits after the first instant"
    echo >&3
    wait_until shown 'instant .*:02Z'
    echo q >&3
    wait "$pid"
    is "$? $(grep -c 'instant 1970' screen)" "0 2" "Enter goes on, and q quits"
}

run "$WEIR" run q.cql in.csv --trace
is "$out" "$("$WEIR" run q.cql in.csv 2>/dev/null)" "--trace changes no result"
is "$(sed -n '/00:00:03Z$/,$p' <<<"$err" | sed 's/ ts=[^ ]*//')" 'instant 1970-01-01T00:00:03Z
  input s
    site="c" v=300
  window s [ROWS 2]
    - site="a" v=1
    + site="c" v=300
    holds 2 rows
      site="b" v=20
      site="c" v=300
  query total
    total=320
weir: read 3, rejected 0, written 3' "it shows tuples, windows and results"

sed -i 's/ROWS 2/RANGE 1 HOUR/' q.cql
run "$WEIR" run q.cql in.csv --trace
is "$(grep -c '^instant' <<<"$err")" 3 "it ends with the input"
run "$WEIR" run q.cql --trace < <(echo site,v,ts && seq -f 'a,%g,1' 70)
like "$err" 'and 20 more.*holds 70 rows.*and 62 more' "long lists are abridged"

run setsid -w "$WEIR" run q.cql in.csv --step <<<$'\nq'
is "$(grep -c '^instant' <<<"$err")" 2 "with no terminal, --step takes its keys from standard input"
run setsid -w "$WEIR" run q.cql --step <in.csv
like "$err" 'no terminal.*:03Z' "or, if that is an input, does not wait"

done_testing
