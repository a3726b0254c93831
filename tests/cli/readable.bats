#!/usr/bin/env bats
# Short names, the terminal's width, unnamed functions, and several events in one table.
load ../lib/setup
load ../lib/names

LONG='mylib::detail::table<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, std::vector<int, std::allocator<int> > >::lookup'

on_terminal() {
    script -qec "stty cols $1; $2" /dev/null </dev/null | sed 's/\r$//; s/\x1b\[[0-9;]*m//g'
}

widest() {
    awk '{ if (length > most) most = length } END { print most }'
}

# two_events: a.c:1 has one fault that weighs 900, and a.c:2 three that weigh 100.
two_events() {
    sample() { printf 'app 5 1.%d: %d %s:\n\t1 %s+0x1 (/app)\n  a.c:%d\n\n' "$RANDOM" "$@"; }
    {
        sample 900 page-faults fill 1
        for weight in 30 30 40; do sample $weight page-faults touch 2; done
        sample 75 cycles touch 2
        sample 25 cycles spin 3
    } >events
}

@test "--short-names drops template arguments, and nothing else" {
    while IFS='|' read -r name short; do
        equal "$(trace-fold --short-names <<<"main;$name 1")" "main;${short:-$name} 1"
    done <<END
$LONG|mylib::detail::table::lookup
a<int>::operator<<|a::operator<<
operator< <int>|operator<
operator<<<a<b> >|operator<<
less::operator()<it<int*>, it<int*> >|less::operator()
operator==<char>|operator==
a<int>::operator->|a::operator->
f<(1>2), decltype (a->b)>::g|f::g
<alloc::vec::Vec<T> as core::ops::Drop>::drop|<alloc::vec::Vec as core::ops::Drop>::drop
core::ptr::drop_in_place::<fn() -> u8>|core::ptr::drop_in_place
main::<lambda()>
java.lang.Object.<init>
<module> (app.py)
unpaired<a<b>
END
}

@test "every command takes it, and functions that become one are added up" {
    printf '%s\n' 'main;f<int> (a.cc:1) 3' 'main;f<long> (a.cc:1) 4' >stacks
    equal "$(trace-fold --short-names stacks)" "main;f 7"
    for command in trace-report trace-json trace-annotate 'trace-diff stacks' 'trace-export --format speedscope'; do
        [[ $($command -q stacks) == *'f<int>'* ]]
        [[ $($command -q --short-names stacks | sed 's/"symbol":"[^"]*"//g') != *'f<int>'* ]]
    done
    equal "$(trace-filter --short-names stacks | trace-fold)" "main;f 7"
}

@test "on a terminal, text fits the width and keeps the function's own name; in a pipe it is whole" {
    need script
    deep=$(printf 'layer%d;' {1..60})
    printf '%s\n' "main;$LONG (a.cc:1) 5" "main;$(printf 'outer%d::' {1..30})own_name 4" "${deep}leaf 3" >stacks
    printf 'int x; // %0200d\n' 0 >a.cc
    for command in trace-report 'trace-report --tree' 'trace-report --all-events' 'trace-diff --top 0 stacks' 'trace-annotate -q'; do
        on_terminal 90 "$command stacks" >screen
        at_least 90 "$(widest <screen)"
        grep -q 'table::lookup' screen
        grep -q '\.\.\..*::own_name' screen
        [[ $($command stacks) == *"$LONG"* ]]
    done
    on_terminal 80 "trace-report --tree stacks" | grep -E '\[60\] leaf$'
    on_terminal 80 "trace-report --format tsv stacks" | grep -F "$LONG"
}

@test "--split-unnamed has a frame for each function of a stripped program, at the address that nm gave it" {
    for kind in -pie -no-pie; do
        gcc -O2 $kind -Wl,--build-id "$PROGRAMS/backtraces.c" -o app
        for function in outer peek; do
            instructions app --disassemble-symbols=$function >$function
            echo "[app+0x$(address_of app $function)] $(wc -l <$function)"
        done | sort >expected
        cat outer peek | sample_at "$PWD/app" >data
        strip app
        trace-fold -q --samples --no-comm --split-unnamed data | diff expected -
        trace-symbolize -q data | trace-fold -q --samples --no-comm --no-default-paths --split-unnamed | diff expected -
        trace-report -q --split-unnamed --format json data | jq -r '.rows[] | "\(.name) \(.self)"' | sort | diff expected -
        equal "$(trace-fold -q --samples --no-comm data)" "[app] $(cat outer peek | wc -l)"
    done
    first=$(head -1 expected | cut -d' ' -f1)
    [[ $(trace-annotate -q --split-unnamed --asm data) == *"$first (app)"* ]]
    equal "$(trace-filter -q --focus "${first#*+}" data | trace-fold -q --samples --no-comm --split-unnamed)" "$(head -1 expected)"
    trace-diagnose data | xargs -0 | grep -e --split-unnamed
}

@test "--all-events has a column for each event, and so has the pprof export" {
    two_events
    equal "$(trace-report --all-events events | tail -n +4)" "\
 cycles  page-faults  Function
  0.00%       90.00%  fill
 75.00%       10.00%  touch
 25.00%        0.00%  spin"
    equal "$(trace-report --all-events --top 2 --format json events | jq -c '[.events[].period], [.rows[] | .events[].self_period]' | xargs)" \
        "[100,1000] [0,900,75,100]"
    equal "$(trace-report --all-events --format tsv -e cycles events | cut -f2,7 | xargs)" "name self_period:cycles touch 75 spin 25"
    run -2 trace-report --all-events --tree events
    trace-export --format pprof --all-events -o profile events
    for event in cycles page-faults; do
        diff <(trace-fold -e $event profile) <(trace-fold -e $event events)
    done
    need go
    go tool pprof -top -sample_index cycles profile 2>/dev/null | grep -E '^ +75 .* touch'
}

@test "trace-annotate ranks by weight, as trace-report does, and its JSON has both" {
    two_events
    equal "$(trace-annotate -q -e page-faults events | grep ': self')" "\
fill (app): self 90.00% (1), total 90.00% (1)
touch (app): self 10.00% (3), total 10.00% (3)"
    equal "$(trace-annotate -q -e page-faults --format json events | jq -c '[.samples, .period, (.lines[] | .self, .self_period)]')" \
        "[4,1000,1,900,3,100]"
}
