# shellcheck shell=bash
# What tests and benchmarks do to a running cluster, whose data lies under $SCRATCH.
unset WEIR_CONFIG
# shellcheck disable=SC2034 # The tests read it.
ADDRESS=127.$((($$ >> 16) + 1)).$((($$ >> 8) & 255)).$(($$ & 255))

# query FILTER: what jq makes of `weir status --json`.
query() {
    "$WEIR" status --json | jq -r "$1"
}

# holds FILTER
holds() {
    [ "$(query "$1")" = true ]
}

# host_field HOST FILTER, and group_field GROUP FILTER
host_field() {
    query ".hosts[] | select(.name == \"$1\") | $2"
}
group_field() {
    query ".groups[] | select(.name == \"$1\") | $2"
}

# host_is HOST STATE, and group_is GROUP STATE
host_is() {
    [ "$(host_field "$1" .state)" = "$2" ]
}
group_is() {
    [ "$(group_field "$1" .state)" = "$2" ]
}

# logged PATTERN
logged() {
    "$WEIR" logs 2>/dev/null | grep -Eq "$1"
}

# keeper_of HOST: the parent of all its processes. Each dies with it.
keeper_of() {
    ps -o ppid= -p "$(host_field "$1" .manager_pid)" | tr -d ' '
}

# gone PID...
gone() {
    local states
    states=$(ps -o stat= -p "$*")
    [[ ! $states =~ (^|$'\n')[^Z] ]]
}

# Kills every host whose folder lies under $SCRATCH. A keeper holds the lock on its folder.
kill_hosts() {
    local keeper
    for keeper in $(lslocks --noheadings --notruncate --output PID,PATH |
        awk -v under="$SCRATCH/" 'index($2, under) == 1 && $2 ~ /\/lock$/ { print $1 }'); do
        kill -KILL "$keeper" 2>/dev/null
    done
    return 0
}

# records FROM TO: CSV with a record for each of those seconds, from seven sites.
records() {
    awk -v from="$1" -v to="$2" \
        'BEGIN { print "ts,site,n"; for (i = from; i < to; i++) printf "%d,s%d,%d\n", i, i % 7, i % 10 }'
}
