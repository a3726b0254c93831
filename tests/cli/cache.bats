#!/usr/bin/env bats
# The cache of indexes.
load ../lib/setup
load ../lib/names
load ../lib/preload
load ../lib/diagnose

# enlarge FILE: compresses its DWARF, and makes it large enough to be cached.
enlarge() {
    head -c 1100000 /dev/zero >padding
    objcopy --compress-debug-sections --add-section .padding=padding "$1"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gcc -O2 -g -Wl,--build-id "$PROGRAMS"/inlined_mix{,_text}.c -o small
    cp small app
    enlarge app
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    export XDG_CACHE_HOME=$PWD/caches
    CACHE=$XDG_CACHE_HOME/tracesym
    build_preload disturb_cache
    cp "$BATS_FILE_TMPDIR/app" .
    sample_everywhere app >data
    trace-json -q --no-cache data >expected
}

entries() {
    find "$CACHE" -name "*.${1:-index}" 2>/dev/null | sort
}

count_entries() {
    { entries "$@" || :; } | wc -l
}

as_expected() {
    "$@" trace-json -q data | cmp - expected
}

disturbed() {
    DISTURB=$1 LD_PRELOAD=$PRELOAD "${@:2}"
}

@test "a later run inflates nothing, and gives llvm-symbolizer's answers at addresses that are new" {
    [[ ! -e $CACHE ]]
    run -77 disturbed forbid trace-json -q --no-cache data
    address_of app main | sample_at "$PWD/app" | trace-json -q >/dev/null
    equal "$(count_entries)" 1
    as_expected disturbed forbid
    agrees_with_llvm 4 app <data
    at_least "$(stat -c %s app)" "$(stat -c %s "$(entries)")"
    run -77 disturbed forbid trace-json -q --no-cache data
}

@test "cold, warm and no cache agree for each compiler and kind of DWARF" {
    need clang++ g++
    for build in 'g++ -gdwarf-3' 'g++ -gdwarf-5 -flto' 'g++ -gdwarf-4 -fdebug-types-section' \
        'clang++ -gdwarf-5' 'clang++ -gdwarf-4 -ffunction-sections -Wl,--gc-sections'; do
        $build -O2 -Wl,--build-id "$PROGRAMS/inlined_shapes.cc" -o app
        enlarge app
        sample_everywhere app >data
        trace-json -q --no-cache data >expected
        grep -q '"inlined":true' expected
        as_expected
        as_expected disturbed forbid
    done
}

@test "small files, and DWARF that is not compressed, get no entry" {
    objcopy --compress-debug-sections "$BATS_FILE_TMPDIR/small" app
    as_expected
    objcopy --decompress-debug-sections "$BATS_FILE_TMPDIR/app" app
    as_expected
    equal "$(count_entries)" 0
}

@test "an entry stands in neither for a stripped file of the same build, nor for one that is gone" {
    as_expected
    strip -g app
    equal "$(trace-json -q data | jq '.stack[].line' | sort -u)" null
    rm app
    equal "$(leaves data | sort -u)" file-missing
}

@test "a dwz file that turns up later is used, and is missed when it goes again" {
    need dwz
    cp "$BATS_FILE_TMPDIR/small" app
    gcc -O1 -g -Wl,--build-id "$PROGRAMS"/inlined_mix{,_text}.c -o other
    dwz -m shared -M "$PWD/shared.debug" app other
    enlarge app
    mv expected whole
    trace-json -q --no-cache data >expected
    run -1 cmp -s expected whole
    as_expected
    [[ $(disturbed forbid trace-diagnose --json data) == *dwz-missing* ]]
    mv shared shared.debug
    trace-json -q data | cmp - whole
    disturbed forbid trace-json -q data | cmp - whole
    rm shared.debug
    as_expected
}

@test "split DWARF is read from its files every time" {
    gcc -O2 -g -gsplit-dwarf -Wl,--build-id "$PROGRAMS"/inlined_mix{,_text}.c -o app
    enlarge app
    sample_everywhere app >data
    agrees_with_llvm 4 app <data
    agrees_with_llvm 4 app <data
    rm ./*.dwo
    [[ $(trace-diagnose --json data) == *dwo-missing* ]]
}

@test "a damaged or foreign entry is ignored and replaced" {
    as_expected
    entry=$(entries)
    cp "$entry" sound
    size=$(stat -c %s sound)
    for at in 0 8 20 40 $((size / 4)) $((size / 2)) $((size - 1)); do
        printf '\xa5\x5a\xa5\x5a\xa5\x5a\xa5\x5a' | dd of="$entry" bs=1 seek="$at" conv=notrunc status=none
        as_expected
        as_expected disturbed forbid
    done
    for length in 0 10 $((size / 2)); do
        truncate -s "$length" "$entry"
        as_expected
        as_expected disturbed forbid
    done
    # The file is now another as far as can be told, and its entry has the old one's content.
    touch app
    rm "$entry"
    as_expected
    cp sound "$(entries)"
    run -77 disturbed forbid trace-json -q data
    as_expected
    as_expected disturbed forbid
    entry=$(entries)
    rm "$entry"
    mkfifo "$entry"
    as_expected timeout 60
    [[ -f $entry ]]
}

@test "the cache is its user's alone, and one that others may write is left alone" {
    (umask 0 && as_expected)
    equal "$(stat -c %a "$CACHE" "$(entries)" | xargs)" "700 600"
    chmod 777 "$CACHE"
    run -77 disturbed forbid trace-json -q data
    rm "$(entries)"
    as_expected
    equal "$(count_entries)" 0
}

@test "root leaves nothing in another user's home" {
    ((EUID == 0)) || cannot_run "the test needs root"
    mkdir home
    chown 12345 home
    XDG_CACHE_HOME='' HOME=$PWD/home as_expected
    equal "$(ls -A home)" ""
}

@test "a missing or read-only home changes nothing, and a sound one holds the cache" {
    need_unprivileged
    unset XDG_CACHE_HOME
    mkdir -m 500 locked
    for home in "$PWD/locked" /nonexistent/home ''; do
        HOME=$home unprivileged trace-json data 2>errors | cmp - expected
        run -1 grep -i cache errors
    done
    as_expected env -u HOME
    equal "$(ls -A locked)" ""
    HOME=$PWD as_expected
    equal "$(CACHE=.cache/tracesym count_entries)" 1
}

@test "the entry that was used longest ago goes first, and a size of 0 turns the cache off" {
    for name in a b c; do
        cp app "$name"
        address_of app main | sample_at "$PWD/$name" >"$name.data"
    done
    TRACE_CACHE_SIZE=0 as_expected
    TRACE_CACHE_SIZE=1K as_expected
    equal "$(count_entries)" 0
    trace-json -q a.data >/dev/null
    export TRACE_CACHE_SIZE=$(($(stat -c %s "$(entries)") * 5 / 2))
    touch -d '2 hours ago' "$(entries)"
    trace-json -q b.data >/dev/null
    find "$CACHE" -type f -mmin -60 -exec touch -d '1 hour ago' {} +
    trace-json -q a.data >/dev/null
    trace-json -q c.data >/dev/null
    equal "$(count_entries)" 2
    disturbed forbid trace-json -q a.data c.data >/dev/null
    run -77 disturbed forbid trace-json -q b.data
    TRACE_CACHE_SIZE=lots run -2 trace-json data
    [[ $output == *"TRACE_CACHE_SIZE takes a size"* ]]
}

@test "a kill or a full disk leaves no entry, and what is left is removed later" {
    as_expected disturbed fill
    equal "$(ls -A "$CACHE")" ""
    run -137 disturbed kill trace-json -q data
    equal "$(count_entries) $(count_entries unfinished)" "0 1"
    touch -d '1 hour ago' "$(entries unfinished)"
    as_expected
    equal "$(count_entries) $(count_entries unfinished)" "1 0"
}

all_are_writing() {
    (($(count_entries unfinished) == $1))
}

@test "runs that write one entry at once all give the right answer" {
    runs=()
    for _ in 1 2 3 4; do
        as_expected disturbed hold 3>&- &
        runs+=($!)
    done
    wait_for all_are_writing 4
    touch go
    for each in "${runs[@]}"; do wait "$each"; done
    equal "$(count_entries) $(count_entries unfinished)" "1 0"
    as_expected disturbed forbid
}

@test "long work shows on a terminal, and is wiped before the output" {
    need script
    script -qefc "DISTURB=hold LD_PRELOAD=$PRELOAD trace-fold data" screen </dev/null >/dev/null 3>&- &
    wait_for grep -qs 'trace-fold: reading symbols and debug info ([0-9]* s)' screen
    touch go
    wait $!
    [[ $(<screen) == *$' s)\r\e[K'[!t]* || $(<screen) == *$' s)\r\e[Kt'[!r]* ]]
}

@test "the running kernel's symbols are cached, and never for a user who may not see them" {
    need_kernel_samples
    need_kernel_addresses
    record data -g -F 5000 -- dd if=/dev/urandom of=/dev/null bs=4k count=5000 status=none
    trace-json -q --no-cache data >expected
    grep -q vfs_read expected
    as_expected
    as_expected
    grep -qsa vfs_read "$CACHE"/*.index
    need_unprivileged
    [[ $(unprivileged head -1 /proc/kallsyms) == 0000000000000000* ]] || return 0
    unprivileged trace-json -q --no-cache data >expected
    run -1 grep vfs_read expected
    as_expected unprivileged
}
