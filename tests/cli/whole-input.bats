#!/usr/bin/env bats
# An input is read whole and to the same totals, however it is joined, ordered, named or paced.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

fold() {
    trace-fold -q "${DEMO_SYMBOLS[@]}" --tid "$@"
}

@test "recordings and streams that cat has joined are all read, in any order" {
    cp "$RECORDINGS"/{flat,pipe,compressed}.data .
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream "$RECORDINGS/dwarf.data"
    for first in *.data stream; do
        for second in *.data stream; do
            echo "$first $second"
            fold "$first" "$second" "$first" >expected
            cat "$first" "$second" "$first" | tee joined | fold | cmp - expected
            fold joined | cmp - expected
        done
    done
}

@test "anything else after a perf.data is read or reported, but for a padding of zeroes" {
    whole=$(fold --samples "$RECORDINGS/flat.data" | total)
    head -c 5000 /dev/zero | cat "$RECORDINGS/flat.data" - >padded
    equal "$(fold --samples padded | total)" "$whole"
    echo 'a;b 5' | cat "$RECORDINGS/flat.data" - >with-text
    equal "$(trace-json --info with-text | jq '[.events[].samples] | add')" $((whole + 5))
    echo 'some words' | cat "$RECORDINGS/flat.data" - >with-junk
    run --separate-stderr -3 fold --samples with-junk
    equal "$(total <<<"$output")" "$whole"
    [[ $stderr == *"with-junk: after the end of a recording: not a perf.data"* ]]
}

# samples COUNT EVENT: perf script's text.
samples() {
    awk -v count="$1" -v event="$2" 'BEGIN { while (count--) print "app 1 1.0: 1 " event ": 1 f (/app)" }'
}

@test "--event gives the same samples in every order of inputs" {
    samples 1000 cycles:u >a
    samples 600 cycles:k >b
    samples 7 cycles >c
    for order in "a b c" "a c b" "b a c" "b c a" "c a b" "c b a"; do
        # shellcheck disable=SC2086 # three files
        set -- $order
        equal "$order $(trace-fold -q -e cycles "$@" | total)" "$order 7"
        equal "$(trace-json -q -e cycles "$@" | wc -l) $(trace-filter -q -e cycles "$@" | trace-fold -q | total)" "7 7"
        equal "$(trace-fold -q -e cycles -e cycles:k "$@" | total)" 607
    done
    equal "$(trace-fold -q -e cycles a b | total) $(trace-json -q -e cycles b a | wc -l)" "1600 1600"
    for order in "a c" "c a"; do
        # shellcheck disable=SC2086
        run -1 trace-diff -e cycles $order
        [[ $output == "trace-diff: a: there are no samples of that event"* ]]
    done
}

@test "events of different units are never added" {
    samples 2 cpu-clock >clock
    samples 3 page-faults >faults
    for command in trace-{fold,report,diagnose,annotate,diff} "trace-export --format pprof -o out"; do
        # shellcheck disable=SC2086 # a command and its options
        run -2 $command -e cpu-clock -e page-faults clock faults
        [[ $output == *"cpu-clock counts nanoseconds and page-faults does not"* ]]
    done
    equal "$(trace-json -q -e cpu-clock -e page-faults clock faults | wc -l)" 5
    trace-diff -q --normalize -e cpu-clock -e page-faults clock faults
}

has_lines() {
    (($(wc -l <out) >= $1))
}

# arrives FILE LINES COMMAND: while the pipe is still open, COMMAND has written that many lines.
arrives() {
    rm -f fifo && mkfifo fifo
    sh -c "$3" <fifo >out 3>&- &
    exec 7>fifo
    cat "$1" >&7
    wait_for has_lines "$2"
    exec 7>&-
    wait $! || true
    cmp out <(sh -c "$3" <"$1")
}

@test "what has arrived through a pipe comes out while the pipe stays open" {
    make_up live.data --pipe <<'END'
r.comm(100, "app"); r.mmap(100, 0x400000, 0x10000, "/absent/app")
for _ in range(20):
    for i in range(50): r.sample(100, 0x401000 + i)
    r.round()
END
    arrives live.data 950 'trace-json -q'
    arrives live.data 950 'trace-symbolize -q | trace-filter -q -e cpu-clock | trace-json -q'
    head -c -30 live.data >cut.data
    arrives cut.data 900 'trace-json -q'
    samples 5000 cycles:u >text
    arrives text 4999 'trace-json -q -e cycles'
    seq -f 'main;work;a_longer_name_%.0f 1' 3000 >folded
    arrives folded 3000 'trace-json -q'
    samples 3 cycles >text
    arrives text 2 'trace-json -q'
    echo 'main;work;some_callee 1' >folded
    arrives folded 1 'trace-json -q'
}

@test "a stream is rewritten to the same bytes at any pace, and its samples come out before the pipe closes" {
    seq -f 'main;work;a_longer_name_%.0f 1' 30000 | trace-fold -q >folded
    trace-symbolize -q -o stream folded
    at_least "$(zstd -dc stream | wc -c)" 600000
    half=$(($(stat -c %s stream) / 2))
    { head -c $half stream && sleep 0.4 && tail -c +$((half + 1)) stream && sleep 0.4; } |
        trace-symbolize -q | cmp - stream
    arrives stream 30000 'trace-json -q'
}

@test "a title that comes long before the text does not decide its format" {
    samples 3 cycles >text
    { printf 'run 5\n\n' && sleep 0.5 && cat text; } | trace-fold -q >piped
    trace-fold -q text | diff - piped
}

# shellcheck disable=SC2016 # the dollars are Rust's
@test "a thread that is named as a function would be is not tidied when it is read back" {
    for comm in _ZN3foo3barE py::a:b '??' 'a_[k]' 'a_[j]' 'a$LT$b$LT$' _Reaper; do
        printf '%s  4100 10.000001: 1 cycles:\n\t11 f (/a)\n\n' "$comm" | trace-fold -q >folded
        equal "$(printf %b "$(<folded)")" "$comm;f 1"
        trace-fold -q folded | diff - folded
    done
    equal "$(<folded)" "_Reaper;f 1"
}

@test "the few stray bytes that perf may leave after its file are no damage, and hide no sequel" {
    { cat "$RECORDINGS/demo.data" && printf '\x02\x20\x88\0'; } >stray
    trace-fold -q --samples stray >one
    trace-fold -q --samples "$RECORDINGS/demo.data" | diff - one
    cat stray stray | trace-fold -q --samples >two
    equal "$(total <two)" $((2 * $(total <one)))
}

@test "a pipe and a file give the same pprof" {
    need_perf
    record perf.data --all-user awk 'BEGIN { for (; i < 1e6; i++); }'
    trace-export -q --format pprof -o direct perf.data
    trace-symbolize -q perf.data | trace-export -q --format pprof | cmp - direct
    trace-export -q --format pprof < <(cat perf.data) | cmp - direct
}

@test "what a command writes of awkward names is read back with the same names and weights" {
    for seed in 1 2 3 4 5; do
        echo "seed $seed"
        { head -c 20 "$ROOT/fixtures/frozen/stream-1.trace" &&
            python3 "$ROOT/tests/lib/hostile_names.py" $seed | zstd -c; } >stream
        for options in --all --no-comm "--no-comm --reverse" --tid; do
            # shellcheck disable=SC2086 # several options
            trace-fold -q $options stream >folded
            equal "$(total <folded)" "$(trace-json -q stream | jq -s 'map(.period) | add')"
            trace-fold -q --raw-names folded | diff - folded
        done
        trace-export -q --format perf-script stream >script
        trace-export -q --format perf-script --raw-names script | diff - script
        diff <(trace-fold -q --raw-names --tid script) <(trace-fold -q --tid stream)
    done
}
