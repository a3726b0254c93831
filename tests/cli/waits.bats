#!/usr/bin/env bats
# The waits of real programs, against their own clocks and perf sched timehist.
load ../lib/setup

WAITS=(-F 999 --switch-events -e context-switches/period=1/)

teardown() {
    take_maps
}

build() {
    gcc -O1 -g -pthread -D_GNU_SOURCE -Wno-unused-result "$PROGRAMS/$1.c" -o "$1"
}

# within_3_percent FILE FUNCTIONS: the lines of ./clock are a function and its nanoseconds.
within_3_percent() {
    local function nanoseconds
    trace-fold -q --event wall "$1" >folded
    equal "$(wc -l <clock)" "$2"
    while read -r function nanoseconds; do
        grep -E ";(py::)?${function}[; :]" folded | total |
            awk -v clock="$nanoseconds" -v name="$function" '{ print name, $1, clock; exit $1 < .97 * clock || $1 > 1.03 * clock }'
    done <clock
}

@test "each C function's wall time is within 3% of its own clock" {
    need_kernel_samples
    build waits
    record perf.data "${WAITS[@]}" --call-graph dwarf,2048 ./waits >clock
    within_3_percent perf.data 5
    trace-fold -q --event wall --lines perf.data | grep -E ';long_sleep \(.*waits.c:32\);.*;\[blocked\] '
}

@test "so is each Python function's, with threads and asyncio, and a wait has its line" {
    need_kernel_samples
    record perf.data "${WAITS[@]}" --call-graph dwarf,16384 trace-python /usr/bin/python3 "$PROGRAMS/waits.py" >clock
    within_3_percent perf.data 5
    trace-fold -q --event wait --lines perf.data | grep -E ';long_sleep \(.*waits.py:18\);.*;\[blocked\] '
}

@test "a wait's stack that stopped for lack of a file is finished where the file is" {
    need_kernel_samples
    build waits
    record perf.data "${WAITS[@]}" --buildid-mmap --call-graph dwarf,2048 ./waits >clock
    mkdir builds && mv waits builds
    trace-symbolize -q -o early.trace perf.data
    trace-symbolize -q --symbol-path builds -o late.trace early.trace
    equal "$(trace-fold -q -e wall late.trace)" "$(trace-fold -q -e wall --symbol-path builds perf.data)"
    trace-fold -q -e wait late.trace | grep ';main;long_sleep;'
}

@test "--longest shows two stalls before thousands of short waits, and who held the lock" {
    need_tracepoints
    build stalls
    record perf.data --switch-events -e sched:sched_switch -e sched:sched_waking --call-graph dwarf,1024 ./stalls
    trace-report -q --longest 0 --format json perf.data >all.json
    at_least "$(jq .samples all.json)" 2000
    # On a busy machine a thread may also stand in line for as long.
    equal "$(jq '[.waits[] | select(.state == "blocked" and (.stack | any(test("^handle_request"))))][:2] |
        map(select(.duration_ns > 1e8 and (.waker.stack | any(test("^compact_index"))))) | length' all.json)" 2
    jq -e '.waits | map(.duration_ns) | . == (sort | reverse)' all.json
}

@test "with switches but no stacks, as an ordinary user records, the time is right and the reason is given" {
    need_perf
    build waits
    record perf.data --all-user -F 999 --switch-events --call-graph dwarf,2048 ./waits >clock
    local inside
    inside=$(total <clock)
    trace-report -q -e wall --by thread --format json perf.data >threads.json
    jq -e --argjson inside "$inside" '.rows[0] | .running_ns + .blocked_ns + .preempted_ns >= $inside and
        .blocked_ns >= 6e8' threads.json
    equal "$(trace-fold -q -e wait perf.data | share '^waits;\[no stack\];')" 100
    trace-diagnose -e wait perf.data | grep stop-not-sampled
}

@test "following trace-diagnose from a plain recording leads to the waits" {
    need_kernel_samples
    printf '#include <unistd.h>\nint main(void) { for (volatile long i = 0; i < 2e7;) i++; return usleep(1500000); }' |
        gcc -O1 -x c - -o sleeper
    record perf.data --call-graph dwarf,2048 ./sleeper
    eval "$(trace-diagnose --json perf.data | jq -r '.findings[] | select(.reason == "mostly-waiting") | .command')"
    at_least "$(trace-fold -q -e wait perf.data | grep ';main;.*usleep' | total)" 1490000000
}

@test "a thread that sleeps all through a recording of a running process waits for all of it" {
    need_perf
    sleep 60 3>&- &
    local pid=$!
    wait_for grep -q '^[0-9]* (sleep) S' "/proc/$pid/stat"
    build waits
    ./waits >/dev/null 3>&- &
    record attached.data --switch-events -p "$pid,$!" -- sleep 0.6
    kill "$pid"
    trace-json -q -e wall attached.data >spans.json
    jq -se --argjson pid "$pid" '(map(select(.pid == $pid)) | length == 1 and .[0].state == "blocked") and
        (group_by(.tid) | map(map(.period) | add) | max) == (.[] | select(.pid == $pid) | .period)' spans.json
}

@test "in a recording of a whole system, each wait is as long as perf sched timehist says" {
    tar -xf "$ROOT/fixtures/guests/switches.tar.xz"
    # It prints a thread when it next stops, with the milliseconds that it had waited before.
    awk '$3 ~ /^waits\[/ && $4 > 0 { sub(/\./, "", $4); print $4 + 0 }' tracepoint.timehist | sort >theirs
    trace-json -q -e wait tracepoint.data |
        jq -s '(map(select(.comm == "waits"))[0].pid) as $pid | .[] | select(.pid == $pid) | .period / 1000 | floor' | sort >ours
    at_least "$(wc -l <theirs)" 200
    equal "$(comm -23 theirs ours)" ""
    # It leaves out those that ended before the program had its name, or that no stop followed.
    at_least 5 "$(comm -13 theirs ours | wc -l)"
    at_least "$(trace-filter -q --comm waits switches.data | trace-fold -q -e wall | total)" "$(total <switches.clock)"
}

@test "a recording of only some CPUs has no waits, since a thread may have run on the others" {
    tar -xf "$ROOT/fixtures/guests/switches.tar.xz"
    run -1 trace-fold -e wait one-cpu.data
    [[ $output == *"on all CPUs"* ]]
}
