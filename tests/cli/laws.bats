#!/usr/bin/env bats
# The laws that tracesym(7) states, on every committed recording, on random ones and on public ones.
load ../lib/setup
load ../lib/recordings

TOOLS=(trace-fold "trace-fold --no-inline --tid --why" trace-json "trace-json --info"
    "trace-diagnose --all" "trace-diagnose --json" "trace-export --format perf-script"
    trace-report "trace-report --tree" "trace-report --by thread --format json"
    "trace-filter --collapse-recursion --time 10%-" "trace-view --no-sources")

# Processes that fork, exec and map at random, with samples in and between their mappings.
setup_file() {
    for seed in 1 2 3; do
        make_up "$BATS_FILE_TMPDIR/random-$seed.data" <<END
import random
chance = random.Random($seed)
r.build_id("/render", "$(readelf -n "$RECORDINGS/bin/render" | awk '/Build ID/ { print $3 }')")
address = lambda: chance.randrange(0x1000, 0x4000, 0x31)
for _ in range(400):
    pid, start = chance.randint(4000001, 4000004), chance.randint(1, 3) << 12
    path = chance.choice(["/render", "/render", "/absent", "//anon", "[vdso]"])
    chance.choices([
        lambda: r.sample(pid, *(address() for _ in range(chance.randint(1, 6))), tid=pid + chance.choice([0, 10]),
                         mode=chance.choice([USER] * 5 + [KERNEL, GUEST]), period=chance.randint(1, 2**40)),
        lambda: r.mmap(pid, start, chance.randint(1, 3) << 12, path, offset=0x1000, data=chance.random() < 0.1),
        lambda: r.comm(pid, chance.choice([b"a", b"b c", b"d;e", b"\xff\n"]), exec=chance.random() < 0.3),
        lambda: r.fork(pid, chance.randint(4000001, 4000004)),
        lambda: r.exit(pid), lambda: r.lost(1), r.round], [60, 25, 5, 3, 2, 0.3, 4])[0]()
END
    done
}

# piped FILE: for the left side of a pipe, whose right side can neither seek nor map.
piped() {
    cat "$1"
}

all_recordings() {
    printf '%s\n' "$RECORDINGS"/*.data "$BATS_FILE_TMPDIR"/random-*.data
    [[ -z ${CORPUS:-} ]] || printf '%s\n' "$CORPUS"/perf-data/*
}

# bats test_tags=wider
@test "law 1: a tool gives the same bytes on a recording and on its stream" {
    while read -r recording; do
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream "$recording"
        for tool in "${TOOLS[@]}"; do
            echo "$tool $recording"
            $tool -q "${DEMO_SYMBOLS[@]}" "$recording" >direct
            $tool -q stream | cmp - direct
        done
    done < <(all_recordings)
}

@test "law 1 holds on standard input and through a pipe" {
    local CORPUS=
    while read -r recording; do
        [[ -f $recording ]] || continue
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream "$recording"
        for tool in "${TOOLS[@]}"; do
            echo "$tool $recording"
            $tool -q "${DEMO_SYMBOLS[@]}" "$recording" >direct
            $tool -q "${DEMO_SYMBOLS[@]}" <"$recording" | cmp - direct
            piped "$recording" | $tool -q "${DEMO_SYMBOLS[@]}" | cmp - direct
            $tool -q <stream | cmp - direct
            piped stream | $tool -q | cmp - direct
        done
    done < <(all_recordings)
}

# bats test_tags=wider
@test "law 2: symbolizing twice changes nothing, and fewer files lose no name" {
    while read -r recording; do
        echo "$recording"
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o once "$recording"
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" once | cmp - once
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" <once >twice
        cmp twice once
        piped once | trace-symbolize -q "${DEMO_SYMBOLS[@]}" | cmp - once
        trace-symbolize -q --no-default-paths once | trace-json -q | cmp - <(trace-json -q once)
    done < <(all_recordings)
}

# identities: the time, thread, period and address of each sample on standard input. jq is too slow.
identities() {
    perl -lne '/"time_ns":(\d+).*?"tid":(\d+).*?"period":(\d+).*?"address":"(\w+)"/ or die;
        print "$1 $2 $3 $4"' | sort
}

# prefixes_hold FILE SHOWS_A_CUT
prefixes_hold() {
    local size status piped_status count=0 rises=0
    size=$(stat -c %s "$1")
    trace-json -q "$1" | identities >all
    for length in 0 7 8 16 103 104 $(seq 201 $((size / 12)) $((size - 2))) $((size - 1)); do
        head -c "$length" "$1" >prefix
        status=0
        trace-json -q prefix 2>/dev/null | identities >some || status=$?
        echo "$1 cut at $length: exit $status"
        [[ $status == 1 || $status == 3 || ($status == 0 && $2 == no) ]]
        equal "$(comm -23 some all)" ""
        at_least "$(wc -l <some)" "$count"
        (($(wc -l <some) == count)) || rises=$((rises + 1))
        count=$(wc -l <some)
        piped prefix | trace-json -q --info >info 2>/dev/null && piped_status=0 || piped_status=$?
        equal "$piped_status" "$status"
        equal "$(jq -s '[.[].events[].samples] | add // 0' info)" "$count"
    done
    # A cut costs only the record or the compressed block that it falls in.
    at_least "$count" $(($(wc -l <all) * 3 / 4 + 1))
    [[ $1 == */compressed.data ]] || at_least "$rises" 3
}

@test "law 3: a prefix gives some of the samples and never others, and shows the cut" {
    for name in demo flat compressed dwarf two-events; do
        prefixes_hold "$RECORDINGS/$name.data" yes
    done
    prefixes_hold "$RECORDINGS/pipe.data" no
    prefixes_hold "$BATS_FILE_TMPDIR/random-1.data" yes
    make_up long.data <<'END'
for i in range(60000):
    r.sample(5, 0x1000 + i % 977)
END
    trace-symbolize -q -o long.trace long.data
    prefixes_hold long.trace yes
}

# bats test_tags=wider
@test "law 4: folded, reported, JSON and diagnosed totals are equal" {
    while read -r recording; do
        trace-json --info "$recording" |
            jq -r '.events[] | select(.samples > 0) | "\(.samples) \(.period) \(.name)"' >events
        while read -r samples period event; do
            echo "$recording $event"
            options=(-q --no-default-paths --event "$event" "$recording")
            equal "$(trace-fold "${options[@]}" | total)" "$period"
            equal "$(trace-fold --samples "${options[@]}" | total)" "$samples"
            equal "$(trace-json "${options[@]}" | jq -rs '"\(length) \(map(.period) | add)"')" "$samples $period"
            equal "$(trace-report --format json "${options[@]}" |
                jq -r '.rows | "\(map(.self) | add) \(map(.self_period) | add)"')" "$samples $period"
            equal "$(trace-diagnose --json "${options[@]}" | jq .samples)" "$samples"
            [[ -f $recording ]] || continue
            unset 'options[-1]'
            equal "$(trace-fold "${options[@]}" <"$recording" | total)" "$period"
            equal "$(piped "$recording" | trace-fold "${options[@]}" | total)" "$period"
        done <events
    done < <(all_recordings)
}

# in_every_order FUNCTION A B C: the function prints the same for each order of the three.
in_every_order() {
    local order inputs=("${@:2}")
    "$@" >expected
    [[ -s expected ]]
    for order in 021 102 120 201 210; do
        echo "$1 in the order $order"
        "$1" "${inputs[${order:0:1}]}" "${inputs[${order:1:1}]}" "${inputs[${order:2:1}]}" | cmp - expected
    done
}

# results FILE...: what does not list the samples or the recordings in their order.
results() {
    local options=(-q "${DEMO_SYMBOLS[@]}" "$@")
    trace-fold --tid --why "${options[@]}"
    trace-report --tree "${options[@]}"
    trace-report --format json "${options[@]}"
    trace-diagnose --json "${options[@]}" | jq -c '[.samples, .attributed, .whole_stacks],
        (.findings[] | [.reason, .module, .samples, .leaf_samples])' | sort
    trace-json "${options[@]}" | sort
}

results_of_one_stream() {
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o merged "$@"
    results merged
}

results_of_joined_streams() {
    local input
    for input; do trace-symbolize -q "${DEMO_SYMBOLS[@]}" "$input"; done >joined
    results joined
}

@test "the laws hold for several inputs in every order" {
    trace-symbolize -q --no-symbols --no-default-paths -o dwarf.trace "$RECORDINGS/dwarf.data"
    for inputs in "$RECORDINGS/flat.data $RECORDINGS/pipe.data dwarf.trace" "$BATS_FILE_TMPDIR/random-?.data"; do
        # shellcheck disable=SC2086 # three files
        set -- $inputs
        results "$@" >direct
        for way in results results_of_one_stream results_of_joined_streams; do
            in_every_order $way "$@"
            cmp expected direct
        done
        equal "$(trace-fold -q "$@" | total)" "$(for input; do trace-fold -q "$input"; done | total)"
    done
}
