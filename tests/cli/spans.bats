#!/usr/bin/env bats
# The events wait and wall, on made-up recordings whose every nanosecond is known.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    printf 'void %s(void) {}\n' work nap lock holder >app.c
    echo 'int main(void) {}' >>app.c
    gcc -g -no-pie app.c -o app
}

# story FILE: the Python on standard input adds to a recording in which app, pid 5, starts at 0 ms.
# $EVENTS replaces its events.
story() {
    {
        cat <<END
${EVENTS:-r = Events(); clock, stops = r.clock(), r.stops()}
app = "$BATS_FILE_TMPDIR/app"
main, work, nap, lock, holder = (symbols(app)[name] + 2 for name in "main work nap lock holder".split())
r.at(0).comm(5, "app", exec=True)
r.at(0).map_program(5, app)
def run(tid, start, end):
    for ms in range(start + 1, end + 1):
        r.at(ms).hit(clock, tid, work, main, period=MS)
END
        cat
    } | make_up "$1"
}

usual() {
    story a.data <<'END'
run(5, 0, 10)
r.wait(stops, 5, 10, 1010, nap, main)
run(5, 1010, 1020)
for start in range(1020, 1050, 3):
    r.wait(stops, 5, start, start + 2, lock, main)
    run(5, start + 2, start + 3)
r.wait(stops, 5, 1050, 1057, work, main, preempted=True)
r.at(1057).exit(5)
END
}

ours() {
    "$1" -q --symbol-path "$BATS_FILE_TMPDIR/app" "${@:2}"
}

# ms EVENT FILE...: the folded stacks on one line, in milliseconds.
ms() {
    ours trace-fold --event "$@" | awk '{ $NF /= 1e6; print }' | paste -sd '|'
}

WAITS='app;main;lock;[blocked] 20|app;main;nap;[blocked] 1000'
WAITS+='|app;main;work;[preempted] 7'
WALL=${WAITS/|app;main;work;/|app;main;work 30|app;main;work;}

@test "wait weighs each stop by its length, and wall adds up to the thread's life" {
    usual
    equal "$(ms wait a.data)" "$WAITS"
    equal "$(ms wall a.data)" "$WALL"
    equal "$(ours trace-json --event wait a.data | jq -sc '[length, (.[0] | .time_ns, .period, .state)]')" \
        '[12,1000010000000,1000000000,"blocked"]'
}

@test "they appear only when asked for, and a command that counts switches says that it could weigh them" {
    usual
    ours trace-symbolize a.data >a.trace
    for input in a.data a.trace; do
        equal "$(ours trace-json "$input" | jq -r .event | sort | uniq -c | xargs)" "12 context-switches 30 cpu-clock"
        equal "$(ours trace-fold "$input")" "app;main;work 30000000"
        run --separate-stderr -0 trace-fold --symbol-path "$BATS_FILE_TMPDIR/app" -e context-switches "$input"
        [[ $stderr == *"this counts switches; --event wait weighs each"* ]]
    done
    run -2 trace-fold -e wait -e wall a.data
    run -1 trace-fold -e wall "$RECORDINGS/flat.data"
    [[ $output == *"--switch-events"* ]]
}

@test "they survive a stream, a filter and a merge" {
    usual
    ours trace-symbolize a.data >a.trace
    equal "$(ms wall a.trace)" "$WALL"
    equal "$(ours trace-filter --comm app a.trace | ms wait -)" "$WAITS"
    equal "$(ours trace-filter --event wall a.trace | ms wall -)" "$WALL"
    equal "$(ours trace-symbolize a.trace a.data | ours trace-fold -e wall | total)" 2114000000
    run --separate-stderr -0 trace-fold -e wait a.trace "$RECORDINGS/flat.data"
    [[ $stderr == *"leaving out 1 recording without context switches"* ]]
}

@test "trace-diff takes a long wait for a measurement, and not for one sample" {
    for wait in 100 101 102 200 201 202 2000; do
        story "$wait.data" <<<"r.wait(stops, 5, 1, $wait, nap, main)"
    done
    run -1 trace-diff -e wait --fail-over 5 --before 10?.data --after 20?.data
    run -0 trace-diff -e wait --fail-over 5 --before 10[01].data --after 10[12].data
    run -1 trace-diff -e wait --fail-over 5 200.data 2000.data
    [[ $output == *" grew by "* ]]
}

@test "every command takes them" {
    usual
    equal "$(ours trace-report -e wall --format json a.data | jq .period)" 1057000000
    equal "$(ours trace-export -e wall --format perf-script a.data | trace-fold -q | total)" 1057000000
    equal "$(ours trace-export -e wait --format speedscope a.data |
        jq -c '.profiles[0] | [.unit, (.weights | add)]')" '["nanoseconds",1027000000]'
    ours trace-export -e wait --format pprof a.data | gzip -dc | grep -qa nanoseconds
    ours trace-annotate -e wait --source-path "$BATS_FILE_TMPDIR" a.data | grep -E '97\.37.*void nap'
    ours trace-filter -e wait --time 0-1.01 a.data >early.trace
    ours trace-diff -e wait early.trace a.data | grep lock
    ours trace-diagnose -e wall a.data | grep '^100'
}

@test "--by thread splits each thread into running, blocked and preempted" {
    story a.data <<'END'
r.at(2).fork(5, 5, tid=6)
r.at(5).switch(6, False)
run(6, 5, 9)
r.wait(stops, 6, 9, None, lock)
run(5, 0, 20)
r.at(20).exit(5)
END
    equal "$(ours trace-report -e wall --by thread --format json a.data |
        jq -c '[.rows[] | [.running_ns, .blocked_ns, .preempted_ns | . / 1e6]]')" '[[20,0,0],[4,11,3]]'
    ours trace-report -e wall --by thread a.data | grep -E 'Running +Blocked +Preempted'
}

@test "a wait that crosses --time is clipped, and --time takes perf's and trace-json's timestamps" {
    usual
    for window in 0.5-0.75 1000.5,1000.75 1000.500000-1000.750000 1000500000000-1000750000000 \
        1000500000000ns-1000750000000ns; do
        equal "$window $(ours trace-filter --time "$window" a.data | ms wall -)" "$window app;main;nap;[blocked] 250"
    done
    equal "$({ ours trace-filter --time -0.0055 a.data; ours trace-filter --time 0.0055- a.data; } | ms wall -)" "$WALL"
}

@test "waits that began before the recording, or outlast it, count for the part inside" {
    story a.data <<'END'
r.comm(5, "early", tid=6, time=0)
r.comm(5, "asleep", tid=7, time=0)
r.at(30).switch(6, False)
r.wait(stops, 6, 30, None, lock)
run(5, 0, 100)
END
    equal "$(ms wait a.data)" 'asleep;[no stack];[blocked] 100|early;[no stack];[blocked] 30|early;lock;[blocked] 70'
    ours trace-diagnose -e wait a.data | grep stop-not-seen
}

@test "a stop without a sample never gets the stack of another" {
    EVENTS='r = Events(); clock, stops = r.clock(), r.stops(period=100, frequency=True)' story a.data <<'END'
r.wait(stops, 5, 0, 10, nap, main)
r.wait(None, 5, 10, 510)
r.wait(stops, 5, 510, 530, lock, main)
r.at(530).exit(5)
END
    equal "$(ms wait a.data)" 'app;[no stack];[blocked] 500|app;main;lock;[blocked] 20|app;main;nap;[blocked] 10'
    run -0 ours trace-diagnose -e wait a.data
    [[ $output == 5.[67]%*stop-not-sampled*"context-switches/period=1/"* ]]
}

@test "where the kernel is not sampled, its time is not given to the next sample" {
    EVENTS='r = Events(); clock = r.clock(user_only=True)' story a.data <<'END'
run(5, 0, 10)
run(5, 60, 61)
r.wait(None, 5, 61, 100)
r.at(100).exit(5)
END
    equal "$(ms wall a.data)" 'app;[no stack];[blocked] 39|app;[no stack];[running] 50|app;main;work 11'
}

@test "lost records do not turn into a long wait" {
    story a.data <<'END'
r.wait(stops, 5, 0, 4, lock, main)
r.wait(stops, 5, 4, None, nap, main)
r.at(900).lost(5000)
r.at(900).switch(5, False)
r.wait(stops, 5, 900, 903, lock, main)
r.at(903).exit(5)
END
    equal "$(ms wait a.data)" 'app;main;lock;[blocked] 7'
    equal "$(ms wall a.data)" 'app;[no stack];[lost] 896|app;main;lock;[blocked] 7'
    ours trace-diagnose -e wall a.data | grep switches-lost
}

@test "nor does a switch that is missing without a word, or the end of a cut file" {
    story a.data <<'END'
r.wait(stops, 5, 0, None, nap, main)
r.wait(stops, 5, 500, 501, lock, main)
r.wait(stops, 5, 501, None, nap, main)
r.at(700).comm(9, "other")
r.at(800).comm(9, "other")
END
    equal "$(ms wait a.data)" 'app;main;lock;[blocked] 1|app;main;nap;[blocked] 299'
    head -c -8 a.data >cut.data
    run --separate-stderr -3 ours trace-fold -e wait cut.data
    equal "$output" 'app;main;lock;[blocked] 1000000'
}

@test "a thread's number that is used again starts a new life" {
    story a.data <<'END'
r.at(1).fork(8, 5)
r.at(1).switch(8, False, pid=8)
r.at(3).exit(8)
r.at(500).fork(8, 5)
r.at(504).switch(8, False, pid=8)
r.at(505).exit(8)
END
    equal "$(ours trace-filter --pid 8 a.data | ms wall -)" 'app;[no stack];[preempted] 4|app;[no stack];[running] 3'
}

# The second argument is what the kernel's own number of a thread is ahead by, in a pid namespace.
by_sched_switch() {
    EVENTS='r = Events(switches=False); switch = r.tracepoint("sched:sched_switch", SCHED_SWITCH)' story "$1" <<END
def turn(ms, old, state, new, *stack):
    old_pid, new_pid = (tid and tid + $2 for tid in (old, new))
    r.at(ms).hit(switch, old, *stack, payload=struct.pack("<16siqi", b"app", old_pid, state, new_pid), kernel_pid=old_pid)
turn(1, 5, 1, 0, nap, main)
turn(301, 0, 0, 5)
turn(302, 5, 256, 0, work, main)
turn(310, 0, 0, 5)
r.at(311).exit(5)
END
}

@test "a system-wide sched_switch alone gives the waits, in a pid namespace too" {
    for ahead in 0 4000; do
        by_sched_switch a.data "$ahead"
        equal "$(ms wait a.data)" 'app;main;nap;[blocked] 300|app;main;work;[preempted] 8'
    done
}

@test "--off-cpu is read in its old and its new layout" {
    local event='r = Events(switches=False); off = r.event(1, 10, name="offcpu-time", without='
    EVENTS=$event'"RAW")' story old.data <<'END'
r.raw(9, words(off, nap) + struct.pack("<ii", 5, 5) + words(2**64 - 2**32, 0, 700 * MS, 3, IN_USER, nap, main), USER)
END
    equal "$(ms wait old.data)" 'app;main;nap;[blocked] 700'
    EVENTS=$event'"CALLCHAIN")' story new.data <<'END'
def add(time, length, *stack):
    raw = struct.pack("<ii", 5, 5) + words(length * MS, 5, IN_USER, *stack, 0, 0, 0) + bytes(4)
    r.raw(9, words(off, 0, 0, time, 0, 1) + struct.pack("<I", len(raw)) + raw, KERNEL)
add(1001 * 10**9, 600, nap, main)
add(2**64 - 2**32, 40, lock, main)
END
    equal "$(ms wait new.data)" 'app;main;lock;[blocked] 40|app;main;nap;[blocked] 600'
    run -0 trace-report --longest 5 --format tsv --symbol-path "$BATS_FILE_TMPDIR/app" new.data
    [[ $output == *$'\n600000000\t1000400000000\tblocked\t'* && $output == *"leaving out 0.040 seconds"* ]]
}

@test "--longest lists single waits, each with the thread that ended it and no other" {
    EVENTS='r = Events(); stops, waking = r.stops(), r.tracepoint("sched:sched_waking", SCHED_WAKING)' story a.data <<'END'
def wake(ms, tid, flags=0):
    r.at(ms).hit(waking, 6, holder, payload=struct.pack("<16si", b"app", tid), flags=flags)
r.at(0).fork(5, 5, tid=6)
r.at(0).switch(6, False)
r.wait(stops, 5, 1, 201, lock, main)
wake(100, 77)
wake(200, 5)
r.wait(stops, 5, 202, 252, nap, main)
wake(251, 5, flags=8)
r.wait(stops, 5, 253, 273, nap, main)
r.wait(stops, 5, 274, 275, nap, main)
END
    equal "$(ours trace-report --longest 3 --format json a.data |
        jq -c '.waits[] | [.duration_ns / 1e6, .tid, .stack[0], (.waker | .tid, .stack, .interrupt)]' | xargs -d '\n')" \
        '[200,5,"lock (app.c:3)",6,["holder (app.c:4)"],null] [50,5,"nap (app.c:2)",null,null,true] [20,5,"nap (app.c:2)",null,null,null]'
    run -0 ours trace-report --longest 1 a.data
    [[ $output == *"200.000 ms  app 5/5, blocked at 1000.001000 (0.001 s in)"*"woken after 199.000 ms by app 5/6"*holder* ]]
    run -2 trace-report --longest 1 --tree a.data
}

@test "trace-diagnose says when the threads mostly waited, and only then" {
    usual
    run -0 ours trace-diagnose a.data
    [[ $output == *"mostly-waiting"*"97.2% of their 1.06 s"*"--event wall"* ]]
    story busy.data <<<'run(5, 0, 900); r.wait(stops, 5, 900, 1500, nap); run(5, 1500, 1501)'
    run -0 ours trace-diagnose busy.data
    [[ $output != *mostly-waiting* ]]
}

@test "whatever the threads do, and whatever is lost, each adds up to its life" {
    for seed in {1..8}; do
        story a.data <<END >lives
import random
random.seed($seed)
for tid in range(10, 16):
    born = now = random.randrange(1, 50)
    r.at(now).fork(tid, 5)
    now += random.randrange(5)
    r.at(now).switch(tid, False, pid=tid)
    for _ in range(40):
        for _ in range(random.randrange(4)):
            now += random.choice([1, 1, 1, 300])
            r.at(now).hit(clock, tid, work, pid=tid)
        for out in True, False:
            now += random.randrange(1, 30)
            if out and random.random() < .7:
                r.at(now).hit(stops, tid, nap, pid=tid)
            if random.random() < .95:
                r.at(now).switch(tid, out, random.random() < .3, pid=tid)
            elif random.random() < .5:
                r.at(now).lost(1)
    r.at(now + 1).exit(tid)
    print(tid, (now + 1 - born) * MS)
END
        equal "$(ours trace-json -e wall a.data | jq -sr 'group_by(.tid)[1:][] | "\(.[0].tid) \(map(.period) | add)"')" "$(<lives)"
    done
}
