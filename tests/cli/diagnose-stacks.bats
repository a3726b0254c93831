#!/usr/bin/env bats
# trace-diagnose on cut stacks, and on recordings that are not whole.

load ../lib/setup
load ../lib/diagnose
load ../lib/names

setup_file() {
    need_perf
    export APP=$BATS_FILE_TMPDIR/app
    gcc -O1 -g -fno-omit-frame-pointer "$PROGRAMS/cut_stacks.c" -o "$APP"
}

# record_app CALL-GRAPH ARGUMENT...
record_app() {
    record perf.data --all-user -F 500 --call-graph "$1" -- "$APP" "${@:2}"
}

mostly_whole() {
    at_least "$(jq '100 * .whole_stacks / .samples | floor' diagnosis.json)" 85
}

@test "no-call-chains gives a command that records them" {
    record perf.data -F 500 "$APP" recursion 1
    diagnose
    equal "$(percent no-call-chains)" 100
    follow no-call-chains
    diagnose
    gone no-call-chains
    mostly_whole
}

@test "snapshot-too-small names where walks stop, and a size that whole stacks show to be enough" {
    record_app dwarf,8192 frames
    diagnose
    worst_is snapshot-too-small
    equal "$(finding snapshot-too-small function)" large_frame
    says snapshot-too-small remedy "dwarf,16384 will do"
    follow snapshot-too-small
    diagnose
    gone snapshot-too-small
    mostly_whole
}

@test "snapshot-too-small promises nothing for a recursion" {
    record_app dwarf,8192 recursion 100
    diagnose
    says snapshot-too-small evidence "recurse (app)"
    says snapshot-too-small remedy "dwarf,65528, the most that perf allows, may not do"
    follow snapshot-too-small
    diagnose
    gone snapshot-too-small
}

@test "snapshot-too-small at the largest size turns to frame pointers" {
    record_app dwarf,65528 recursion 1000
    diagnose
    says snapshot-too-small remedy "perf cannot copy more"
}

@test "depth-limit gives a command that walks further" {
    limit=$(</proc/sys/kernel/perf_event_max_stack)
    ((limit < 300)) || cannot_run "kernel.perf_event_max_stack was raised"
    record_app fp recursion $((limit + 10))
    diagnose
    worst_is depth-limit
    follow depth-limit
    diagnose
    gone depth-limit
    mostly_whole
}

@test "bad-address names the module and function where walks break, and dwarf cures it" {
    need_x86_64
    gcc -O1 -g "$PROGRAMS/cut_stacks.c" -o app
    record perf.data --all-user -F 500 -g -- ./app junk
    diagnose
    worst_is bad-address "$PWD/app"
    says bad-address evidence "hot_without_frame_pointer (app)"
    gone file-missing
    trace-fold --why perf.data | grep '^app;\[cut: bad-address\];\[unknown: bad-address\];hot_without'
    follow bad-address
    diagnose
    gone bad-address "$PWD/app"
    mostly_whole
}

@test "other-stack in Go gives a command that follows frame pointers" {
    need go
    CGO_ENABLED=0 go build -o switch_stacks "$PROGRAMS/unwind/switch_stacks.go"
    record perf.data --all-user -F 500 --call-graph dwarf ./switch_stacks
    diagnose
    says other-stack title "Go's runtime"
    follow other-stack
    diagnose
    gone other-stack
    at_least "$(trace-fold -q perf.data | share 'main[.]recurse;runtime[.](morestack|newstack)')" 5
}

@test "other-architecture is told of a 32-bit program, and frame pointers cure it" {
    need_x86_64
    gcc -m32 -nostdlib -static -x c - -o app <<'END'
void spin(void) { for (volatile int i = 0; i < 200000000; i++) {} }
void _start(void) { spin(); __asm__("int $0x80" ::"a"(1), "b"(0)); }
END
    ./app || cannot_run "the kernel runs no 32-bit programs"
    record perf.data --all-user -F 500 --call-graph dwarf ./app
    diagnose
    worst_is other-architecture
    follow other-architecture
    at_least "$(trace-fold -q perf.data | share '_start;spin')" 90
}

@test "a call-graph term of the event does not defeat the command that is given" {
    perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock/call-graph=dwarf,stack-size=256/u --user-callchains -F 500 -m "$(buffer_size)" "$APP" frames
    diagnose
    worst_is snapshot-too-small
    follow snapshot-too-small
    diagnose
    mostly_whole
}

@test "no-unwind-info for want of a file is cured by the file, without recording again" {
    cp "$APP" app
    record perf.data --all-user -F 500 --call-graph dwarf -- ./app recursion 1
    mkdir kept && mv app kept
    diagnose
    worst_is file-missing "$PWD/app"
    says no-unwind-info remedy "Pass app with --symbol-path DIR"
    trace-diagnose --json --symbol-path kept perf.trace >diagnosis.json
    gone no-unwind-info "$PWD/app"
    mostly_whole
}

@test "a recursion counts once in a finding's samples" {
    gcc -O1 -Wl,--build-id "$PROGRAMS/cut_stacks.c" -o whole
    strip --keep-symbol=hot_leaf -o app whole
    leaf=$(address_of whole hot_leaf 4) inside=$(address_of whole recurse 4)
    sample_at "$PWD/app" >perf.data <<END
$leaf
$leaf $inside $inside $inside
$leaf $inside $inside
$inside $inside $inside $inside
$inside
END
    diagnose
    equal "$(finding stripped samples)" 4
    equal "$(finding stripped leaf_samples)" 2
}

@test "mid-exec is told of the samples inside exec, and asks for nothing" {
    need_kernel_samples
    # shellcheck disable=SC2016
    record perf.data -F 10000 -g -- sh -c 'for i in $(seq 100); do env true; done'
    diagnose
    at_least "$(finding mid-exec samples)" 1
    says mid-exec remedy "None is needed"
}

@test "lost samples and a lost mapping are told, and the larger buffer cures both" {
    gcc -O1 -D_GNU_SOURCE "$PROGRAMS/stall_perf.c" -o stall -ldl
    gcc -O1 -shared -fPIC -DHOT=in_plugin "$PROGRAMS/plugin_swap.c" -o plugin.so
    record perf.data -F 4000 -m 1 -- ./stall ./plugin.so
    diagnose
    at_least "$(finding mapping-lost leaf_samples)" 10
    at_least "$(finding samples-lost samples)" 300
    says mapping-lost evidence "The kernel dropped $(finding samples-lost samples | sed -E 's/(.)(...)$/\1,\2/') records"
    ((EUID == 0)) || cannot_run "a buffer of 16M needs root"
    follow mapping-lost
    diagnose
    gone mapping-lost
    gone samples-lost
}

# No timer is fast enough to be throttled, but this tracepoint counts nanoseconds.
@test "throttling is told as often as perf counts it, until the rate is lower" {
    perf record -q --no-buildid-cache --no-bpf-event -e sched:sched_stat_runtime -c 10 --no-period -o perf.data \
        "$APP" frames || cannot_run "tracepoints are not available"
    throttles=$(perf report --stats | awk '$1 == "THROTTLE" && !seen++ { print $3 }')
    at_least "$throttles" 1
    diagnose
    says throttled evidence "paused $throttles time"
    grep -F '[throttled]' diagnosis.txt
    record perf.data -F 99 -- "$APP" recursion 1
    diagnose
    gone throttled
}

@test "kernel-excluded is told of --all-user, and not without it" {
    need_kernel_samples
    record_app fp recursion 1
    diagnose
    grep -F '[kernel-excluded]' diagnosis.txt
    record perf.data -g "$APP" recursion 1
    diagnose
    gone kernel-excluded
}

@test "kernel-excluded is told of a user whom perf does not let see the kernel" {
    need_unprivileged
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || cannot_run "kernel.perf_event_paranoid is not 2"
    unprivileged perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock "$APP" recursion 1
    diagnose
    says kernel-excluded remedy kernel.perf_event_paranoid
}

@test "a truncated file comes first, with exit status 3" {
    record_app dwarf recursion 1
    truncate -s $(($(stat -c %s perf.data) / 2)) perf.data
    diagnose
    worst_is truncated
    says truncated evidence "perf.data: "
    run -3 trace-diagnose perf.data
}

@test "a merge tells its failed and cut pieces, and counts those after them" {
    record_app fp recursion 1
    samples=$(perf script -G -F tid | wc -l)
    head -c 2000 perf.data >cut.data
    trace-symbolize --label rank=0 perf.data >0.trace
    run -3 trace-symbolize --label rank=1 cut.data -o 1.trace
    trace-symbolize --label rank=2 absent.data >2.trace || (($? == 1))
    trace-symbolize --label rank=3 perf.data >3.trace
    cat ./?.trace >merged.trace
    run -3 trace-diagnose --json merged.trace -o diagnosis.json
    equal "$(finding truncated title)" "2 of 4 recordings failed or are cut short"
    says truncated evidence "cut.data: "
    says truncated evidence "absent.data: No such file or directory (rank=2, 0 samples read)"
    at_least "$(jq .samples diagnosis.json)" $((2 * samples))
}

@test "a user who may not sample the kernel is advised call chains that the kernel allows" {
    need_perf
    need_unprivileged
    # shellcheck disable=SC2016 # for the inner shell
    unprivileged perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock:u -m 16 -F 299 -- \
        sh -c 'i=0; while [ $((i += 1)) -lt 100000 ]; do :; done'
    diagnose
    says no-call-chains command "--call-graph dwarf --user-callchains"
    unprivileged bash -c "$(finding no-call-chains command)"
    diagnose
    gone no-call-chains
}
