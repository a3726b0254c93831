#!/usr/bin/env bats
# Fresh recordings, made in each way that perf can, against perf script.
load ../lib/setup
load ../lib/recordings

setup_file() {
    export FAMILY=$BATS_FILE_TMPDIR/family
    gcc -O0 -g -pthread "$PROGRAMS/family.c" -o "$FAMILY"
}

# Makes ./swap, and first.so and other.so for it to load.
build_plugins() {
    gcc -O0 "$PROGRAMS/plugin_swap.c" -o swap -ldl
    for name in first other; do
        gcc -O0 -shared -fPIC "-DHOT=hot_$name" "$PROGRAMS/plugin_swap.c" -o "$name.so"
    done
}

same_samples_as_perf() {
    samples_by_perf "$1" >expected
    at_least "$(wc -l <expected)" "${2:-20}"
    samples_by_us "$1" | diff - expected
}

@test "every sample is perf's, with and without call chains, compressed, and in a directory" {
    need_perf
    for options in --bpf-event -g "-g -z" "-g --threads" "-z --threads" --buildid-mmap "-g -k mono" \
        "-g -d --sample-cpu -W --data-page-size --code-page-size -I --user-regs --all-cgroups"; do
        rm -rf perf.data
        # shellcheck disable=SC2086 # several options
        record perf.data $options "$FAMILY" || [[ $options == *cgroups ]]
        [[ ! -e perf.data ]] || same_samples_as_perf perf.data
    done
}

@test "a fork keeps its parent's mappings, and a thread has the name that it gave itself" {
    need_perf
    record perf.data -g "$FAMILY"
    trace-fold --pid perf.data >folded
    parent=$(grep -m1 ';main;hot_in_parent ' folded | cut -d';' -f1)
    child=$(grep -m1 ';main;hot_in_child ' folded | cut -d';' -f1)
    [[ $parent == family-* && $child == family-* && $parent != "$child" ]]
    equal "$(grep ';hot_in_thread' folded | cut -d';' -f1 | sort -u)" "worker-${parent#family-}"
}

@test "perf record -o - can be piped in, compressed too" {
    need_perf
    for options in -g "-g -z"; do
        # shellcheck disable=SC2086 # several options
        record - $options "$FAMILY" | tee saved | trace-fold --samples >folded
        at_least "$(share ';hot_in_(parent|thread|child)' <folded)" 80
        trace-fold --samples saved | diff - folded
    done
}

@test "events with different layouts are kept apart" {
    need_perf
    record perf.data -e task-clock/period=900000,call-graph=fp/ -e page-faults/period=1/u "$FAMILY"
    same_samples_as_perf perf.data
    run --separate-stderr -0 trace-fold --samples perf.data
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == *"using cpu-clock"*"--event picks another: "*task-clock* ]]
    equal "$(total <<<"$output")" "$(grep -c ^cpu-clock expected)"
    equal "$(trace-fold --samples --event page-faults/period=1/u perf.data | total)" \
        "$(grep -c ^page-faults expected)"
}

@test "under leader sampling each counter weighs what it counted" {
    need_perf
    perf record -q --no-buildid-cache -e '{cpu-clock,task-clock}:S' -o perf.data "$FAMILY"
    same_samples_as_perf perf.data
    equal "$(cut -d' ' -f1 expected | cut -d: -f1 | sort -u | xargs)" "cpu-clock task-clock"
}

@test "tracepoints are read from a file and from a pipe" {
    need_perf
    tracepoint=(perf record -q --no-buildid-cache -g -e sched:sched_process_exit)
    "${tracepoint[@]}" -o perf.data "$FAMILY" || cannot_run "tracepoints are not available"
    "${tracepoint[@]}" -o - "$FAMILY" >pipe.data
    for recording in perf.data pipe.data; do
        equal "$(trace-json --info "$recording" | jq -c '[.events[] | [.name, .samples]]')" \
            '[["sched:sched_process_exit",3]]'
    done
}

@test "a recording without timestamps is read in the order it was written" {
    need_perf
    record perf.data --no-timestamp --per-thread -c 500000 "$FAMILY"
    same_samples_as_perf perf.data
    equal "$(trace-json perf.data | jq -s 'map(has("time_ns")) | any')" false
    at_least "$(trace-fold perf.data | share hot_in_parent)" 80
}

@test "perf record -p names a process that was already running" {
    need_perf
    "$FAMILY" forever 3>&- &
    busy=$!
    # perf gives up if a thread ends while it attaches, so wait until the worker has come and gone.
    wait_for grep -qs "^State:.Z" "/proc/$(wait_for pgrep -P "$busy")/status"
    wait_for grep -qx "Threads:.1" "/proc/$busy/status"
    record perf.data -g -p "$busy" -- bash -c "$(while_it_runs "$busy")" || true
    kill "$busy"
    at_least "$(trace-fold perf.data | share ';hot_in_(parent|thread|child)')" 80
}

@test "a library loaded where another was unloaded has its own names" {
    need_perf
    build_plugins
    record perf.data ./swap ./first.so ./other.so >addresses
    equal "$(sort -u addresses | wc -l)" 1
    equal "$(trace-json perf.data | jq -r '.stack[0].function // empty' | grep ^hot_ | uniq | xargs)" \
        "hot_first hot_other"
}

@test "a program rebuilt during the recording does not get the new build's names" {
    need_perf
    build_plugins
    record perf.data -F 20000 sh -c 'cp first.so lib.so; ./swap ./lib.so; mv other.so lib.so; ./swap ./lib.so'
    equal "$(trace-json -q perf.data | jq -r '.stack[0] | select(.module // "" | endswith("/lib.so"))
        | .function // .unknown' | grep -E '^(hot_|file-)' | uniq | xargs)" "file-changed hot_other"

    gcc -O0 -shared -fPIC -DHOT=hot_never_run "$PROGRAMS/plugin_swap.c" -o next.so
    record perf.data sh -c './swap ./lib.so; mv next.so lib.so'
    at_least "$(trace-fold -q --why perf.data | share 'lib.so: file-changed')" 80
}

@test "a killed perf record gives its samples, a message and exit 3" {
    need_perf
    # The workload is perf's child, and kills it once some samples have reached the file.
    # shellcheck disable=SC2016 # for the inner shell
    record perf.data -g -m 2 sh -c '"$0"; kill -KILL $PPID' "$FAMILY" || true
    run --separate-stderr -3 trace-fold --samples perf.data
    [[ $stderr == *"trace-fold: perf.data: truncated"* ]]
    at_least "$(share ';hot_in_' <<<"$output")" 50
}

@test "--kernel-callchains gives stacks that are known not to be whole" {
    need_perf
    record perf.data -g --kernel-callchains "$FAMILY"
    equal "$(trace-json -q perf.data | jq -r .stack_end | sort -u)" user-stack-missing
}
