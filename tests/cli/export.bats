#!/usr/bin/env bats
# trace-export, judged by the programs that read its formats.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings
load ../lib/browser

FORMATS=(pprof perf-script speedscope)

export_as() {
    trace-export -q "${DEMO_SYMBOLS[@]}" --format "$@"
}

fold() {
    trace-fold -q "${DEMO_SYMBOLS[@]}" "$@"
}

pprof() {
    go tool pprof "$@" 2>pprof.errors
}

# The weight of each leaf function, as "WEIGHT NAME", sorted.
leaves_by_pprof() {
    pprof -top -nodefraction=0 -nodecount=9999 -sample_index=samples "$1" |
        sed -nE 's/ \((partial-)?inline\)$//; s/^ *([1-9][0-9]*)( +[0-9.e-]+%?){4} +/\1 /p' | sort
}

leaves_of_folded() {
    sed -E 's/.*;//; s/_\[i\] / /' | awk '{ w = $NF; sub(/ [0-9]+$/, ""); sum[$0] += w }
        END { for (name in sum) print sum[name], name }' | sort
}

fold_speedscope() {
    jq -r '.shared.frames as $frames | .profiles[] | [.samples, .weights] | transpose[] |
        "\(.[0] | map($frames[.].name) | join(";")) \(.[1])"' | trace-fold -q
}

@test "pprof has the recordings' totals and trace-fold's top functions" {
    need go
    for name in demo dwarf flat threads; do
        export_as pprof -o profile "$RECORDINGS/$name.data"
        equal "$(pprof -raw profile | awk '/^ +[0-9]+ +[0-9]+: / { n += $1; p += $2 } END { print n "\t" p }')" \
            "$(grep "^$name.data" "$RECORDINGS/totals.tsv" | cut -f2,3)"
        diff <(leaves_by_pprof profile) <(fold --samples "$RECORDINGS/$name.data" | leaves_of_folded)
        equal "$(<pprof.errors)" ""
    done
}

@test "pprof has the program's mapping, its build ID, inlined calls and lines" {
    need go readelf
    export_as pprof -o profile "$RECORDINGS/demo.data"
    pprof -top -lines profile >top
    grep -qx 'File: render' top
    grep -qx "Build ID: $(readelf -n "$RECORDINGS/bin/render" | awk '/Build ID/ { print $3 }')" top
    grep -q 'Total samples = 483.75ms' top
    grep -qE '(render|codec)\.c:[0-9]+ \(inline\)$' top
    export_as pprof --no-inline -o profile "$RECORDINGS/demo.data"
    pprof -top profile >top
    run -1 grep inline top
}

@test "pprof can pick samples by thread, pid and label" {
    need go
    trace-symbolize -q --label rank=0 "$RECORDINGS/flat.data" >both
    trace-symbolize -q --label rank=1 "$RECORDINGS/threads.data" >>both
    export_as pprof -o profile both
    local key value count
    trace-json -q both | jq -r '"thread \(.comm)", "pid \(.pid)", "tid \(.tid)", "rank \(.labels.rank)",
        "host \(.labels.host)"' | sort | uniq -c >expected
    at_least "$(wc -l <expected)" 8
    while read -r count key value; do
        pprof -top -nodefraction=0 -sample_index=samples -tagfocus="$key=^$value\$" profile >top
        grep -q "^Showing nodes accounting for $count," top
    done <expected
}

@test "pprof shows names as they are, and counts samples that have no frames" {
    need go
    printf '%s\n' 'main;<module> (app.py:1) 2' 'main;v<int>::operator() 3' 'main;[libfoo.so] 4' ' 5' >in
    export_as pprof -o profile in
    diff <(leaves_by_pprof profile) <(fold in | leaves_of_folded)
}

@test "perf-script is read back with the same stacks, threads and times" {
    local identity='[.event, .time_ns, .pid, .tid, .cpu, .comm, .period]'
    for recording in "$RECORDINGS"/*.data; do
        export_as perf-script -o text "$recording"
        diff <(fold --all --tid text) <(fold --all --tid "$recording")
        diff <(trace-json -q text | jq -c "$identity") <(trace-json -q "$recording" | jq -c "$identity")
    done
}

@test "perf-script gives kernel frames the addresses that perf gives them" {
    need_kernel_samples
    # perf script drops a whole chain if a stray word in its user part is a small negative number.
    record copy.data -g --kernel-callchains -- dd if=/dev/zero of=/dev/null count=200000 status=none
    perf script -i copy.data -F ip,dso | awk '/kernel.kallsyms/ { print $1 }' >expected
    [[ -s expected ]] || cannot_run "kernel addresses are hidden"
    export_as perf-script copy.data | awk '/kernel.kallsyms/ { print $1 }' | diff - expected
}

@test "perf-script of folded stacks is read back as the same lines" {
    printf '%s\n' 'main;run (app.py);mix;inner_[i] 7' 'main;write;ksys_write_[k] 3' >in
    export_as perf-script in | trace-fold --all | diff - in
}

# bats test_tags=extra
@test "stackcollapse-perf.pl reads perf-script" {
    command -v stackcollapse-perf.pl || cannot_run "neither Debian nor conda-forge has stackcollapse-perf.pl"
    export_as perf-script --no-inline "$RECORDINGS/demo.data" | stackcollapse-perf.pl >folded 2>errors
    equal "$(<errors)" ""
    diff <(grep -v '\[' folded) <(fold --no-inline "$RECORDINGS/demo.data" | grep -v '\[')
}

@test "speedscope has trace-fold's stacks, in a profile for each thread" {
    for recording in "$RECORDINGS"/*.data; do
        diff <(export_as speedscope "$recording" | fold_speedscope) \
            <(fold --no-comm "$recording" | sed 's/_\[i\]//g' | trace-fold -q)
    done
    export_as speedscope -o profile "$RECORDINGS/threads.data"
    equal "$(jq '.profiles | length' profile)" \
        "$(trace-json -q "$RECORDINGS/threads.data" | jq -c '[.comm, .tid]' | sort -u | wc -l)"
    jq -e '.profiles | all(.unit == "nanoseconds" and .endValue == (.weights | add)) and
        (map(-.endValue) | . == sort)' profile
}

need_speedscope() {
    [[ -n ${SPEEDSCOPE:-} ]] || skip "SPEEDSCOPE is not set to speedscope's dist/release"
}

# bats test_tags=extra
@test "speedscope meets its published schema" {
    need_speedscope
    printf 'main;"\\\xff\x1b 1\n 2\n' >awkward
    echo '# perf version : 6.1' >no-samples
    for input in "$RECORDINGS"/{demo,threads}.data awkward no-samples; do
        export_as speedscope -o profile "$input"
        /usr/bin/python3 -m jsonschema -i profile "$SPEEDSCOPE/file-format-schema.json"
    done
}

# shown_by_speedscope FORMAT: the rows of its table for the demo, as "FUNCTION SELF-MILLISECONDS".
shown_by_speedscope() {
    export_as "$1" -o profile "$RECORDINGS/demo.data"
    echo "speedscope.loadFileFromBase64('profile', '$(base64 -w0 profile)')" >load.js
    page_in_browser "$SPEEDSCOPE/index.html#localProfilePath=$PWD/load.js&view=sandwich" |
        sed 's|<tr|\n&|g; s|</td>|\t|g' | sed -n '/^<tr/s/<[^>]*>//gp' |
        awk -F '\t' 'NF > 3 { print $3, $2 ~ /ms/ ? $2 + 0 : 0 }'
}

# speedscope weighs a sample of perf script's text by the time to the next, not by its period.
# bats test_tags=extra
@test "speedscope itself opens its format and perf-script" {
    need chromium
    need_speedscope
    milliseconds=$(fold "$RECORDINGS/demo.data" | grep -F ';mix_[i] ' | total | awk '{ print $1 / 1e6 }')
    equal "$(shown_by_speedscope speedscope | sed -n 1p)" "mix $milliseconds"
    shown_by_speedscope perf-script | cut -d' ' -f1 >functions
    equal "$(sed -n 1p functions)" mix
    equal "$(grep -cxE 'main|render_frame|trace_ray|intersect|shade|codec_encode' functions)" 6
}

@test "a clock counts nanoseconds under any name, and other events do not" {
    need_perf
    perf record -q --no-buildid-cache --no-bpf-event -e task-clock/name=busy/u -e page-faults/period=1/u \
        -o perf.data awk 'BEGIN { for (i = 0; i < 3e6; i++); }'
    export_as speedscope -e busy perf.data | jq -e '.profiles[0].unit == "nanoseconds"'
    trace-symbolize -q perf.data | export_as speedscope -e busy | jq -e '.profiles[0].unit == "nanoseconds"'
    export_as speedscope -e page-faults/period=1/u perf.data | jq -e '.profiles[0].unit == "none"'
}

@test "no frame of perf-script starts with a bracket, which its readers would drop" {
    echo 'main;(anonymous namespace)::f;(program) 1' >in
    export_as perf-script in >text
    equal "$(awk '/^\t/ { print $2 }' text | xargs)" "::(program) ::(anonymous main"
    trace-fold text | diff - in
}

@test "control characters in a name do not reach perf-script" {
    equal "$(printf 'main;a\033[2Jb 1\n' | export_as perf-script | sed -n 2p | xargs -0)" \
        "$(printf '\t%16s %s' 0 'a\x1b[2Jb ([unknown])')"
}

@test "events are never added up silently" {
    for format in pprof speedscope; do
        run --separate-stderr -0 trace-export --format $format -o profile "$RECORDINGS/two-events.data"
        [[ $stderr == *"the event with most samples"* ]]
    done
    run --separate-stderr -0 trace-export --format perf-script "$RECORDINGS/two-events.data"
    [[ $stderr == *"writing 2 events"* ]]
    for event in $(trace-json --info "$RECORDINGS/two-events.data" | jq -r '.events[].name'); do
        local expected
        expected=$(fold -e "$event" "$RECORDINGS/two-events.data" | total)
        equal "$(export_as speedscope -e "$event" "$RECORDINGS/two-events.data" | fold_speedscope | total)" "$expected"
        equal "$(export_as perf-script -e "$event" "$RECORDINGS/two-events.data" | fold | total)" "$expected"
    done
}

@test "all formats show Python stacks as trace-fold does" {
    need go
    echo '_start;_PyEval_EvalFrameDefault;py::run:/a/app.py;_PyEval_Vector;dgemm 2' >in
    for view in mixed all only; do
        fold --python $view in >expected
        export_as speedscope --python $view in | fold_speedscope | diff - <(trace-fold expected)
        export_as perf-script --python $view in | trace-fold --python all | diff - expected
        export_as pprof --python $view -o profile in
        diff <(leaves_by_pprof profile) <(leaves_of_folded <expected)
    done
}

@test "each format has the same bytes from a recording and from its stream" {
    for recording in "$RECORDINGS"/*.data; do
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream "$recording"
        for format in "${FORMATS[@]}"; do
            cmp <(export_as "$format" "$recording") <(export_as "$format" stream)
        done
    done
}

@test "a format must be named, and pprof is not written to a terminal" {
    run -2 trace-export "$RECORDINGS/flat.data"
    [[ $output == *"--format is needed"* ]]
    need script
    run -2 script -qec "trace-export --format pprof $RECORDINGS/flat.data" /dev/null </dev/null
    [[ $output == *"would go to a terminal"* ]]
}
