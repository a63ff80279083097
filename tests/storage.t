#!/bin/bash
# The stores of three hosts: lost disks, damaged files, a full disk, a full store, and draining.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

cat >g.cql <<'END'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, n INT) WITH (time = ts);
REGISTER QUERY copy SELECT site, n FROM r;
END
cat >cluster.conf <<END
multiplicity = 2
store_size = "1 MB"
host a { address = "$ADDRESS"  port = 7400 }
host b { address = "$ADDRESS"  port = 7500 }
host c { address = "$ADDRESS"  port = 7600 }
group g { cql = "g.cql"  output copy { retain = "all" } }
END
"$WEIR" up >/dev/null

# publish FROM TO [OPTION]
publish() {
    records "$1" "$2" | "$WEIR" pub g.r "${@:3}" 2>publisher.log
}
# holder INDEX
holder() {
    group_field g ".holders[$1]"
}
# has_two_holders_but HOST
has_two_holders_but() {
    holds ".groups[0].holders | length == 2 and all(. != \"$1\")"
}
copies_agree() {
    diff -r "data/$(holder 0)/store/g.copy" "data/$(holder 1)/store/g.copy" &>/dev/null
}
# says PATTERN
says() {
    "$WEIR" status "${@:2}" | grep -Eq "$1"
}

publish 0 500
lost=$(holder 0)
kill -KILL "$(keeper_of "$lost")"
rm -rf "data/$lost"
ok "publishing goes on when the first holder is lost with its disk" publish 500 1000
ok "and a third host is filled" wait_until has_two_holders_but "$lost"
"$WEIR" up --host "$lost" >/dev/null

drained=$(holder 0)
run "$WEIR" drain "$drained"
ok "drain returns when the copies have moved" has_two_holders_but "$drained"
ok "and the old ones are deleted" wait_until test ! -e "data/$drained/store/g.copy"
"$WEIR" drain "$drained" --cancel >/dev/null

follower=$(host_field "$(holder 1)" .store_pid)
prlimit --pid "$follower" --fsize=1:
spawn publish 1000 1500
ok "status says that a follower's disk is full" wait_until says 'log g.r on . is held up: .*too large'
ok "and the publisher waits" kill -0 "$pid"
ok "and says so" wait_until grep -q 'has taken nothing for' publisher.log
prlimit --pid "$follower" --fsize=unlimited:
ok "until there is room" wait "$pid"

"$WEIR" sub g.copy --from start --count 1400 &>/dev/null
damaged=data/$(holder 0)/store/g.copy/0000000000000000.log
printf '!!!!' | dd of="$damaged" bs=1 seek=1000 conv=notrunc status=none
is "$("$WEIR" sub g.copy --from start --count 1400 2>/dev/null)" \
    "$(records 0 1400 | "$WEIR" run g.cql 2>/dev/null)" "a reader gets the rows that were damaged"
ok "from a copy" wait_until logged "$damaged.* is damaged at byte .*repaired it from a copy"
ok "which leaves the copies the same" wait_until copies_agree

"$WEIR" sub g.copy --name lazy --from start --count 1 &>/dev/null
spawn publish 1500 60000 --end
ok "status says that the store is full" wait_until says 'is held up: .*store_size of 1 MB'
ok "and, of one group too, which subscriber keeps the data" wait_until says 'g.copy .* subscriber "lazy"' g
mapfile -t processes < <(query '.hosts[] | .store_pid, .manager_pid, .coordinator_pid, .workers[].pid')
kill_hosts
wait_until gone "${processes[@]}"
sed -i 's/"1 MB"/"100 MB"/' cluster.conf
"$WEIR" up >/dev/null
"$WEIR" deploy >/dev/null
ok "the publisher finishes after everything is killed, and the limit is raised" wait "$pid"
ok "what its group has checkpointed leaves the disk" \
    wait_until test ! -e "data/$(holder 0)/store/g.r/0000000000000000.log"
ok "no tuple was lost or repeated" cmp <("$WEIR" sub g.copy --from start 2>/dev/null) \
    <(records 0 60000 | "$WEIR" run g.cql 2>/dev/null)

done_with_cluster
