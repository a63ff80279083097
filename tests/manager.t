#!/bin/bash
# `weir manager` in the foreground, on an etcd that is someone else's; and when it gives up.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

spawn etcd --data-dir etcd --name default --initial-cluster "default=http://$ADDRESS:2380" \
    --listen-client-urls "http://$ADDRESS:2379" --advertise-client-urls "http://$ADDRESS:2379" \
    --listen-peer-urls "http://$ADDRESS:2380" --initial-advertise-peer-urls "http://$ADDRESS:2380" \
    --heartbeat-interval 10 --election-timeout 50 2>etcd.log

cat >q.cql <<'CQL'
REGISTER STREAM r (ts TIMESTAMP FORMAT 'epoch_s', n INT) WITH (time = ts);
REGISTER QUERY q SELECT n FROM r;
CQL
printf 'ts,n\n1,10\n2,20\n' >r.csv
# configure RESTART
configure() {
    cat >cluster.conf <<CONF
coordinators = {"http://$ADDRESS:2379"}
host_timeout = "1 minute"
host a { address = "$ADDRESS"  workers = 2 }
restart { $1 }
group g { cql = "q.cql"  input r { from = {"r.csv"} }  output q { to = {"q.csv"} } }
group live { cql = "q.cql" }
CONF
}

configure 'retries = 2  interval = "10 ms"'
"$WEIR" deploy >deploy.out
like "$(<deploy.out)" 'group g is waiting for host a, which is down' "groups may be deployed before any host is up"
spawn "$WEIR" manager --host a 2>manager.log
keeper=$pid
ok "they run once one is" "$WEIR" wait g
is "$(host_field a .coordinator_pid)" null "and the manager starts no etcd of its own"

# With its port taken, the worker can never become ready. Its manager is held back meanwhile.
manager=$(host_field a .manager_pid) worker=$(group_field live '.instances[0].worker')
victim=$(group_field live '.instances[0].pid')
kill -STOP "$manager"
kill -KILL "$victim"
wait_until gone "$victim"
spawn python3 -c 'import signal, socket, sys
server = socket.create_server((sys.argv[1], int(sys.argv[2])))
print("taken", flush=True)
signal.pause()' "$ADDRESS" $((7409 + ${worker#a.})) >squatter.out
wait_until test -s squatter.out
kill -CONT "$manager"
ok "a worker that keeps failing is given up on, with the cause" \
    wait_until grep -Eq "worker $worker failed: .*in use.*giving up after 2 restarts" manager.log
like "$(<manager.log)" 'restarting it in 10 milli.*restarting it in 20 milli' "after a back-off"
ok "and its instances move to the other" wait_until holds \
    ".groups[1] | .state == \"running\" and .instances[0].worker != \"$worker\""

mapfile -t processes < <(pgrep -P "$keeper")
kill -INT -- "-$keeper"
wait "$keeper"
ok "Ctrl-C ends every process" gone "${processes[@]}"
is "$(host_field a .state)" down "and the cluster is told at once"

run "$WEIR" up
like "$status $err" '^1 .*host "a" cannot start.*port 741[01].*in use' "a port that is taken is named"
kill "$pid"
wait "$pid"

configure 'enabled = false'
spawn "$WEIR" manager 2>manager.log
wait_until group_is live running
kill -KILL "$(host_field a '.workers[0].pid')"
ok "restart can be turned off" wait_until grep -q 'a.1 was killed.*restart is turned off' manager.log
echo 'name = "another"' | cat cluster.conf - >another.conf
run "$WEIR" up -c another.conf
like "$status $err" '^1 .*data of another cluster' "a folder serves one cluster"
like "$("$WEIR" down -c another.conf)" 'no host is running' "and another does not stop its host"

mapfile -t processes < <(pgrep -P "$pid")
kill -KILL "$pid"
wait "$pid" 2>/dev/null
ok "no process outlives a host's parent" wait_until gone "${processes[@]}"

done_with_cluster
