#!/usr/bin/env bats
# What each folder may touch, as ARCHITECTURE.md has it.
load ../lib/setup

rooms() {
    python3 "$ROOT/tests/lib/rooms.py" "$@"
}

@test "includes and linker symbols point one way, with no circle among files or folders" {
    run -0 rooms "$ROOT" "$BUILD/obj"
    equal "$output" ""
}

@test "that check finds each kind of breach" {
    put() {
        mkdir -p "$(dirname "$1")"
        echo "$2" >"$1"
        gcc -w -c "$1" -o "${1%.c}.o"
    }
    put tools/cli/message.c 'void complain(void) {}'
    put libtrace/base/memory.c 'void allocate(void) { complain(); puts(""); }'
    put libtrace/unwind/walk.c 'void walk(void) { trace_add_stack(); }'
    put libtrace/model/stack.c 'void trace_add_stack(void) { walk(); }'
    put formats/perf/reader.c 'void next(void) { walk(); stat(); }'
    diff - <(rooms . . | sed 's/:.*//') <<END
formats/perf/reader.c may not use stat
formats/perf/reader.c may not use libtrace/unwind/walk.c
libtrace/base/memory.c uses tools/cli/message.c, which is above it
libtrace/base/memory.c may not use puts
libtrace/model/stack.c may not use libtrace/unwind/walk.c
libtrace/unwind/walk.c may not use trace_add_stack
a circle of files
a circle of folders
END
}

@test "a struct with padding does not compile where it would be hashed" {
    key() {
        printf '#include "libtrace/base/padding.h"\nASSERT_NO_PADDING\nstruct key { %s };\nEND_NO_PADDING\n' "$1"
        echo 'struct other { long a; char b; } other; struct key key;'
    }
    need clang
    for compiler in gcc clang; do
        key 'long a; int b, c;' | $compiler -I"$ROOT" -fsyntax-only -x c -
        run -1 $compiler -I"$ROOT" -c -x c - < <(key 'long a; int b;')
        [[ $output == *padd* ]]
    done
}

@test "ARCHITECTURE.md names every folder of the code, and only files that exist" {
    cd "$ROOT"
    for folder in libtrace/*/ formats/*/ tools/*/; do
        grep -qE "\`($folder|${folder#*/})\`" ARCHITECTURE.md || equal "$folder" "a folder that is described"
    done
    # shellcheck disable=SC2016 # backquotes
    grep -ohE '`[a-z_]+/[a-z_/.-]+\.[a-z]+`' ARCHITECTURE.md CONTRIBUTING.md | tr -d '`' >"$BATS_TEST_TMPDIR/named"
    at_least "$(wc -l <"$BATS_TEST_TMPDIR/named")" 10
    while read -r file; do
        [[ -e $file || -e libtrace/$file ]] || equal "$file" "a file that exists"
    done <"$BATS_TEST_TMPDIR/named"
}
