#!/usr/bin/env bats
# trace-diagnose's views and options, and what the other commands say of missing names.

load ../lib/setup
load ../lib/search
load ../lib/recordings
load ../lib/diagnose

# A recording of two programs: `whole`, and `bare`, which is stripped.
setup_file() {
    need_perf
    cd "$BATS_FILE_TMPDIR" || return
    export WHOLE=$PWD/whole BARE=$PWD/bare KEPT=$PWD/kept DATA=$PWD/perf.data
    build_sought whole -DMILLISECONDS=300
    build_sought bare -DHOT=bare_hot
    put bare kept/bare && strip bare
    record_user perf.data sh -c './whole; ./bare'
}

@test "the first line gives the share of named leaves, as perf counts them" {
    all=$(perf script -i "$DATA" -F ip | wc -l)
    bare=$(perf script -i "$DATA" -F ip,sym,dso | grep -cF "[unknown] ($BARE)")
    cp "$DATA" perf.data
    diagnose
    equal "$(jq .samples diagnosis.json)" "$all"
    equal "$(finding stripped leaf_samples)" "$bare"
    named=$(jq '100 * .attributed / .samples' diagnosis.json | awk '{ printf "%.1f", $1 }')
    equal "$(head -1 diagnosis.txt)" \
        "$named% of $(sed -E 's/(.)(...)$/\1,\2/' <<<"$all") samples have a named leaf function; 0.0% have a whole stack."
    grep -E "^ *$(awk "BEGIN { printf \"%.1f\", 100 * $bare / $all }")%  bare is stripped  \[stripped\]$" diagnosis.txt
}

@test "--modules is a table of the sampled modules, with the files that served" {
    run -0 trace-diagnose --modules --symbol-path "$KEPT" "$DATA"
    equal "$(awk '{ $1 = $2 = ""; print }' <<<"${lines[1]}")" "  $(build_id "$WHOLE" | cut -c1-8) yes yes yes $WHOLE"
    [[ ${lines[2]} == *"yes "*"$BARE" && ${lines[3]} == *"symbols, lines, unwind from $KEPT/bare" ]]
    trace-diagnose --modules "$DATA" | grep -E " no +no +yes +$BARE$"
}

@test "--module lists every place that was tried, in order, from a stream alone" {
    mkdir empty
    trace-symbolize -q --symbol-path empty "$DATA" >perf.trace
    run -0 trace-diagnose --no-default-paths --module bare perf.trace
    [[ $output == *"build ID $(build_id "$BARE")"*" absent "*empty*" found "*"$BARE"*" absent "*"/usr/lib/debug/$(build_id_path "$BARE").debug"* ]]
    [[ $output != *"$WHOLE"* ]]
    for name in "$BARE" "$(build_id "$BARE")" /bar; do
        equal "$(trace-diagnose --module "$name" perf.trace)" "$output"
    done
}

@test "--module fails for a module that was not sampled" {
    run -1 trace-diagnose --module libnothing.so "$DATA"
    [[ $output == *"no module named 'libnothing.so' was sampled"* ]]
}

@test "--json gives each module's build, parts and attempts" {
    run -0 trace-diagnose --json --module bare "$DATA"
    equal "$(jq -c '.modules[] | [.path, .build_id, .has, .attempts[0].place, .attempts[0].outcome]' <<<"$output")" \
        "[\"$BARE\",\"$(build_id "$BARE")\",{\"code\":true,\"symbols\":false,\"lines\":false,\"unwind\":true},\"$BARE\",\"found\"]"
    jq -e 'all(.findings[]; has("reason", "module", "samples", "leaf_samples", "evidence", "remedy"))' <<<"$output"
}

@test "--fail-under exits 1 below the percentage, and still writes the diagnosis" {
    run -1 trace-diagnose --fail-under 90 -o out "$DATA"
    [[ $output == *"--fail-under asks for 90%" ]]
    grep -F '[stripped]' out
    run -0 trace-diagnose --fail-under 50% "$DATA"
    run -0 trace-diagnose --fail-under 90 --symbol-path "$KEPT" "$DATA"
    run -2 trace-diagnose --fail-under 101 "$DATA"
}

@test "a recording without samples says so, and fails any --fail-under" {
    record perf.data -c 10000000000 true
    run -0 trace-diagnose -q perf.data
    equal "${lines[0]}" "There are no samples."
    run -1 trace-diagnose --fail-under 1 perf.data
}

@test "copies of one path in many recordings are one finding and one module" {
    build_sought app -s -Wl,--build-id=none
    record_user perf.data ./app
    trace-diagnose --json perf.data perf.data perf.data >diagnosis.json
    equal "$(jq --arg app "$PWD/app" -c '[([.findings[] | select(.module == $app)] | length),
        ([.modules[] | select(.path == $app)] | length)]' diagnosis.json)" "[1,1]"
}

@test "colour is for a terminal only, and NO_COLOR holds" {
    need script
    [[ $(TERM=xterm script -qec "trace-diagnose '$DATA'" /dev/null </dev/null) == *$'\e[1m'* ]]
    [[ $(TERM=xterm NO_COLOR=1 script -qec "trace-diagnose '$DATA'" /dev/null </dev/null) != *$'\e[1m'* ]]
    [[ $(trace-diagnose "$DATA") != *$'\e'* ]]
}

@test "control characters in a name reach no view, and JSON stays valid" {
    name=$'a\e]0;x\a\n\xffz'
    cp "$BARE" "$name"
    record_user perf.data "./$name"
    for view in --all --modules --module=x; do
        trace-diagnose "$view" perf.data >out
        grep -F 'a\x1b]0;x\x07' out
        run ! grep '[^[:print:]]' out
    done
    trace-diagnose --json perf.data | iconv -f UTF-8 -t UTF-8 | jq -e .samples
}

@test "other commands give one line about missing names, which -q silences" {
    for tool in trace-fold trace-json trace-symbolize; do
        run -0 "$tool" -o out "$DATA"
        equal "${#lines[@]}" 1
        [[ $output =~ ^$tool:\ [0-9.]+%\ of\ samples\ have\ no\ function\ name:\ [0-9.]+%\ in\ bare\ \(stripped\).*trace-diagnose ]]
        run -0 "$tool" -q -o out "$DATA"
        equal "$output" ""
    done
}

@test "they say nothing when over 99% of the samples have a name" {
    build_sought app -static -DMILLISECONDS=400
    record_user perf.data ./app
    run -0 trace-fold -o out perf.data
    equal "$output" ""
}

@test "trace-fold --why gives an unnamed frame the reason and the samples of its finding" {
    cp "$DATA" perf.data
    diagnose
    equal "$(trace-fold -q --why --samples perf.data | grep -F ';[bare: stripped] ' | total)" \
        "$(finding stripped leaf_samples)"
}

@test "many causes still fit the screen, worst first, and the smallest share the last line" {
    make_up perf.data <<'END'
r.comm(5, "app")
r.mmap(5, 0x1000, 0x1000, "//anon")
r.kernel_mmap(0xffffffff81000000, 0x1000, "[kernel.kallsyms]_text", 0xffffffff81000000)
for n in range(1, 9):
    r.mmap(5, n << 20, 0x1000, f"/gone/lib{n}.so")
    for _ in range(10 * n):
        r.sample(5, n << 20, 0x77)
for count, address, mode in (300, 0x1000, USER), (200, 0xffffffff81000010, KERNEL), (136, 0x9000, USER), (4, 0xffffffffc0000000, KERNEL):
    for _ in range(count):
        r.sample(5, address, mode=mode)
r.lost(20)
r.raw(5, words(0, 0, 0, 0, 0, 0, 0, 0))
END
    diagnose --no-default-paths
    equal "$(sed -nE 's/^ *([0-9.%-]+)  .*\[(.*)\]$/\1 \2/p' diagnosis.txt | head -4 | xargs)" \
        "36.0% file-missing 30.0% anonymous-code 20.0% kernel-symbols-missing 13.6% no-mapping"
    says throttled evidence "paused 1 time "
    [[ $(tail -1 diagnosis.txt) == "0.4% more in 1 module"*"; --all lists "* ]]
}

@test "a sample without an address is counted, and has a reason" {
    make_up perf.data <<'END'
r = Recording("TID TIME PERIOD")
r.sample(5, 0x1000)
END
    diagnose
    equal "$(finding no-address samples)" 1
}

@test "imported text is not blamed on files or frame pointers" {
    perf script -i "$DATA" >perf.data
    diagnose
    worst_is imported-unnamed "$BARE"
    says imported-unnamed remedy perf.data
}

# bats test_tags=extra
@test "every recording of the corpus fits the screen, and is diagnosed as its stream is" {
    need_corpus
    for file in "$CORPUS"/perf-data/*; do
        cp -f "$file" perf.data
        diagnose
    done
}
