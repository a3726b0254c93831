#!/usr/bin/env bats
load ../lib/setup
load ../lib/recordings

# kept [OPTION...]: the periods, which number the samples, of those in perf.data that pass.
kept() {
    trace-filter -q "$@" perf.data | trace-json -q | jq .period | xargs
}

folded() {
    trace-filter -q "$@" stacks | trace-fold | paste -sd,
}

make_samples() {
    make_up perf.data <<'END'
second = 10**9
r.comm(5, "app")
r.comm(5, "worker 1", tid=6)
r.comm(9, "other")
r.sample(5, 1, period=1, cpu=0, time=100 * second)
r.sample(5, 1, period=2, cpu=1, time=101 * second, tid=6)
r.sample(5, 2**63, period=3, cpu=2, time=102 * second, mode=KERNEL)
r.sample(9, 1, period=4, cpu=3, time=110 * second)
END
}

@test "samples are picked by process, thread, name, CPU and mode" {
    make_samples
    equal "$(kept --pid 5)" "1 2 3"
    equal "$(kept --tid 6,9)" "2 4"
    equal "$(kept --comm 'worker*' --comm other)" "2 4"
    equal "$(kept --cpu 0,2-3)" "1 3 4"
    equal "$(kept --kernel)" "3"
    equal "$(kept --user --pid 5)" "1 2"
}

@test "--time takes seconds from the start or percentages, and neighbouring spans share no sample" {
    make_samples
    equal "$(kept --time 1-2.5)" "2 3"
    equal "$(kept --time -1) / $(kept --time 1-)" "1 / 2 3 4"
    equal "$(kept --time 0%-15%) / $(kept --time 15%-100%)" "1 2 / 3 4"
    equal "$(dd if=perf.data status=none | trace-filter -q --time 50%- | trace-json -q | jq .period)" 4
}

@test "--event and --label pick samples" {
    trace-json --info "$RECORDINGS/two-events.data" | jq -r '.events[1] | "\(.name) \(.samples)"' >second
    read -r event samples <second
    equal "$(trace-filter -q --event "$event" "$RECORDINGS/two-events.data" | trace-json -q | wc -l)" "$samples"
    make_samples
    for rank in 0 1 2; do trace-symbolize -q --label "rank=$rank" --label job=a perf.data; done >all
    equal "$(trace-filter -q --label rank=0 --label rank=2 --label job=a all | trace-json -q |
        jq -r .labels.rank | uniq | xargs)" "0 2"
    equal "$(trace-filter -q --label rank=0 --label job=b all | trace-json -q)" ""
}

@test "what cannot be parsed, or was not recorded, is an error" {
    make_samples
    for options in "--pid x" "--cpu 3-1" "--tid 1,,2" "--time 5" "--time 3-1" "--user --kernel" "--hide ("; do
        # shellcheck disable=SC2086 # an option and its value
        run -2 trace-filter $options perf.data
    done
    run -1 trace-filter -o out --cpu 0 "$RECORDINGS/demo.data"
    [[ $output == *--sample-cpu* ]]
    echo 'a 1' >stacks
    run -1 trace-filter -o out --time 1-2 stacks
}

@test "--focus, --ignore, --hide and --show-from prune stacks" {
    printf '%s\n' 'main;a;b;a;c 1' 'main;b 2' 'main;c 4' 'b 8' >stacks
    equal "$(folded --focus '^a$')" "main;a;b;a;c 1"
    equal "$(folded --focus '^c$' --ignore '^a$')" "main;c 4"
    equal "$(folded --hide '^b$')" "main 2,main;a;a;c 1,main;c 4"
    equal "$(folded --show-from '^a$')" "a;b;a;c 1"
    run -0 trace-filter -o out --focus typo stacks
    [[ $output == *"no frame matches 'typo'"*"no samples are left"* ]]
}

@test "the four patterns give what pprof's give" {
    need go
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o demo.trace "$RECORDINGS/demo.data"
    top() {
        go tool pprof -top -nodefraction=0 -sample_index=0 "$@" 2>/dev/null |
            awk 'listed { print $1, $4, $6 } /flat%/ { listed = 1 }' | sort
    }
    trace-export -q --format pprof -o whole.pb demo.trace
    for rule in focus=shade 'ignore=shade|libcodec' 'hide=mix|trace_ray' hide=intersect show_from=trace_ray; do
        top "-$rule" whole.pb >expected
        at_least "$(wc -l <expected)" 3
        trace-filter -q "--${rule/show_from/show-from}" demo.trace | trace-export -q --format pprof -o part.pb
        top part.pb | diff - expected
    done
}

@test "--collapse-recursion makes one frame of direct recursion" {
    printf '%s\n' 'main;a;a;a;b 1' 'main;a;b 2' 'main;a;b;a 4' >stacks
    equal "$(folded --collapse-recursion)" "main;a;b 3,main;a;b;a 4"
}

@test "--collapse-recursion sees Python's recursion through the interpreter, but not through an extension" {
    rec='py::rec:a.py (/tmp/perf-7.map)' evaluate='_PyEval_EvalFrameDefault (/bin/python3.8)'
    {
        echo 'python 7 1.0: 1 cpu-clock:'
        printf '\t1000 %s\n' "$rec" "$evaluate" "$rec" 'apply (/fast.so)' "$evaluate" "$rec" "$evaluate" "$rec"
    } >stacks
    equal "$(folded --collapse-recursion)" "python;rec (a.py);apply;rec (a.py) 1"
    equal "$(trace-filter --collapse-recursion --show-from _PyEval stacks | trace-json -q |
        jq -r '.stack[-1].function')" _PyEval_EvalFrameDefault
}

@test "the frames that stay keep their addresses, and with no option nothing changes" {
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o demo.trace "$RECORDINGS/demo.data"
    trace-filter -q demo.trace | cmp - demo.trace
    trace-filter -q --hide '^(mix|main)$' demo.trace | trace-json -q | jq -c '.stack_end, .stack' >got
    trace-json -q demo.trace |
        jq -c '.stack_end, (.stack | map(select(.function != "mix" and .function != "main")))' | diff - got
}

@test "a stack that waits for its files comes through a filter, and is finished later" {
    trace-filter -q --no-default-paths --time 0%-100% "$RECORDINGS/dwarf.data" |
        trace-fold -q "${DEMO_SYMBOLS[@]}" >folded
    at_least "$(share ';main;' <folded)" 90
}
