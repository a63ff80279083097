# shellcheck shell=bash
# What tests ask of a console. $CONSOLE is its link, with no token.

# ask ROUTE [CURL ARGUMENT...]
ask() {
    curl --silent --noproxy '*' --max-time 30 "${@:2}" "$CONSOLE$1"
}

# status_of ROUTE [CURL ARGUMENT...]
status_of() {
    ask "$@" --output /dev/null --write-out '%{http_code}'
}

# answer ROUTE FILTER: what jq makes of it.
answer() {
    ask "$1" | jq --compact-output --raw-output "$2"
}

# says ROUTE FILTER
says() {
    [ "$(answer "$1" "$2")" = true ]
}

# metric SERIES: its value.
metric() {
    ask metrics | series=$1 awk '$1 == ENVIRON["series"] { print $2 }'
}

# metric_is SERIES VALUE
metric_is() {
    [ "$(metric "$1")" = "$2" ]
}

metrics_are_sound() {
    ask metrics --fail >metrics.txt && promtool check metrics <metrics.txt
}
