# shellcheck shell=bash
# For tests that put one of the libraries in preload/ under a command.

# build_preload NAME: sets PRELOAD to the library.
build_preload() {
    need gcc
    PRELOAD=$BATS_FILE_TMPDIR/$1.so
    [[ -e $PRELOAD ]] ||
        gcc -D_GNU_SOURCE -shared -fPIC -o "$PRELOAD" "$ROOT/tests/lib/preload/$1.c" -ldl
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
}
