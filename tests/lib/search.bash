# shellcheck shell=bash
# For the tests of finding files, which record fixtures/programs/sought.c and then move it about.

# build_sought FILE [CC OPTION...]
build_sought() {
    mkdir -p "$(dirname "$1")"
    gcc -O2 -g -Wl,--build-id "$PROGRAMS/sought.c" -o "$@"
}

build_id() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID:/ { print $3 }'
}

# build_id_path FILE: the place of FILE in a .build-id tree, without ".debug".
build_id_path() {
    local id
    id=$(build_id "$1")
    echo ".build-id/${id:0:2}/${id:2}"
}

# put FILE PATH: a copy, with the directories above it.
put() {
    install -D "$1" "$2"
}

# split_debug FILE: moves its symbols and DWARF to FILE.debug.
split_debug() {
    objcopy --only-keep-debug "$1" "$1.debug"
    strip "$1"
}

# record_user FILE COMMAND...: user space only, so that the program's share does not vary with load.
record_user() {
    record "$1" --all-user -F 2000 -- "${@:2}"
}

# names_it ARGUMENT...: trace-fold has the hot function; has_lines: and the call inlined in it.
names_it() {
    at_least "$(trace-fold --no-inline "$@" | share ';sought_hot ')" 60
}

has_lines() {
    at_least "$(trace-fold "$@" | share ';sought_hot;sought_inlined')" 60
}

# unnamed REASON ARGUMENT...: the commonest leaf has no name, for this reason.
unnamed() {
    equal "$(trace-json "${@:2}" | jq -rs 'map(.stack[0] | .function // .unknown) | group_by(.) |
        max_by(length)[0]')" "$1"
}

# stream_has TEXT STREAM, and stream_lacks.
stream_has() {
    grep -qaF -- "$1" <(zstd -dc "$2")
}

stream_lacks() {
    zstd -qt "$2" && ! stream_has "$@"
}
