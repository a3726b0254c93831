#!/usr/bin/env bats
# Walking the stacks that perf record --call-graph dwarf copies, and saying why each walk ended.
load ../lib/setup
load ../lib/search
load ../lib/unwind

setup_file() {
    [[ $(uname -m) != x86_64 ]] || ODD=$UNWIND/odd_frames.s
    export PLACES=$BATS_FILE_TMPDIR/hot_places
    gcc -O2 -D_GNU_SOURCE -pthread -rdynamic -o "$PLACES" "$UNWIND/hot_places.c" ${ODD:+"$ODD"} -ldl
}

# sample PLACE [SIZE]: writes perf.data, and its user-space samples as JSON to `samples`.
sample() {
    need_perf
    record perf.data --all-user -F 999 --call-graph "dwarf,${2:-16384}" "$PLACES" "$1"
    trace-json perf.data >samples
}

# spins PLACE END PATH: all stacks under spin end for that reason, with those of our functions.
spins() {
    sample "$1"
    under spin <samples >spinning
    equal "$(ends <spinning)" "$2"
    equal "$(paths "_start|main|spin|handler|interrupted|generate|$1" <spinning)" "$3"
}

@test "a stack without frame pointers reaches the root" {
    spins plain root "_start main spin"
}

@test "a walk leaves the vdso" {
    sample vdso
    jq -c 'select(.stack[0].module == "[vdso]")' samples | under read_clock >in_vdso
    at_least "$(wc -l <in_vdso)" 20
    equal "$(ends <in_vdso)" root
    equal "$(paths 'main|read_clock' <in_vdso)" "main read_clock"
    equal "$(jq -c '.stack[] | select(.guessed)' in_vdso)" ""
}

@test "a walk passes a signal frame" {
    spins signal root "_start main interrupted handler spin"
}

@test "a handler on a stack of its own ends as other-stack, at the interrupted code" {
    spins signal-stack other-stack "handler spin"
    equal "$(jq -r '.stack[-1].module' spinning | sort -u | grep -c libc)" 1
}

@test "a coroutine's stack is whole, and starts where makecontext made it start" {
    need_perf
    gcc -O2 -static "$UNWIND/coroutine.c" -o coroutine
    record perf.data --all-user -F 999 --call-graph dwarf ./coroutine
    trace-json perf.data | under coroutine >inside
    equal "$(ends <inside)" root
    equal "$(jq -r '.stack[-1].function' inside | tr -d _ | sort -u)" startcontext
}

# need_symbols_of LIBRARY: one that belongs to libc.
need_symbols_of() {
    local library
    library=$(ldd "$PLACES" | grep -o "/[^ ]*/$1[^ ]*")
    [[ -f /usr/lib/debug/$(build_id_path "$library").debug ]] || skip "libc6-dbg is not installed"
}

@test "the dynamic loader's first function is a root" {
    need_perf
    need_symbols_of ld-linux
    record perf.data --all-user -F 5000 --call-graph dwarf,32768 sh -c 'perf --version; perf --version'
    trace-json perf.data | under dl_main >loading
    at_least "$(root_share <loading)" 90
}

# Writes to `in_kernel` the samples that the kernel took of itself while it made threads.
sample_thread_starts() {
    need_kernel_samples
    record perf.data -F 20000 --call-graph dwarf,4096 "$PLACES" threads
    trace-json perf.data | jq -c 'select(.stack[0].kind == "kernel")' >in_kernel
}

@test "kernel frames join the user stack, also from inside clone, which has no CFI" {
    need_symbols_of libc.so
    sample_thread_starts
    jq -c 'select(.pid == .tid and any(.stack[]; .function // "" | test("^_*clone3?$")))' in_kernel >cloning
    at_least "$(under start_threads <cloning | root_share)" 100
    equal "$(under start_threads <cloning | wc -l)" "$(wc -l <cloning)"
}

@test "a thread that clone has just made is a root" {
    need_kernel_addresses
    sample_thread_starts
    jq -c 'select(.pid != .tid and any(.stack[]; .function // "" | startswith("ret_from_fork")))' in_kernel >newborn
    equal "$(wc -l <newborn)" "$(perf script -i perf.data --no-inline -F pid,tid,ip,sym |
        awk -v RS= '{ split($1, id, "/") } id[1] != id[2] && / ret_from_fork/ { n++ } END { print n }')"
    equal "$(ends <newborn)" root
}

@test "a stack deeper than its copy ends as snapshot-too-small, and a larger copy cures that" {
    sample deep 4096
    equal "$(under spin <samples | ends)" snapshot-too-small
    sample deep 32768
    equal "$(under spin <samples | ends)" root
    equal "$(under spin <samples | jq '[.stack[] | select(.function == "recurse")] | length' | sort -u)" 65
}

@test "a copy that stops at an untouched page ends as snapshot-incomplete" {
    sample gap 65528
    equal "$(under spin <samples | ends)" snapshot-incomplete
}

@test "the frame pointer carries a walk through generated code, as a guess" {
    need_x86_64
    spins generated root "_start main generate* spin"
}

@test "generated code without a frame pointer ends as no-unwind-info" {
    need_x86_64
    spins frameless no-unwind-info "spin"
}

@test "assembly without CFI that aligns its stack is left by its prologue" {
    need_x86_64
    spins like_blas root "_start main* like_blas spin"
}

@test "a code address that follows no call is not taken for a caller" {
    need_x86_64
    spins decoy_frame no-unwind-info "decoy_frame spin"
    equal "$(jq -r '.stack[-1].function' spinning | sort -u)" decoy_frame
}

# Go's linker gives these functions CFI that is wrong once they have set the stack pointer.
@test "a walk ends where Go's runtime changes stacks, and takes no stale word for a caller" {
    need go
    need_perf
    CGO_ENABLED=0 go build -o switch_stacks "$UNWIND/switch_stacks.go"
    record perf.data --all-user -F 2000 --call-graph dwarf ./switch_stacks
    trace-json perf.data | jq -r '.stack_end as $why | [.stack[].function // ""] | . as $names
        | range(length) | select($names[.] | test("^(runtime.(systemstack|morestack|mcall|nanotime1)(.abi0)?|time.now)$"))
        | "\($why), \(($names | length) - 1 - .) callers"' >switches
    at_least "$(wc -l <switches)" 50
    equal "$(sort -u switches)" "other-stack, 0 callers"
}

@test "CFI that leads to no code ends as bad-address" {
    need_x86_64
    spins wrong_cfi bad-address "wrong_cfi spin"
}

@test "CFI that goes round in circles ends the walk" {
    need_x86_64
    sample circular_cfi
    equal "$(under spin <samples | ends)" bad-address
    spins endless_cfi no-unwind-info "endless_cfi spin"
}

@test "a walk that would never end stops at depth-limit" {
    need_x86_64
    need_perf
    record perf.data --all-user -F 50 --call-graph dwarf "$PLACES" creeping_cfi
    equal "$(trace-json perf.data | under spin | jq -r '"\(.stack_end) \(.stack | length)"' | sort -u)" \
        "depth-limit 16384"
}

@test "--no-symbols and a later trace-symbolize give the stacks of a direct run" {
    for place in signal vdso deep; do
        sample $place
        trace-symbolize --no-symbols perf.data >bare.trace
        trace-symbolize bare.trace | trace-json | cmp - samples
    done
}

@test "nothing is guessed through a missing binary, and a later run with it finishes the walks" {
    need_x86_64
    cp "$PLACES" program
    for place in signal generated like_blas; do
        PLACES=$PWD/program sample $place
        mv program "$BATS_FILE_TMPDIR/elsewhere"
        trace-symbolize perf.data >first.trace
        trace-json first.trace | jq -c 'select(.stack[0].module // "" | endswith("/program"))' >stopped
        equal "$(jq -r '"\(.stack_end) \(.stack | length)"' stopped | sort -u)" "no-unwind-info 1"
        mv "$BATS_FILE_TMPDIR/elsewhere" program
        trace-symbolize first.trace | trace-json | cmp - samples
    done
}
