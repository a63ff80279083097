# shellcheck shell=bash
# For tests with the PostgreSQL servers "source" and "target". Source it after postgres.sh.

# digest SERVER QUERY: the count of its rows, and a hash of them in any order.
digest() {
    pg_sql "$1" "SELECT count(*), md5(string_agg(md5(r::text), '' ORDER BY md5(r::text))) FROM ($2) r"
}

# agree QUERY [TARGET_QUERY]
agree() {
    local wanted
    wanted=$(digest source "$1") && [ "$(digest target "${2:-$1}" 2>/dev/null)" = "$wanted" ]
}

# converges NAME QUERY [TARGET_QUERY]: a test that the target comes to give what the source does.
converges() {
    wait_until agree "${@:2}"
    tap_report $? "$1" "source:" "$(pg_sql source "$2" 2>&1 | cut -c 1-100 | head -n 20)" \
        "target:" "$(pg_sql target "${3:-$2}" 2>&1 | cut -c 1-100 | head -n 20)"
}

# A value that PostgreSQL cannot compress, and so stores out of line.
# shellcheck disable=SC2034 # The tests read it.
LONG_TEXT="(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"

# slot_has_passed LSN
slot_has_passed() {
    pg_gives source "SELECT bool_and(confirmed_flush_lsn >= '$1') FROM pg_replication_slots" t
}

leftovers() {
    pg_sql source "SELECT (SELECT count(*) FROM pg_replication_slots) +
        (SELECT count(*) FROM pg_publication) +
        (SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'weir%')"
}

is_clean() {
    [ "$(leftovers)" = 0 ]
}
