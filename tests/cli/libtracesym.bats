#!/usr/bin/env bats
# libtracesym, from an installed tree.
load ../lib/setup
load ../lib/install
load ../lib/names

setup_file() {
    need gcc pkg-config jq
    export TREE=$BATS_FILE_TMPDIR/tree
    make_built install PREFIX="$TREE"
    export PKG_CONFIG_PATH=$TREE/lib/pkgconfig LD_LIBRARY_PATH=$TREE/lib APP=$BATS_FILE_TMPDIR/app
    gcc -O2 -g "$PROGRAMS/backtraces.c" -o "$APP"
}

sanitizers() {
    case $(nm -D "$TREE/lib/libtracesym.so") in
    *__asan_*) echo -fsanitize=address,undefined ;;
    *__tsan_*) echo -fsanitize=thread ;;
    esac
}

build() {
    # shellcheck disable=SC2046 # they are several
    gcc -Wall -Wextra -Werror -pthread $(sanitizers) "$1" $(pkg-config --cflags --libs tracesym) -o program
}

@test "the released functions are exported under their version, and nothing else" {
    diff <(nm -D --defined-only "$TREE/lib/libtracesym.so" | awk '$2 != "A" { print $3 }' | sort) "$ROOT/fixtures/frozen/library-symbols"
    readelf -d "$TREE/lib/libtracesym.so" | grep -F 'soname: [libtracesym.so.1]'
    for name in $(grep -o 'tracesym_[a-z_]*(' "$TREE/include/tracesym.h" | tr -d '('); do
        grep -q "^$name@@" "$ROOT/fixtures/frozen/library-symbols"
        grep -qw "$name" "$TREE/share/man/man3/tracesym.3"
    done
    gcc -std=c99 -pedantic -Werror -fsyntax-only "$TREE/include/tracesym.h"
    run -1 compgen -G "$TREE/bin/[al]*"
}

@test "the example in C reads a recording, and tells of a cut one" {
    build "$ROOT/examples/leaves.c"
    diff <(./program "$RECORDINGS/demo.data" "$RECORDINGS/bin" | cut -d' ' -f1,2) \
        <(trace-json -q --symbol-path "$RECORDINGS/bin" "$RECORDINGS/demo.data" | jq -r '"\(.period) \(.stack[0].function // "?")"')
    head -c 9001 "$RECORDINGS/pipe.data" >short
    run -1 ./program short
    [[ $output == *"leaves: short: "* ]]
    run -1 ./program absent
    equal "$output" "leaves: absent: No such file or directory"
}

@test "the example in Python looks up addresses" {
    [[ -z $(sanitizers) ]] || cannot_run "Python is not built with the sanitizers"
    address=$(address_of "$APP" outer)
    diff <(python3 "$ROOT/examples/look_up.py" "$APP" "$address") <(addr2line -fipe "$APP" "$address" | sed 's/^ (inlined by) //')
    strip "$APP" -o stripped
    [[ $(python3 "$ROOT/examples/look_up.py" stripped "$address") == "? (stripped: Install its debug package"* ]]
}

@test "handles work side by side, and the library prints nothing, handles no signal and starts no process" {
    need strace
    build "$PROGRAMS/library_guest.c"
    arguments=("$RECORDINGS/dwarf.data" "$RECORDINGS/bin" "$APP" "$(address_of "$APP" peek)")
    ./program "${arguments[@]}" 2>&1 | sort -u >found
    trace-json -q --symbol-path "$RECORDINGS/bin" "$RECORDINGS/dwarf.data" | jq -rs '
        "\(length) \(map(.period) | add) \([.[].stack[]] | length) \([.[].stack[] | select(.inlined)] | length) peek",
        (.[0] | "\(.event) \(.comm) \(.pid) \(.tid) \(.time_ns) \(.stack_end) \(.stack[0].module)")' | diff - found
    [[ -z $(sanitizers) ]] || return 0
    DEBUGINFOD_URLS=http://127.0.0.1:$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])') \
        strace -f -qq -e trace=process,network -o calls ./program "${arguments[@]}" >/dev/null
    equal "$(grep -c CLONE_THREAD calls)" 4
    run -1 grep -E 'fork\(|socket|SIGCHLD' calls
}
