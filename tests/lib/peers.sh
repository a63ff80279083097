# shellcheck shell=bash
# What tests of adapters do with their peers, which listen on $ADDRESS. It follows hosts.sh.

free_port() {
    python3 -c 'import socket, sys; print(socket.create_server((sys.argv[1], 0)).getsockname()[1])' \
        "$ADDRESS"
}

# send PORT TEXT: one connection, with printf's escapes in the text.
send() {
    # shellcheck disable=SC2059
    { printf "$2" >"/dev/tcp/$ADDRESS/$1"; } 2>/dev/null
}

# receive PORT: prints what one connection sends. It is for `spawn`.
receive() {
    exec python3 -c '
import os, socket, sys
peer, _ = socket.create_server((sys.argv[1], int(sys.argv[2]))).accept()
while chunk := peer.recv(65536):
    os.write(1, chunk)' "$ADDRESS" "$1"
}

# has_lines FILE COUNT: at least that many.
has_lines() {
    [ -e "$1" ] && (($(wc -l <"$1") >= $2))
}

# crash PID
crash() {
    kill -KILL -- "-$1"
    wait "$1" 2>/dev/null
}
