#!/usr/bin/env bats
# trace-annotate: its counts, the choice of functions, and its formats.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/names
load ../lib/annotate
load ../lib/recordings

# counts_agree COMPILER FLAG: with perf annotate by instruction, and llvm-symbolizer by line.
counts_agree() {
    need_perf
    build "$@" -g
    record perf.data -g -F 5000 ./app 20000000 >/dev/null
    perf annotate --stdio --show-nr-samples --no-source -d app -i perf.data 2>/dev/null |
        awk '$1 ~ /^[1-9][0-9]*$/ && $2 == ":" && $3 ~ /^[0-9a-f]+:$/ { print "0x" $3, $1 }' |
        tr -d : | sort >by_perf
    # perf lists a sample in the PLT only now and then, so neither side has those.
    instructions app --section=.plt | sed 's/.*/\/^0x& \/d/' | sed -i -f - by_perf
    at_least "$(total <by_perf)" 30
    query '.instructions[] | select(.self > 0 and (.function // "@" | test("@|^\\.") | not))
        | "\(.address) \(.self)"' --module app | sort | diff - by_perf

    cut -d' ' -f1 by_perf | llvm-symbolizer --output-style=JSON -e app |
        jq -r '.Symbol[0] | "\(.FileName):\(.Line)"' | paste - by_perf |
        awk '$1 !~ /:0$/ { sum[$1] += $3 } END { for (line in sum) print line, sum[line] }' |
        sort >by_llvm
    query '.lines[] | select(.self > 0) | "\(.file):\(.line) \(.self)"' --module app | sort |
        diff - by_llvm
}

@test "counts equal perf annotate's and llvm-symbolizer's: gcc -O0" { counts_agree gcc -O0; }
@test "counts equal perf annotate's and llvm-symbolizer's: gcc -O2" { counts_agree gcc -O2; }
@test "counts equal perf annotate's and llvm-symbolizer's: clang -O0" { counts_agree clang -O0; }
@test "counts equal perf annotate's and llvm-symbolizer's: clang -O2" { counts_agree clang -O2; }

# cost_of COMMENT [OPTION...]: "SELF TOTAL" of that line.
cost_of() {
    query ".lines[] | select(.line == $(line_of "$1")) | \"\(.self) \(.total)\"" "${@:2}"
}

@test "a caller's line and its call have the total, once for each sample under recursion" {
    build gcc -O1 -g && sample_spin
    samples=$(body spin | wc -l)
    equal "$(cost_of recurses)" "0 $samples"
    equal "$(cost_of "calls spin")" "0 $samples"
    equal "$(query '.functions[] | select(.function == "descend") | .total')" "$samples"
    equal "$(query '.instructions[] | select(.total > 0) | "\(.target) \(.self) \(.total)"' \
        --function descend | sort | xargs)" "descend 0 $samples spin 0 $samples"
}

@test "a sample on a call that is also further up its stack counts once there" {
    build gcc -O1 -g
    call=$(body descend | awk '/<descend>/ && /call|bl/ { print $1 }')
    echo "$call $(return_from descend descend)" | sample_at "$PWD/app" >perf.data
    equal "$(query '.instructions[] | select(.total > 0) | "\(.address) \(.self) \(.total)"')" \
        "0x$call 1 1"
}

@test "inlined code counts on its own line, and in the total of the line that called it" {
    build gcc -O2 -g && sample_spin
    inlined=$(body spin | sed 's/ .*//; s/^/0x/' | llvm-symbolizer -e app | grep -c '^mix$')
    at_least "$inlined" 3
    equal "$(cost_of mixes)" "$inlined $inlined"
    read -r self total < <(cost_of "calls mix")
    equal $((total - self)) "$inlined"
    equal "$(cost_of "calls mix" --no-inline)" "$total $total"
    equal "$(query '.functions[] | select(.inlined) | .function')" mix
    equal "$(query '[.instructions[].self] | add' --function spin)" "$(body spin | wc -l)"
}

@test "the text has hot lines in context, and leaves out cold stretches" {
    build gcc -O0 -g
    for caller in "descend spin" "descend spin" "descend spin" "descend descend"; do
        # shellcheck disable=SC2086 # two words
        printf '%x\n' $((0x$(return_from $caller) - 1))
    done | sample_at "$PWD/app" >perf.data
    trace-annotate --context 1 perf.data | tail -n +3 | diff - <(
        cat <<END
descend (app): self 100.00% (4), total 100.00% (4)
   self   total  $PWD/src/app.c
                   25      if (!depth)
 75.00%  75.00%    26          return spin((unsigned)rounds, rounds) / 3; // calls spin
 25.00%  25.00%    27      return descend(depth - 1, rounds) / depth;     // recurses
                   28  }
END
    )
    { body spin | head -1 && body spin | tail -1; } | cut -d' ' -f1 | sample_at "$PWD/app" >perf.data
    equal "$(trace-annotate --context 1 perf.data | tail -n +5 | cut -c18-21 | xargs)" \
        "13 14 15 ... 21 22 23"
    equal "$(trace-annotate --context 1000000 perf.data | tail -n +5 | wc -l)" "$(wc -l <src/app.c)"
}

@test "functions are chosen by name, file, module and rank" {
    build gcc -O1 -g && sample_spin
    equal "$(shown)" "spin mix"
    equal "$(shown --top 1)" spin
    equal "$(shown --function '^m')" "mix main"
    equal "$(shown --function spin --function desc)" "spin descend"
    equal "$(shown --file 'src/*.c' --top 3)" "spin mix descend"
    equal "$(shown --module 'a?p' --function ain)" main
    equal "$(shown --asm)" spin
    equal "$(shown --asm --function mix)" mix
}

@test "a choice that matches nothing says so, and offers the nearest names" {
    build gcc -O1 -g && sample_spin
    run --separate-stderr -1 trace-annotate --function decsend perf.data
    equal "$output" ""
    [[ $stderr == *"no sampled function matches 'decsend'; the nearest: descend, "* ]]
    run -1 trace-annotate --file ap.c perf.data
    [[ $output == *"no sampled file matches 'ap.c'; the nearest: app.c" ]]
    run -1 trace-annotate --module apq perf.data
    [[ $output == *"no sampled module matches 'apq'; the nearest: app" ]]
}

@test "a malformed pattern, map or directory is bad usage" {
    run -2 trace-annotate --function '(' perf.data
    run -2 trace-annotate --source-map old perf.data
    run -2 trace-annotate --source-path absent perf.data
    run -2 trace-annotate --asm --format quickfix perf.data
}

@test "quickfix gives file:line: and a share, hottest first" {
    build gcc -O0 -g
    printf '%x\n' $((0x$(return_from descend spin) - 1)) $((0x$(return_from descend descend) - 1)){,} |
        sample_at "$PWD/app" >perf.data
    equal "$(trace-annotate --format quickfix perf.data)" \
        "$PWD/src/app.c:$(line_of recurses): 66.7% self, 66.7% total in descend
$PWD/src/app.c:$(line_of "calls spin"): 33.3% self, 33.3% total in descend"
    mv src moved
    [[ $(trace-annotate --format quickfix --source-path moved perf.data) == moved/app.c:* ]]
}

@test "a recording and its stream give the same bytes, and every sample is in a function" {
    for recording in "$RECORDINGS"/{demo,dwarf,threads,two-events}.data; do
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream "$recording"
        for form in --top=0 --asm --format={json,quickfix,html}; do
            trace-annotate -q "${DEMO_SYMBOLS[@]}" "$form" "$recording" >direct
            trace-annotate -q "${DEMO_SYMBOLS[@]}" "$form" stream | cmp - direct
        done
        trace-annotate -q --format json stream >annotation
        samples=$(trace-fold -q --samples stream | total)
        equal "$(jq '[.functions[].self] | add' annotation)" "$samples"
        equal "$(jq '[.lines[].self, .functions[].self_without_line] | add' annotation)" "$samples"
    done
}

@test "a stream needs no binary for source, and says that it does for instructions" {
    build gcc -O2 -g && sample_spin
    trace-annotate perf.data >direct
    trace-symbolize -o stream perf.data
    rm app
    trace-annotate stream | cmp - direct
    trace-annotate --asm stream >text
    grep "no instructions: its code was not found" text
    grep "// loops" text
}

@test "py-spy's stacks give Python line by line" {
    printf '%s\n' 'def work():' '    a = 1' '    b = 2' 'work()' >job.py
    printf '%s\n' "<module> ($PWD/job.py:4);work ($PWD/job.py:2) 30" \
        "<module> ($PWD/job.py:4);work ($PWD/job.py:3) 10" >perf.data
    equal "$(query '.lines[] | "\(.function):\(.line)=\(.self),\(.total)"' | xargs)" \
        "work:2=30,30 work:3=10,10 <module>:4=0,40"
    trace-annotate perf.data | grep -E '^ 75.00%  75.00% +2      a = 1$'
}

@test "Python whose log is gone is shown by function, with the reason" {
    need_perf
    need python3
    record perf.data --call-graph dwarf,16384 -F 499 trace-python /usr/bin/python3 "$PROGRAMS/hot_fib.py"
    take_maps
    rm tracesym-*.log
    trace-annotate -q --module python --top 1 perf.data >text
    grep -E '^\S*fib \(python\): self' text
    grep "hot_fib.py" text
    grep "no lines (python-log-missing)" text
}
