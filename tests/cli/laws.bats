#!/usr/bin/env bats
# The laws that tracesym(7) states, on every committed recording, on random ones and on public ones.
load ../lib/setup
load ../lib/recordings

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

all_recordings() {
    printf '%s\n' "$RECORDINGS"/*.data "$BATS_FILE_TMPDIR"/random-*.data
    [[ -z ${CORPUS:-} ]] || printf '%s\n' "$CORPUS"/perf-data/*
}

@test "law 1: a tool gives the same bytes on a recording and on its stream" {
    while read -r recording; do
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream "$recording"
        for tool in trace-fold "trace-fold --no-inline --tid --why" trace-json "trace-json --info" \
            "trace-diagnose --all" "trace-diagnose --json" "trace-export --format perf-script" \
            trace-report "trace-report --tree" "trace-report --by thread --format json" \
            "trace-filter --collapse-recursion --time 10%-"; do
            echo "$tool $recording"
            $tool -q "${DEMO_SYMBOLS[@]}" "$recording" >direct
            $tool -q stream | cmp - direct
        done
    done < <(all_recordings)
}

@test "law 2: symbolizing twice changes nothing, and fewer files lose no name" {
    while read -r recording; do
        echo "$recording"
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o once "$recording"
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" once | cmp - once
        trace-symbolize -q --no-default-paths once | trace-json -q | cmp - <(trace-json -q once)
    done < <(all_recordings)
}

# prefixes_hold FILE SHOWS_A_CUT
prefixes_hold() {
    local size status identity='[.time_ns, .tid, .period, .stack[0].address]'
    size=$(stat -c %s "$1")
    trace-json -q "$1" | jq -c "$identity" | sort >all
    for length in 0 7 8 16 103 104 $(seq 201 $((size / 12)) $((size - 2))) $((size - 1)); do
        head -c "$length" "$1" >prefix
        status=0
        trace-json -q prefix >some 2>/dev/null || status=$?
        echo "$1 cut at $length: exit $status"
        [[ $status == 1 || $status == 3 || ($status == 0 && $2 == no) ]]
        equal "$(jq -c "$identity" some | sort | comm -23 - all)" ""
    done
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
    at_least "$(wc -l <some)" 1
}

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
        done <events
    done < <(all_recordings)
}

@test "the output does not depend on the number of threads" {
    for recording in "$RECORDINGS"/*.data; do
        trace-symbolize -q -j1 --symbol-path "$RECORDINGS/bin" -o one "$recording"
        trace-symbolize -q -j8 --symbol-path "$RECORDINGS/bin" "$recording" | cmp - one
    done
}
