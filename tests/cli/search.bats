#!/usr/bin/env bats
# Finding a module's files on disk. Each test starts with the recorded program gone from its path.

load ../lib/setup
load ../lib/search

setup_file() {
    need_perf
    cd "$BATS_FILE_TMPDIR" || return
    export APP=$PWD/opt/app KEPT=$PWD/kept DATA=$PWD/perf.data
    build_sought "$APP"
    record_user "$DATA" "$APP"
    put "$APP" kept/whole
    put "$APP" kept/stripped
    split_debug kept/stripped
    mv kept/stripped.debug kept/debug
    build_sought kept/other -DHOT=other_hot
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$PWD/home
    rm -rf "${APP%/*}"
    BY_ID=$(build_id_path "$KEPT/whole")
}

@test "a file is found at its recorded path, unless --no-default-paths" {
    unnamed file-missing "$DATA"
    put "$KEPT/whole" "$APP"
    has_lines "$DATA"
    unnamed file-missing --no-default-paths "$DATA"
}

@test "another build, a cut copy and a FIFO at the recorded path each have their reason" {
    put "$KEPT/other" "$APP"
    unnamed file-changed "$DATA"
    head -c 9000 "$KEPT/whole" >"$APP"
    unnamed file-damaged "$DATA"
    rm "$APP"
    mkfifo "$APP"
    unnamed file-unreadable "$DATA"
}

@test "a symbol path may be a .build-id tree" {
    put "$KEPT/stripped" "tree/$BY_ID"
    unnamed stripped --symbol-path tree "$DATA"
    put "$KEPT/debug" "tree/$BY_ID.debug"
    has_lines --symbol-path tree "$DATA"
    has_lines --symbol-path tree/.build-id/ "$DATA"
}

@test "perf's build-ID cache is searched in ~/.debug and as a symbol path" {
    mkdir home
    perf --buildid-dir "$HOME/.debug" buildid-cache --add "$KEPT/whole"
    has_lines "$DATA"
    unnamed file-missing --no-default-paths "$DATA"
    has_lines --no-default-paths --symbol-path home/.debug "$DATA"
}

@test "a symbol path may be a debuginfod cache, with its empty files for misses" {
    put "$KEPT/debug" "cache/$(build_id "$KEPT/whole")/debuginfo"
    touch "cache/$(build_id "$KEPT/whole")/executable"
    has_lines --symbol-path cache "$DATA"
}

@test "a symbol path may be a mirror of the target's paths" {
    put "$KEPT/whole" "mirror$APP"
    has_lines --symbol-path mirror "$DATA"
}

@test "a symbol path may be a heap with loops, FIFOs and a namesake from another build" {
    put "$KEPT/other" heap/app
    put "$KEPT/whole" "elsewhere/deep/any name"
    mkfifo heap/fifo
    ln -s . heap/loop
    ln -s self heap/self
    ln -s .. heap/up
    unnamed file-missing --symbol-path heap "$DATA"
    ln -s ../elsewhere heap/link
    has_lines --symbol-path heap "$DATA"
}

@test "--symbol-path repeats, and TRACE_SYMBOL_PATH is a list" {
    put "$KEPT/stripped" one/a
    put "$KEPT/debug" two/b
    has_lines --symbol-path one --symbol-path two "$DATA"
    TRACE_SYMBOL_PATH=one::two has_lines "$DATA"
    TRACE_SYMBOL_PATH=two has_lines --symbol-path one "$DATA"
}

@test "a stripped match does not end the search" {
    put "$KEPT/stripped" first/app
    put "$KEPT/stripped" "$APP"
    put "$KEPT/whole" "home/.debug/$BY_ID/elf"
    has_lines --symbol-path first "$DATA"
}

@test "a symbol table that was thinned out gives way to the whole one" {
    mkdir thin
    strip --keep-symbol=main -o thin/a "$KEPT/whole"
    strip --strip-debug -o thin/b "$KEPT/whole"
    names_it --symbol-path thin "$DATA"
}

@test "a sysroot has its own /usr/lib/debug and its own absolute links" {
    put "$KEPT/stripped" root/real/app
    mkdir -p "root${APP%/*}" "root/usr/lib/debug/${BY_ID%/*}"
    ln -s /real/app "root$APP"
    unnamed stripped --sysroot root "$DATA"
    put "$KEPT/debug" root/real/app.debug
    ln -s /real/app.debug "root/usr/lib/debug/$BY_ID.debug"
    has_lines --sysroot root/ --no-default-paths "$DATA"
}

@test "no link leads out of a sysroot" {
    mkdir -p "root${APP%/*}"
    ln -s "$KEPT/whole" "root$APP"
    unnamed file-missing --sysroot root "$DATA"
    ln -sfr "$KEPT/whole" "root$APP"
    unnamed file-missing --sysroot root "$DATA"
}

@test ".gnu_debuglink leads beside the file, into .debug and into /usr/lib/debug" {
    put "$KEPT/debug" app.dbg
    objcopy --add-gnu-debuglink=app.dbg "$KEPT/stripped" linked
    put linked "$APP"
    unnamed stripped "$DATA"
    put app.dbg "$APP.dbg"
    has_lines "$DATA"
    rm "$APP.dbg"
    put app.dbg "${APP%/*}/.debug/app.dbg"
    has_lines "$DATA"
    rm -r "${APP%/*}"
    put linked "root$APP"
    put app.dbg "root/usr/lib/debug$APP.dbg"
    has_lines --sysroot root "$DATA"
}

@test "the C library's debug file is found in /usr/lib/debug" {
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    [[ -f /usr/lib/debug/$(build_id_path "$libc").debug ]] || skip "libc6-dbg is not installed"
    record_user seq.data sh -c 'seq -f %g 200000 >/dev/null'
    at_least "$(trace-json seq.data | jq -s --arg libc "$libc" \
        'map(.stack[0] | select(.module == $libc and .line)) | length')" 10
}

@test "a stream made without the files is completed where they are, and then stays the same" {
    trace-symbolize -o far.trace "$DATA"
    unnamed file-missing far.trace
    put "$KEPT/stripped" "$APP"
    put "$KEPT/debug" heap/x
    trace-symbolize --symbol-path heap -o near.trace far.trace
    trace-symbolize --symbol-path heap near.trace | cmp - near.trace
    rm -r "$APP" heap
    has_lines near.trace
    trace-symbolize near.trace | has_lines
}

@test "a build that ran from two paths is named from the copy that is left" {
    put "$KEPT/whole" a/app
    put "$KEPT/whole" b/app
    record_user two.data sh -c 'a/app; b/app'
    for gone in a b; do
        mv "$gone" away
        at_least "$(trace-fold --no-inline two.data | share ';sought_hot ')" 80
        mv away "$gone"
    done
}

@test "an option that names nothing usable is an error, and a symbol path that is gone a notice" {
    for option in sysroot kallsyms vmlinux; do
        run -1 trace-fold "--$option" nowhere "$DATA"
        [[ $output == *"--$option nowhere: No such file or directory"* ]]
    done
    run -1 trace-fold --vmlinux "$DATA" "$DATA"
    [[ $output == *"not an ELF file"* ]]
    run -0 --separate-stderr trace-fold --symbol-path nowhere "$DATA"
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *"symbol path nowhere: No such file or directory"* ]]
}
