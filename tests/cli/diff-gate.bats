#!/usr/bin/env bats
# trace-diff with several runs on each side.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup

# runs SIDE FUNCTION WEIGHT...: adds the function to a file for each run.
runs() {
    local run=0 weight
    for weight in "${@:3}"; do
        run=$((run + 1))
        echo "main;$2 $weight" >>"$1-$run"
    done
}

gate() {
    trace-diff --fail-over 5 "$@" --before old-* --after new-*
}

@test "the spread between runs decides, where two runs alone would fail" {
    runs old work 100000 120000 90000 110000 80000
    runs new work 125000 90000 115000 100000 105000
    run -1 trace-diff --fail-over 5 old-1 new-1
    run --separate-stderr -0 gate
    [[ $output == "500000 samples in 5 runs before, 535000 in 5 runs after."*"+7.00%~"* ]]
    [[ $stderr == *"grew by 7.00% of the old total, but there are too few runs to tell"* ]]
    equal "$(gate -q --format json | jq -c '[.verdict, .grown, .before_runs, .after_runs]')" '["undecided","work",5,5]'
    run --separate-stderr -1 trace-diff --fail-over 5 --before old-1 --after new-{1,3}
    [[ $stderr == *"one run on a side is too few"* ]]
}

# With 8 degrees of freedom, tables give t = 2.306 for a chance of 2.5%, and 2.752 for half of that.
# These runs have a standard error of 1000.
@test "the limits are those of Student's t, corrected for the number of functions" {
    verdict() {
        rm -f old-* new-*
        runs old work 18000 19000 20000 21000 22000
        runs new work $((18000 + $1)) $((19000 + $1)) $((20000 + $1)) $((21000 + $1)) $((22000 + $1))
        gate -q --format json "${@:2}" 2>/dev/null | jq -r .verdict
    }
    equal "$(verdict 900)" passed
    equal "$(verdict 2300 --watch-whole) $(verdict 2310 --watch-whole)" "undecided regressed"
    equal "$(verdict 2745) $(verdict 2758)" "undecided regressed"
    # With 3 it is 3.182.
    rm old-* new-*
    runs old work 20000 20000
    runs new work 20182 24182 24182 24182
    equal "$(gate -q --format json --watch-whole | jq -r .verdict)" undecided
    rm new-*
    runs new work 20200 24200 24200 24200
    run -1 gate --watch-whole
}

@test "a renamed function fails only a gate that watches each function" {
    runs old 'parse;scan' 5000 5010 4990
    runs new 'parse_text;scan_text' 5000 4990 5020
    runs old other 5000 5000 5000
    runs new other 5000 5000 5000
    run -1 gate
    gate --watch-whole
    gate --watch '^parse(_text)?$'
    runs new 'parse_text;check' 700 700 700
    runs old gone 700 700 700
    gate --watch-whole
    run --separate-stderr -1 gate --watch '^parse(_text)?$'
    [[ $stderr == *"the total of the watched functions grew by 6.57%"* && $output == *"[watched]"* ]]
    run -0 gate --watch '^parse$'
    [[ $output == *"matches nothing after"* ]]
    run -1 gate --watch nothing
    [[ $output == *"no sampled function matches"* ]]
}

@test "a script can tell a regression from an error" {
    runs old work 1000 1010 990
    runs new work 1200 1210 1190
    run -1 gate
    run -10 gate --regression-status 10
    run -1 gate --regression-status 10 --after absent
    run -2 gate --regression-status 3
    run -2 trace-diff --watch-whole old-1 new-1
}

@test "sides of unequal size compare by their means, however the files are given" {
    runs old work 1000 1000
    runs new work 1000 1000 1000 1000
    equal "$(gate --format json | jq -c '[.all.change_percent, .verdict]')" '[0,"passed"]'
    equal "$(trace-diff --after=new-1 new-2 --top 1 new-3 --before old-1 --format json old-2 | jq -c '[.before_runs, .after_runs]')" '[2,3]'
    equal "$(gate --format folded)" "main;work 2000 2000"
    run -2 trace-diff old-1 --before old-2 --after new-1
    run -2 trace-diff --before old-1 new-1
}
