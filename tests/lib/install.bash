# shellcheck shell=bash
# For the tests of the Makefile, which must neither inherit from the make that runs them nor
# build anything in its directory.
unset MAKEFLAGS MAKELEVEL PREFIX DESTDIR SOURCE_DATE_EPOCH

# make_built ARGUMENT...: runs make on the commands under test, as they are.
make_built() {
    make -s -C "$ROOT" --assume-old=all BUILD="$BUILD" "$@"
}
