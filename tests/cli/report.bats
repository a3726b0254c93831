#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

# rows COLUMNS [OPTION...]: those columns of the report, a row to a line, as jq joins them.
rows() {
    trace-report -q --format json "${@:2}" | jq -r ".rows[] | [$1] | map(tostring) | join(\" \")"
}

write_stacks() {
    printf '%s\n' 'main;a;c 40' 'main;b;c 10' 'main;a 20' 'main;a;a;b 25' 'main;rare 4' 'c 1' >stacks
}

@test "self and total equal perf report's, by function and by module" {
    need perf
    mkdir -p root/tmp
    cp -r "$RECORDINGS/bin" root/tmp/tracesym-demo
    perf_report() {
        perf report -i "$RECORDINGS/demo.data" --symfs root --stdio --children --no-inline -g none \
            -q -s "$1" 2>/dev/null | tr -d % | grep -E "$2" | awk '{ print $NF, $2, $1 }' | sort
    }
    our_report() {
        trace-report -q --no-inline --format tsv --by "$1" "${DEMO_SYMBOLS[@]}" "$RECORDINGS/demo.data" |
            awk -F'\t' '{ print " " $8, $5, $6 }' | grep -E "$2" | cut -c2- | sort
    }
    functions=' (main|render_frame|trace_ray|intersect|shade|load_scene|codec_encode)( |$)'
    perf_report sym "$functions" >expected
    equal "$(wc -l <expected)" 7
    our_report function "$functions" | diff - expected
    perf_report dso ' (render|libcodec.so)( |$)' >expected
    equal "$(wc -l <expected)" 2
    our_report module ' (render|libcodec.so)( |$)' | diff - expected
}

@test "the table is by self, and recursion counts once in a total" {
    write_stacks
    equal "$(rows '.name, .self, .total' stacks | xargs)" "c 51 51 b 25 35 a 20 85 rare 4 4 main 0 99"
    equal "$(rows .name --sort total --top 2 stacks | xargs)" "main a"
    equal "$(rows .name --threshold 40 stacks | xargs)" "c a main"
    equal "$(trace-report --top 1 stacks)" "\
100 samples

   Self    Total   Samples  Function
 51.00%   51.00%        51  c"
}

@test "--callers and --callees show where a function's time comes from and goes" {
    write_stacks
    equal "$(rows '.name, .total' --callers '^c$' stacks | xargs)" "a 40 b 10 [no caller] 1"
    equal "$(rows '.name, .total, .self' --callers '^a$' stacks | xargs)" "main 85 20"
    equal "$(rows '.name, .total' --callees '^a$' stacks | xargs)" "c 40 b 25 [self] 20"
    run -1 trace-report --callers nothing stacks
    [[ $output == *"no sampled function matches 'nothing'"* ]]
    run -2 trace-report --callers '(' stacks
}

@test "--tree goes down to its threshold, from the root or from a function" {
    write_stacks
    equal "$(rows '.depth, .name, .total' --tree --threshold 5 stacks | paste -sd,)" \
        "0 main 99,1 a 85,2 c 40,2 a 25,3 b 25,1 b 10,2 c 10"
    equal "$(rows '.depth, .name, .total' --tree --callers '^c$' stacks | paste -sd,)" \
        "0 c 51,1 a 40,2 main 40,1 b 10,2 main 10"
    equal "$(rows '.depth, .name, .total' --tree --callees '^b$' stacks | paste -sd,)" "0 b 35,1 c 10"
    trace-report --tree stacks | grep -Fx ' 40.00%   40.00%        40      c'
}

@test "--by file and --by line count an inlined call on its own line and on its caller's" {
    source=$ROOT/fixtures/demo/render.c
    call=$(grep -n 'return mix(hit' "$source" | cut -d: -f1)
    options=("${DEMO_SYMBOLS[@]}" "$RECORDINGS/demo.data")
    in_shade=$(trace-fold -q --samples "${options[@]}" | grep ';shade;mix' | total)
    at_least "$(rows '.name, .total' --by line "${options[@]}" | awk "/render.c:$call / { print \$2 }")" "$in_shade"
    [[ $(rows .name --by line --top 1 "${options[@]}") == *render.c:[78] ]]
    equal "$(rows .name --by file --top 2 "${options[@]}" | sed 's|.*/||' | xargs)" "render.c [libcodec.so: stripped]"
}

@test "unknown code has a row for each module and reason" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x1000, "/no/a.so")
r.mmap(5, 0x2000, 0x1000, "/no/b.so")
r.mmap(5, 0x3000, 0x1000, "//anon")
for weight, address in enumerate([0x9000, 0x3000, 0x2000, 0x1000]):
    r.sample(5, address, period=1 + weight)
END
    equal "$(rows .name --no-default-paths perf.data | paste -sd,)" \
        "[a.so: file-missing],[b.so: file-missing],[perf-5.map: anonymous-code],[unknown: no-mapping]"
    equal "$(rows .unknown --no-default-paths --top 1 perf.data)" file-missing
}

@test "--by thread, process, cpu and label, with two hosts' pids kept apart" {
    for host in one two; do
        make_up "$host.data" <<END
r.host("$host")
r.comm(5, "app")
r.comm(5, "worker", tid=6)
r.sample(5, 1, tid=6, cpu=3, period=3 if "$host" == "one" else 2)
r.sample(5, 1, cpu=0, period=1)
END
    done
    equal "$(rows '.name, .self_period' --by thread one.data | paste -sd,)" "worker 5/6 3,app 5/5 1"
    equal "$(rows '.cpu, .self_period' --by cpu one.data | paste -sd,)" "3 3,0 1"
    equal "$(rows '.host, .name, .self_period' --by process one.data two.data | paste -sd,)" \
        "one app 5 4,two app 5 3"
    equal "$(rows '.name, .self' --label host one.data two.data | paste -sd,)" "host=one 2,host=two 2"
}

@test "a name cannot add a column or drive a terminal" {
    make_up perf.data <<'END'
r.comm(5, b"a\tb\x1b[2J")
r.sample(5, 1)
END
    equal "$(trace-report --by thread --format tsv perf.data | awk -F'\t' '{ print NF }' | uniq)" 10
    trace-report --by thread perf.data | grep -F 'a\x09b\x1b[2J 5/5'
}

@test "the Python code of all processes is one module" {
    printf 'python %s 1.0: 1 cpu-clock:\n\t1000 py::f:a.py (/tmp/perf-%s.map)\n\n' 7 7 8 8 >text
    equal "$(trace-report -q --by module --format json text | jq -c '[.rows[] | .name, .self]')" '["python",2]'
}

@test "with native code hidden, it says what the row of the samples without Python is" {
    printf '%s\n' 'main;run (app.py:3);memcpy 75' 'main;finalize 25' >stacks
    run -0 --separate-stderr trace-report --python only stacks
    [[ $output == *" 25.00% "*"[unknown]"* && $stderr == *"[unknown] is the 25.0% that has no Python frame"* ]]
    run -0 trace-report --python mixed stacks
    [[ $output == *finalize* && $output != *unknown* ]]
}
