#!/bin/bash
# make install, uninstall, deb and dist, from the build that is there. packaging/verify does the same
# on bare Debian.
# shellcheck disable=SC2317 # Functions are called through ok.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

variant=
if [ "${WEIR_BUILD##*/}" = asan ]; then variant=asan; fi
version=$("$WEIR" --version) && version=${version#weir }
unset MAKEFLAGS VARIANT
# quietly COMMAND...: shows what it wrote only if it fails.
quietly() {
    local said
    said=$("$@" 2>&1) || ! echo "$said"
}
try() {
    CFLAGS=${variant:+-fsanitize=address} quietly "$ROOT/packaging/try" "$@"
}
# `all` counts as made, so that nothing is rebuilt beneath the tests that run meanwhile.
build() {
    quietly make -C "$ROOT" --old-file=all VARIANT="$variant" BUILD="$WEIR_BUILD" "$@"
}
# listed LIST NAME...
listed() {
    local name
    for name in "${@:2}"; do grep -qxF "$name" <<<"$1" || ! echo "missing: $name" || return; done
}

umask 077
ok "make install takes PREFIX and DESTDIR" build install PREFIX=/opt/weir DESTDIR="$SCRATCH/stage"
usr=$SCRATCH/stage/opt/weir
ok "everything is there" listed "$(find "$usr" -printf '%P\n')" bin/weir include/weir.h \
    lib/libweir.so{,.1,".1.$version"} lib/weir/{kafka,pcap,postgresql,smtp,snmp,sqlite}.so \
    lib/pkgconfig/weir.pc lib/systemd/system/weir@.service lib/sysusers.d/weir.conf \
    share/man/man1/weir.1 share/bash-completion/completions/weir share/zsh/site-functions/_weir \
    share/fish/vendor_completions.d/weir.fish share/doc/weir/{README.md,LICENSE,examples/hourly.cql}
ok "the manual is whole" diff -r "$ROOT/docs" "$usr/share/doc/weir/docs"
ok "its pages are beside the README too" quietly ls -L "$usr"/share/doc/weir/{architecture,cluster,commands}.md \
    "$usr"/share/doc/weir/{contributing,cookbook,extending,formats,functions,language,library}.md \
    "$usr"/share/doc/weir/{performance,protocol,tutorial}.md
is "$(find stage -mindepth 1 ! -perm -o=r)" "" "everyone may read it, whatever the umask"
is "$(grep -rlF "$SCRATCH" stage)" "" "DESTDIR is written into no file"
like "$(<"$usr/lib/systemd/system/weir@.service")" 'ExecStart="/opt/weir/bin/weir" manager' \
    "the unit runs the installed program"
ok "it finds its modules wherever it lies" try "$usr" module

run env LC_ALL=C.UTF-8 MANWIDTH=80 man --warnings=w --local-file "$usr/share/man/man1/weir.1"
is "$status $err" "0 " "the man page has no warnings"
like "$out" "weir scale GROUP N.*--drop-state.*weir scale totals 6.*EXIT STATUS.*Weir $version" \
    "it has the commands, with their options and examples"

# completes WORD...: what bash offers for the last of them, and the kind of path if any.
completes() (
    # shellcheck source=/dev/null
    . "$usr/share/bash-completion/completions/weir"
    compopt() { COMPREPLY+=("<$2>"); }
    COMP_WORDS=(weir "$@") COMP_CWORD=$#
    _weir
    echo "${COMPREPLY[*]}"
)
is "$(completes su)" "sub subscription suspend" "bash completes commands"
is "$(completes run q.cql --wo)" --workers "options"
is "$(completes resume ''), $(completes resume capture '')" "capture distribution, " "one verb"
is "$(completes run ''), $(completes run --state ''), $(completes run --workers '')" \
    "<default>, <dirnames>, " "and paths, where they fit"

prefix="$SCRATCH/my prefix"
build install PREFIX="$prefix"
ok "weir run --workers 2 works from there" try "$prefix" job
ok "the console serves its page, its charts and the results" try "$prefix" console
ok "a client builds and runs with pkg-config alone" try "$prefix" client
if command -v systemd-analyze >/dev/null; then
    run systemd-analyze verify --man=no "$prefix/lib/systemd/system/weir@.service"
    is "$status $(grep weir <<<"$out$err")" "0 " "systemd accepts the unit"
fi
touch "$prefix/lib/weir/own.so"
build uninstall PREFIX="$prefix"
is "$(find "$prefix" ! -type d -printf '%P\n')" lib/weir/own.so "uninstall leaves only what is another's"

ok "make deb" build deb OUTDIR="$SCRATCH" DPKG_DEB_COMPRESSOR_TYPE=none
deb=weir_${version}_$(dpkg --print-architecture).deb
ok "the package has Debian's layout" listed "$(dpkg-deb --fsys-tarfile "$deb" | tar -t)" \
    ./usr/{bin/weir,lib/weir/sqlite.so,share/man/man1/weir.1.gz,share/doc/weir/copyright}
ok "it needs the libraries, those opened later, and etcd" \
    listed "$(dpkg-deb --field "$deb" Depends | tr ',' '\n' | awk '{ print $1 }' | sed 's/t64$//')" \
    libzmq5 libpq5 libcurl4 libmicrohttpd12 etcd-server tzdata

ok "make dist" build dist OUTDIR="$SCRATCH"
tar -xf "weir-$version.tar.gz"
ok "in the tarball, make has all that it needs" quietly make -C "weir-$version" --dry-run install
mkdir "weir-$version/keys" && touch "weir-$version/keys/node.secret"
quietly make -C "weir-$version" dist
ok "with no git it makes the same tarball, and adds nothing that lies about" \
    cmp "weir-$version.tar.gz" "weir-$version/build/weir-$version.tar.gz"

done_testing
