#!/usr/bin/env bats
# Recordings from Debian guests of both architectures, against what perf script said there.
# fixtures/guests/inside shows how each was made.
load ../lib/setup
load ../lib/unwind

setup_file() {
    for arch in amd64 arm64; do
        mkdir "$BATS_FILE_TMPDIR/$arch"
        tar -xf "$ROOT/fixtures/guests/$arch.tar.xz" -C "$BATS_FILE_TMPDIR/$arch"
    done
}

# in_each COMMAND...
in_each() {
    for arch in amd64 arm64; do
        cd "$BATS_FILE_TMPDIR/$arch" || return
        "$@"
    done
}

samples() {
    trace-json -q --no-default-paths --symbol-path work "${@:2}" "$1.data"
}

# agrees NAME LEAST_NAMES [OPTION...]
agrees() {
    local count
    count=$(samples "$1" "${@:3}" | python3 -S "$ROOT/tests/lib/compare_with_script.py" "$1.script")
    at_least "$count" "$2"
}

@test "system-wide: every frame is as perf has it, the idle task's init code and a module's too" {
    in_each agrees system 4000 --kallsyms kallsyms
    for arch in amd64 arm64; do
        cd "$BATS_FILE_TMPDIR/$arch"
        at_least "$(samples system --kallsyms kallsyms | under start_kernel | wc -l)" 1
        equal "$(samples system --kallsyms kallsyms | under brd_submit_bio | wc -l)" "$(grep -c ' brd_submit_bio+' system.script)"
    done
}

@test "vmlinux and a module's file give the names that kallsyms does" {
    in_each agrees system 4000 --vmlinux vmlinux --symbol-path brd.ko
    in_each agrees system 4000 --symbol-path . --symbol-path brd.ko
}

@test "perf record --kcore needs no option" {
    in_each agrees kcore 400
    cd kcore.data
    trace-json -q --no-default-paths data | cmp - <(trace-json -q --no-default-paths .)
}

@test "snapshots unwind as perf's do" {
    in_each agrees dwarf 100 --kallsyms kallsyms
}

hidden_kernel() {
    equal "$(samples hidden | jq -r '.stack[] | select(.kind == "kernel").unknown' | sort -u)" kernel-symbols-missing
    equal "$(samples hidden --vmlinux vmlinux | jq -r '.stack[] | select(.kind == "kernel").function' | sort -u)" null
    trace-fold --no-default-paths --kallsyms hidden.kallsyms hidden.data 2>&1 >/dev/null | grep 'addresses are all 0'
    at_least "$(samples hidden --kallsyms kallsyms | under ksys_write | wc -l)" 10
}

@test "under kptr_restrict only a listing from the same boot names the kernel" {
    in_each hidden_kernel
}

depth_limits() {
    samples deep | under descend >"$BATS_TEST_TMPDIR/deep"
    equal "$(jq -c 'select([.stack[] | select(.function == "descend")] | length > 150)' "$BATS_TEST_TMPDIR/deep" | ends)" depth-limit
    equal "$(under main <"$BATS_TEST_TMPDIR/deep" | ends)" root
    at_least "$(under main <"$BATS_TEST_TMPDIR/deep" | jq -c 'select(.stack | length >= 127)' | wc -l)" 1
}

@test "with kernel.perf_event_max_stack at 200, a chain of 127 or more is whole and one of 200 is cut" {
    in_each agrees deep 4000 --kallsyms kallsyms
    in_each depth_limits
}

@test "a leaf's caller comes from the link register on AArch64, and is marked as missing on x86-64" {
    leaf_and_caller() {
        samples deep | jq -r '.stack | select(.[0].function == "leaf") | "\(.[0].caller_missing) \(.[1].function)"' | sort -u
    }
    equal "$(in_each leaf_and_caller | xargs)" "true descend null parent"
}
