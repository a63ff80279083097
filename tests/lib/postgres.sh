# shellcheck shell=bash
# PostgreSQL servers for a test, on loopback and free ports. Source it after tap.sh. Each has a
# name, trusts the user `weir`, can be replicated logically, and ends with the test.

PG_BIN=${PG_BIN:-$(find /usr/lib/postgresql -name initdb -printf '%h\n' | sort -V | tail -n 1)}
PATH=$PG_BIN:$PATH
unset PGDATABASE PGHOST PGOPTIONS PGPASSWORD PGPORT PGSERVICE PGUSER
declare -A pg_ports=() pg_pids=()

# The server refuses to run as root.
pg_owner=()
if ((EUID == 0)); then
    pg_owner=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi
PG_HOME=$("${pg_owner[@]}" mktemp -d /tmp/weir-postgres.XXXXXX)

pg_clean_up() {
    local name
    for name in "${!pg_pids[@]}"; do
        pg_kill "$name"
    done
    rm -rf "$PG_HOME"
}
trap 'pg_clean_up; tap_clean_up' EXIT

pg_free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# pg_create NAME [SETTING...]: initdb is slow, so it runs once, and each server is a copy.
pg_create() {
    if [ ! -d "$PG_HOME/.model" ]; then
        (cd / && "${pg_owner[@]}" initdb --no-sync --auth=trust --username=weir --locale=C \
            --encoding=UTF8 "$PG_HOME/.model" >/dev/null) || return
    fi
    cp -a "$PG_HOME/.model" "$PG_HOME/$1"
    pg_ports[$1]=$(pg_free_port)
    printf '%s\n' "port = ${pg_ports[$1]}" "listen_addresses = '127.0.0.1'" \
        "unix_socket_directories = ''" "wal_level = logical" "fsync = off" "timezone = 'UTC'" \
        "shared_buffers = 32MB" "dynamic_shared_memory_type = mmap" "${@:2}" \
        >>"$PG_HOME/$1/postgresql.conf"
}

# pg_start NAME [SETTING...]: makes it if it is new, and returns when it serves. A setting is a line
# of postgresql.conf. After pg_stop or pg_kill it comes back on the same port.
pg_start() {
    [ -d "$PG_HOME/$1" ] || pg_create "$@" || return
    (cd / && exec "${pg_owner[@]}" postgres -D "$PG_HOME/$1" >>"$PG_HOME/$1.log" 2>&1) &
    pg_pids[$1]=$!
    wait_until pg_isready --quiet --host=127.0.0.1 --port="${pg_ports[$1]}" --username=weir \
        --dbname=postgres
}

# pg_signal NAME SIGNAL
pg_signal() {
    kill "-$2" "${pg_pids[$1]}"
    wait "${pg_pids[$1]}" 2>/dev/null
    unset "pg_pids[$1]"
}

pg_stop() {
    pg_signal "$1" INT
}

# A crash: every process quits where it is, and the next start recovers from the log.
pg_kill() {
    pg_signal "$1" QUIT
}

# pg_uri NAME [DATABASE]
pg_uri() {
    echo "postgresql://weir@127.0.0.1:${pg_ports[$1]}/${2:-postgres}"
}

# pg_sql NAME [SQL]: runs it, or else standard input, and prints rows with | between their values.
pg_sql() {
    psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 "$(pg_uri "$1")" \
        ${2:+"--command=$2"}
}

# pg_gives NAME SQL EXPECTED: for wait_until.
pg_gives() {
    [ "$(pg_sql "$1" "$2" 2>/dev/null)" = "$3" ]
}
