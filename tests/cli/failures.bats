#!/usr/bin/env bats
# A full disk, a closed pipe, a signal and a failed allocation, for each command that reads samples.
# shellcheck disable=SC2154 # run sets stderr
# shellcheck disable=SC2086 # each of COMMANDS is several words
load ../lib/setup
load ../lib/recordings
load ../lib/names
load ../lib/preload

DWARF=$RECORDINGS/dwarf.data
COMMANDS=(trace-symbolize "trace-filter --time 10%-" trace-fold trace-json "trace-report --tree"
    "trace-diagnose --json" "trace-annotate --format html" trace-view "trace-diff --format json $DWARF"
    "trace-export --format "{pprof,perf-script,speedscope})

# An earlier output, which a run that fails must leave as it is, and alone.
old_output() {
    mkdir -p out
    echo old >out/file
}

old_output_stands() {
    equal "$(ls -A out) $(<out/file)" "file old"
}

# start COMMAND...: runs it as $child, reading the FIFO on descriptor 7, with the signals that a
# shell would ignore for a background job. It returns when the command has opened its output.
start() {
    [[ -p fifo ]] || mkfifo fifo
    env --default-signal "$@" -q -o out/file fifo 2>messages 3>&- &
    child=$!
    exec 7>fifo
}

# ends_with STATUS
ends_with() {
    local status=0
    wait "$child" || status=$?
    exec 7>&-
    equal "$status" "$1"
}

@test "a full device is an error that names the output" {
    for command in "${COMMANDS[@]}"; do
        run -1 $command -q "${DEMO_SYMBOLS[@]}" -o /dev/full "$DWARF"
        equal "$output" "${command%% *}: /dev/full: No space left on device"
        run -1 bash -c '"$@" >/dev/full' - $command -q "${DEMO_SYMBOLS[@]}" "$DWARF"
        equal "$output" "${command%% *}: standard output: No space left on device"
    done
}

@test "--help and --version notice a full device" {
    for option in --help --version; do
        run -1 bash -c "trace-fold $option >/dev/full"
        equal "$output" "trace-fold: standard output: No space left on device"
    done
}

@test "a limit on file size leaves the old output" {
    need prlimit
    old_output
    for command in "${COMMANDS[@]}"; do
        run -1 prlimit --fsize=100 $command -q "${DEMO_SYMBOLS[@]}" -o out/file "$DWARF"
        [[ $output == *": out/file: File too large" || $output == *"temporary file"* ]]
        old_output_stands
    done
}

@test "a disk that fills up leaves the old output, and a full TMPDIR is named" {
    mkdir out
    unshare -rm mount -t tmpfs none out || cannot_run "a private mount is not permitted"
    # on_small_disk COMMAND...: one page holds the old output, and one is free.
    on_small_disk() {
        # shellcheck disable=SC2016 # for the inner shell
        unshare -rm bash -c 'mount -t tmpfs -o nr_blocks=2 none out && echo old >out/file && "$@"
            echo $? $(ls -A out) $(<out/file)' - "$@" 2>&1
    }
    demo=$RECORDINGS/demo.data
    equal "$(on_small_disk trace-json -q -o out/file "$demo")" \
        $'trace-json: out/file: No space left on device\n1 file old'
    [[ $(TMPDIR=out on_small_disk trace-filter -q --time 10%- -o stream "$demo") == *TMPDIR*$'\n1 file old' ]]
    [[ $(TMPDIR=out on_small_disk trace-fold -q -o stream <(cat "$demo")) == *TMPDIR*$'\n1 file old' ]]
    [[ ! -e stream ]]
}

@test "a closed pipe ends every command quietly" {
    for command in "${COMMANDS[@]}"; do
        run -0 python3 -c '
import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
print(subprocess.run(sys.argv[1:], stdout=writer).returncode)' $command -q "${DEMO_SYMBOLS[@]}" "$DWARF"
        equal "$output" -13
    done
}

@test "a closed standard output is an error, and a closed standard error spoils no output" {
    run -1 bash -c '"$@" >&-' - trace-fold -q "$DWARF"
    equal "$output" "trace-fold: standard output: Bad file descriptor"
    trace-fold "${DEMO_SYMBOLS[@]}" --symbol-path absent -o folded "$DWARF" 2>&-
    trace-fold -q "${DEMO_SYMBOLS[@]}" "$DWARF" | cmp - folded
}

@test "a signal ends every command with a message, and leaves the old output" {
    old_output
    for command in "${COMMANDS[@]}"; do
        for signal in INT TERM HUP USR1; do
            start $command
            kill -"$signal" "$child"
            ends_with $((128 + $(kill -l "$signal")))
            equal "$(<messages)" "${command%% *}: interrupted"
            old_output_stands
        done
    done
}

# More than a pipe holds, so that the reader is under way when this returns.
feed_as_perf_does() {
    make_up live.data --pipe <<<'for i in range(40000): r.sample(5, 0x1000)'
    cat live.data >&7
}

@test "Ctrl-C on a pipe from perf record waits for its last samples" {
    old_output
    start trace-fold --samples
    feed_as_perf_does
    kill -INT "$child"
    exec 7>&-
    ends_with 0
    equal "$(total <out/file)" 40000
}

@test "Ctrl-C ends the command all the same if the pipe from perf record stays open" {
    old_output
    start trace-fold
    feed_as_perf_does
    kill -INT "$child"
    ends_with 130
    old_output_stands
}

@test "Ctrl-C on perf record -o - | trace-fold gives the profile so far" {
    need_perf
    # shellcheck disable=SC2016 # for the inner shell
    setsid env --default-signal bash -c 'trap : INT
        perf record -q --no-buildid-cache -e cpu-clock:u -g --user-callchains -m 4 -o - \
            awk "BEGIN { for (;;) if (++i == 5e6) { printf \"\" >\"busy\" } }" |
            trace-fold -q --no-inline --samples -o folded
        echo "${PIPESTATUS[1]}" >status' 3>&- &
    wait_for test -e busy || kill -- -$!
    kill -INT -- -$!
    wait $!
    equal "$(<status)" 0
    at_least "$(total <folded)" 20
}

# allocations_may_fail TRIES COMMAND...: fails one allocation in each run, spread over all of them.
allocations_may_fail() {
    local tries=$1 count number status
    shift
    count=$(LD_PRELOAD=$PRELOAD "$@" -q -j1 -o whole 2>&1)
    at_least "$count" "$tries"
    old_output
    for ((number = 1; number <= count; number += count / tries)); do
        status=0
        FAIL_ALLOCATION=$number LD_PRELOAD=$PRELOAD "$@" -q -j1 -o out/file 2>messages || status=$?
        if ((status == 0)); then
            cmp whole out/file
            old_output
        else
            equal "$number: $status $(<messages)" "$number: 1 $1: out of memory"
        fi
    done
    old_output_stands
}

need_own_allocator() {
    [[ -z ${SANITIZE:-} ]] || cannot_run "a sanitizer has the allocator"
    build_preload fail_allocation
}

@test "a failed allocation ends every command with a message, or changes nothing" {
    need_own_allocator
    for command in "${COMMANDS[@]}"; do
        allocations_may_fail 25 $command "${DEMO_SYMBOLS[@]}" "$DWARF"
    done
}

@test "a failed allocation in libelf, libdw, zstd or the demangler is not taken for a damaged file" {
    need g++ llvm-objdump
    need_own_allocator
    g++ -O2 -g -gz "$PROGRAMS/inlined_shapes.cc" -o shapes
    sample_everywhere shapes >shapes.data
    allocations_may_fail 150 trace-symbolize "${DEMO_SYMBOLS[@]}" --symbol-path . shapes.data \
        "$RECORDINGS/compressed.data"
}
