#!/bin/bash
# The runners notice a wrong answer, and only that. One that did not would pass everything.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >wrong.cases <<'END'
== given
REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_s', k VARCHAR) WITH (time = ts);
REGISTER QUERY q SELECT k FROM s;
<< s
ts,k
1,b
1,a
2,

== right, in another order within the instant
>> q
_time,k
1,a
1,b
2,

== not in the order that was asked for
>> q ordered
_time,k
1,a
1,b
2,

== instants out of order
>> q
_time,k
2,
1,a
1,b

== the empty string for NULL
>> q
_time,k
1,a
1,b
2,""

== a nanosecond off
>> q
_time,k
1,a
1,b
2.000000001,

== another status
!! 3

== a message that never comes
!! 0
unheard of

== nothing expected
END
run env CLUSTER_EVERY=0 "$ROOT/tests/run" "$SCRATCH/wrong.cases"
is "$(grep '^ok' <<<"$out")" "ok 1 - right, in another order within the instant" "one case is right"
is "$(grep -c '^not ok' <<<"$out")" 7 "each of the others fails"

mkdir docs
cat >docs/page.md <<'END'
[Nowhere](other.md)
```text a.txt
one two
```
```console
$ cat a.txt
one ...
$ cat a.txt
one
$ false
```
END
run env SCRATCH="$SCRATCH" ADDRESS=127.0.0.1 python3 "$ROOT/tests/lib/pages.py" docs/page.md
is "$(grep -oE '^(not )?ok' <<<"$out" | paste -sd,)" "not ok,ok,not ok,not ok" \
    "a link fails if it is dead, and an example by its output or by its status"

ok "the leak check survives the thread-local storage of a loaded library" \
    "$WEIR_BUILD/tests/tools/loiter" "$WEIR_BUILD/tests/plugins/thread_local.so"

done_testing
