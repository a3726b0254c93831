#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup

write_profiles() {
    printf '%s\n' 'main;slower 1000' 'main;steady 8000' 'main;gone 1000' >before
    printf '%s\n' 'main;slower 3000' 'main;steady 8100' 'main;new 400' >after
}

@test "the largest changes come first, and one that noise could explain is marked" {
    write_profiles
    equal "$(trace-diff before after | tail -n +4)" "\
  Before     After       Self       Total   Function
 100.00%   115.00%    +15.00%     +15.00%   [all]
  10.00%    30.00%    +20.00%     +20.00%   slower
  10.00%     0.00%    -10.00%     -10.00%   gone
   0.00%     4.00%     +4.00%      +4.00%   new
  80.00%    81.00%     +1.00%~     +1.00%~  steady
   0.00%     0.00%     +0.00%~    +15.00%   main"
    equal "$(trace-diff --format json --top 1 before after | jq -c '.rows | map([.name, .self.before,
        .self.after, .self.change_percent, .self.noise])')" '[["slower",1000,3000,20,false]]'
}

@test "--normalize scales to equal totals" {
    printf '%s\n' 'a 1000' 'b 3000' >before
    printf '%s\n' 'a 3000' 'b 9000' >after
    equal "$(trace-diff --normalize --format json before after | jq -c '.rows | map(.self.change_percent)')" "[0,0]"
    equal "$(trace-diff --normalize --format json before after |
        jq -c '[.event, (.all.after_period * .scale | round), .all.before_period]')" '["samples",4000,4000]'
    equal "$(trace-diff --normalize --format folded before after | paste -sd,)" "a 1000 1000,b 3000 3000"
}

@test "--format folded feeds flamegraph.pl's differential mode" {
    write_profiles
    trace-diff --format folded before after >stacks
    equal "$(paste -sd, stacks)" "main;gone 1000 0,main;new 0 400,main;slower 1000 3000,main;steady 8000 8100"
    flamegraph=$(command -v flamegraph.pl || echo /usr/share/perl5/Devel/NYTProf/flamegraph.pl)
    [[ -e $flamegraph ]] || skip "flamegraph.pl is not installed"
    perl "$flamegraph" stacks | grep -F '<title>slower (3,000 samples, 26.09%; +17.39%)'
}

@test "--fail-over exits 1 for growth that is over the limit and beyond noise" {
    write_profiles
    run --separate-stderr -1 trace-diff --fail-over 19 -o table before after
    [[ $stderr == "trace-diff: slower grew by 20.00%"* && -s table ]]
    run -0 trace-diff --fail-over 21 before after
    run -0 trace-diff --fail-over 0 before before
    echo 'a 10' >few
    echo 'a 14' >few-more
    run -0 trace-diff --fail-over 5 few few-more
}

@test "--fail-over sees growth that is spread over many functions" {
    seq -f 'f%g 1000' 100 >before
    seq -f 'f%g 1200' 100 >after
    run -1 trace-diff --fail-over 10 before after
    [[ $output == *"the total grew by 20.00%"* ]]
}

@test "two builds of a program compare by name" {
    need_perf
    gcc -O0 "$PROGRAMS/plugin_swap.c" -o swap -ldl
    gcc -O0 -shared -fPIC -DHOT=hot_spot "$PROGRAMS/plugin_swap.c" -o old.so
    gcc -O1 -shared -fPIC -DHOT=hot_spot "$PROGRAMS/plugin_swap.c" -o new.so
    record old.data ./swap ./old.so
    record new.data ./swap ./new.so
    equal "$(trace-diff -q --normalize --format json old.data new.data |
        jq -c '.rows | map(select(.name == "hot_spot") | .self | .before_percent > 80 and .after_percent > 80)')" "[true]"
}

@test "different events compare only as shares, and it takes two readable inputs" {
    write_profiles
    run -1 trace-diff before "$RECORDINGS/demo.data"
    [[ $output == *"--normalize compares their shares"* ]]
    run -0 trace-diff --normalize before "$RECORDINGS/demo.data"
    run -2 trace-diff before
    run -1 trace-diff before absent
}

@test "two events that are both named are one, and naming one says what is left out" {
    echo 'app 1 1.0: 5 cycles: 1 f (/app)' >before
    echo 'app 1 1.0: 7 cycles:u: 1 f (/app)' >after
    equal "$(trace-diff -q --format folded -e cycles -e cycles:u before after)" "app;f 5 7"
    run -1 trace-diff -e cycles before after
    equal "$output" "trace-diff: after: there are no samples of that event; repeat --event to add another"
    run -1 trace-diff -e absent before after
    [[ $output == *"there is no event 'absent'"* ]]
    run -0 trace-fold -e cycles before after
    [[ $output == *"leaving out cycles:u; another --event adds it"* ]]
}

@test "a lambda that has moved in its file is the same function" {
    echo 'main;main::{lambda at 2:23}::operator() 900' >before
    echo 'main;main::{lambda at 3:23}::operator() 900' >after
    run -0 trace-diff --fail-over 5 --format folded before after
    equal "$output" "main;main::{lambda}::operator() 900 900"
}

@test "--no-comm lines up two builds under different names" {
    echo 'old 1 1.0: 5 cycles: 1 f (/old)' >before
    echo 'new 1 1.0: 7 cycles: 1 f (/new)' >after
    equal "$(trace-diff --format folded --no-comm before after)" "f 5 7"
}
