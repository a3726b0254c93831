#!/usr/bin/env bats
# trace-record: the flags that it picks, and that the program is left alone.
# shellcheck disable=SC2154,SC2016 # run sets stderr; scripts in single quotes are for an inner shell
load ../lib/setup
load ../lib/diagnose

setup_file() {
    gcc -O2 -g -fomit-frame-pointer -x c - -o "$BATS_FILE_TMPDIR/spin" <<'END'
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static volatile int signals;
static void count(int number) { signals++; }
__attribute__((noinline)) void spin(double seconds) {
    for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;)
        for (volatile int i = 0; i < 100000; i++);
}
__attribute__((noinline)) void clean_up(void) { spin(0.3); printf("%d\n", signals); }
// spin SECONDS [crash | signal]: the last waits for one, works on, and prints how many came.
int main(int argc, char **argv) {
    spin(atof(argv[1]));
    if (argc == 2) return 0;
    if (*argv[2] == 'c') abort();
    signal(SIGINT, count), signal(SIGTERM, count);
    fclose(fopen("ready", "w"));
    while (!signals) spin(0.01);
    clean_up();
    return 9;
}
END
    export SPIN=$BATS_FILE_TMPDIR/spin
}

samples_in() {
    trace-fold -q --samples "${2:-profile.trace}" | { grep -E "$1" || true; } | total
}

# fake_perf SCRIPT: it runs first, with perf's arguments, and then the real perf does.
fake_perf() {
    mkdir -p fake
    printf '#!/bin/sh\n%s\nexec %s "$@"\n' "$1" "$(command -v perf)" >fake/perf
    chmod +x fake/perf
    PATH=$PWD/fake:$PATH
}

@test "it leaves only a symbolized stream, and ends with a short diagnosis and the next command" {
    need_perf
    mkdir here && cd here
    cp "$SPIN" spin
    run --separate-stderr -0 trace-record ./spin 0.3
    rm spin
    equal "$output$(ls -A)" profile.trace
    at_least 4 "$(wc -l <<<"$stderr")"
    [[ $stderr == "trace-record: "*" have a whole stack."*$'\ntrace-record: next: '* ]]
    # On a very busy machine, the waits for a CPU come first.
    [[ $stderr == *"[mostly-waiting]"* ]] || equal "${stderr##*next: }" "trace-report profile.trace"
    at_least "$(trace-fold -q --lines profile.trace | share ';main \(<stdin>:14\);spin')" 90
    run --separate-stderr -0 trace-record -q true
    equal "$stderr" ""
}

@test "the program keeps its standard streams, its arguments and its exit status, and gets no other descriptor" {
    need_perf
    run --separate-stderr -7 trace-record -q sh -c 'cat; echo "$1" >&2; exit 7' sh '-o a b' <<<hello
    equal "$output|$stderr" "hello|-o a b"
    equal "$(trace-record -q ls /proc/self/fd)" "$(ls /proc/self/fd)"
}

@test "it keeps the signals that it was to ignore or block" {
    need_perf
    local show=(grep -E 'SigIgn|SigBlk' /proc/self/status) as=(env --ignore-signal='HUP,PIPE,CHLD' --block-signal=USR1)
    equal "$("${as[@]}" trace-record -q "${show[@]}")" "$("${as[@]}" "${show[@]}")"
    equal "$(trace-record -q "${show[@]}")" "$("${show[@]}")"
}

@test "a crash leaves a whole stream, and trace-record ends by the same signal" {
    need_perf
    equal "$(python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' trace-record -q "$SPIN" 0.2 crash)" -6
    trace-json --info profile.trace | jq -e .complete
    at_least "$(samples_in ';main;spin')" 10
}

@test "Ctrl-C reaches the program once, and its cleaning up is recorded too" {
    need_perf
    need script
    { wait_for test -e ready && printf '\3' && wait_for test -e profile.trace; } |
        script -qec "exec env --default-signal trace-record -q $SPIN 0 signal >count" /dev/null || equal $? 9
    equal "$(<count)" 1
    at_least "$(samples_in ';clean_up;')" 10
}

@test "a signal to trace-record alone, or to its whole group, reaches the program once" {
    need_perf
    for group in '' -; do
        rm -f ready
        env --default-signal setsid trace-record -q "$SPIN" 0 signal >count 3>&- &
        wait_for test -e ready
        kill -TERM -- "$group$!"
        wait $! || equal $? 9
        equal "$(<count)" 1
        at_least "$(samples_in ';clean_up;')" 10
    done
}

@test "stopping and continuing the program does not end the recording" {
    need_perf
    trace-record -q sh -c "(sleep 0.2; while kill -CONT \$\$; do sleep 0.1; done) 2>/dev/null & kill -STOP \$\$; exec $SPIN 0.2"
    at_least "$(samples_in ';main;spin')" 10
}

@test "a command that cannot be run, or an output that cannot be made, changes nothing" {
    need_perf
    echo old >profile.trace
    touch data
    run -127 trace-record no-such-command
    equal "$output" "trace-record: no-such-command: No such file or directory"
    run -126 trace-record ./data
    run -1 trace-record -o absent/out touch ran
    run -2 trace-record -o profile.trace cat profile.trace
    run -2 trace-record --perf-data profile.trace touch ran
    run -1 trace-record -e no-such-event touch ran
    [[ $output == *"trace-record: perf: "*no-such-event* ]]
    equal "$(<profile.trace) $(find . -mindepth 1 | sort | xargs)" "old ./data ./profile.trace"
    for usage in '' '-p 1 true' '-p x' '--duration 0 true' '--call-graph lbr true'; do
        # shellcheck disable=SC2086 # several words
        run -2 trace-record $usage
    done
}

@test "if the stream cannot be written, the program runs to its end" {
    need_perf
    run -1 trace-record -o /dev/full sh -c "$SPIN 0.5; sleep 1.2; echo done"
    [[ $output == *"/dev/full: No space left"* && $output == *done* ]]
}

@test "-o - feeds a pipe, with the program's output on standard error" {
    need_perf
    trace-record -q -o - sh -c "echo hello; $SPIN 0.2" 2>said | cat >piped
    equal "$(<said)" hello
    at_least "$(samples_in ';main;spin' piped)" 10
}

@test "a reader that is slow loses no samples" {
    need_perf
    trace-record -q -o - sh -c "$SPIN 1.5; touch ended" | { wait_for test -e ended && cat >piped; }
    trace-json --info piped | jq -e '.complete and .lost <= .events[0].samples / 20'
}

@test "--perf-data keeps a private recording, of which perf counts as many samples" {
    need_perf
    trace-record -q -F 199 --call-graph dwarf,1024 --perf-option=--sample-cpu --label rank=3 --perf-data kept.data "$SPIN" 0.2
    equal "$(stat -c %a kept.data)" 600
    equal "$(trace-json -q profile.trace | jq -c 'select(.cpu >= 0 and .labels.rank == "3" and .period == 5025125)' | wc -l)" \
        "$(perf script -i kept.data -G -F tid | wc -l)"
    at_least "$(samples_in . kept.data)" 10
}

@test "-p records until --duration, Ctrl-C or the process's end, and leaves it running" {
    need_perf
    "$SPIN" 100 3>&- &
    local pid=$!
    trace-record -q -p $pid --duration 0.5
    at_least "$(samples_in ';main;spin')" 1
    for ending in interrupt end; do
        rm -f kept.data
        env --default-signal trace-record -q -p $pid --perf-data kept.data -o $ending.trace 3>&- &
        wait_for eval '(($(stat -c %s kept.data 2>/dev/null) + 0 > 500000))'
        if [[ $ending == end ]]; then kill $pid; else kill -INT $!; fi
        wait $!
        at_least "$(samples_in ';main;spin' $ending.trace)" 1
    done
    run -1 trace-record -p 2147483647
    equal "$output" "trace-record: there is no process 2147483647"
}

@test "--duration ends the recording of a command, which runs on" {
    need_perf
    run -4 trace-record -q --duration 0.1 sh -c "until test -e profile.trace; do sleep 0.05; done; $SPIN 0.1; exit 4"
    equal "$(samples_in spin)" 0
}

@test "--wall records waits, with stacks and wakers where it may, and is suggested for a program that waits" {
    need_perf
    need_unprivileged
    gcc -O1 -pthread -Wno-unused-result "$PROGRAMS/waits.c" -o waits
    unprivileged trace-record -q --wall ./waits >clock
    at_least "$(trace-fold -q -e wall profile.trace | total)" "$(total <clock)"
    need_tracepoints
    run -0 trace-record ./waits
    run -0 eval "${output##*next: }"
    [[ $output == *"next: trace-report --event wall profile.trace" ]]
    at_least "$(trace-fold -q -e wait profile.trace | grep ';long_sleep;' | total)" 399000000
    trace-report --longest 0 --format json profile.trace | jq -e 'any(.waits[].waker.stack[]?; test("^other_thread"))'
}

@test "--wall counts a wait that never ends, for as long as it records" {
    need_perf
    trace-record -q --wall --duration 0.5 sh -c 'until test -e profile.trace; do sleep 2; done'
    at_least "$(trace-fold -q -e wait profile.trace | grep '^sh;' | total)" 400000000
    sleep 100 3>&- &
    local pid=$!
    trace-record -q --wall --duration 0.5 -p $pid
    kill $pid
    at_least "$(trace-fold -q -e wall profile.trace | grep '^sleep;' | total)" 500000000
}

@test "a wait under a deep stack is told of the size that does, and the next command names its event" {
    need_kernel_samples
    gcc -O1 -x c - -o deep <<'END'
#include <unistd.h>
__attribute__((noinline)) void nap(void) { volatile char room[20000]; for (int i = 0; i < 20000; i++) room[i] = 0; usleep(300000); room[0] = 1; }
int main(void) { nap(); return 0; }
END
    trace-record -q --wall ./deep
    for event in wall context-switches; do
        trace-diagnose -q -e $event --json profile.trace |
            jq -er '.findings[] | select(.reason == "snapshot-too-small" and (.title | test("16384"))) | .command' >advice
    done
    bash advice
    at_least "$(trace-fold -q -e wait profile.trace | share ';main;nap;')" 50
    strip "$(cp "$SPIN" stripped && echo stripped)"
    run -0 trace-record --wall ./stripped 0.3
    equal "${output##*next: }" "trace-diagnose --event cpu-clock profile.trace"
}

@test "processes that are not recorded are named: those left running, and children from before -p" {
    need_perf
    run -0 trace-record sh -c 'sleep 100 >/dev/null 2>&1 3>&- & echo $! >child'
    kill "$(<child)"
    [[ $output == *"left processes running; to record them: trace-record -p $(<child)"$'\n'* ]]
    rm child
    sh -c 'sleep 100 & echo $! >child; wait' 3>&- &
    local parent=$!
    wait_for test -s child
    run -0 trace-record -p $parent --duration 0.1
    [[ $output == *"to record them too: -p $parent,$(<child)"$'\n'* ]]
    run -0 trace-record -p "$parent,$(<child)" --duration 0.1
    kill "$(<child)"
    [[ $output != *"left out"* ]]
}

@test "-F does not thin out a tracepoint" {
    need_tracepoints
    trace-record -q -F 99 -e syscalls:sys_enter_write -e cpu-clock:u dd if=/dev/zero of=/dev/null bs=3 count=200 status=none
    equal "$(trace-fold -q -e syscalls:sys_enter_write --weight count profile.trace | total)" 600
}

@test "--dry-run runs nothing, and prints a command that works, also without privileges" {
    need_perf
    need_unprivileged
    for as in command unprivileged; do
        line=$($as trace-record --dry-run -o "a b.trace" "$SPIN" 0.2)
        [[ ! -e "a b.trace" && $line == *--buildid-mmap*--clockid=mono* && $line != *trace-python* ]]
        # Tests that run beside this one lock memory too.
        $as bash -c "${line/ --buildid-mmap/ -m 512K --buildid-mmap}"
        at_least "$(samples_in ';main;spin' "a b.trace")" 5
        rm "a b.trace"
    done
}

@test "with little memory to lock, it takes a smaller buffer and a lower rate" {
    need_perf
    need_unprivileged
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || cannot_run "any user may lock any amount"
    [[ $(unprivileged prlimit --memlock=65536 trace-record --dry-run true) =~ -F\ ([0-9]+).*-m\ ([0-9]+)K ]]
    at_least 499 $((BASH_REMATCH[1] + 1))
    at_least "$(</proc/sys/kernel/perf_event_mlock_kb)" "${BASH_REMATCH[2]}"
    fake_perf 'case $* in *" -m "????K*|*" -m "?????K*) echo "Permission error mapping pages." >&2; exit 255;; esac'
    trace-record -q "$SPIN" 0.3
    at_least "$(samples_in ';main;spin')" 5
}

@test "an option that perf or the kernel lacks is left out" {
    need_perf
    fake_perf 'case $* in *--buildid-mmap*) exit 129;; esac'
    [[ $(trace-record --dry-run true) == *"K --clockid=mono --no-bpf-event "* ]]
    trace-record -q "$SPIN" 0.2
    at_least "$(samples_in ';main;spin')" 5
}

@test "with no perf or no permission, it says what to install or whom to ask, and runs nothing" {
    run -1 env PATH=/nonexistent "$BUILD/bin/trace-record" /usr/bin/touch ran
    [[ $output == *"perf is not installed"*"apt install linux-perf"*"conda-forge linux-perf" ]]
    need_perf
    gcc "$ROOT/tests/lib/deny_perf_events.c" -o deny
    run -1 ./deny trace-record touch ran
    [[ $output == *"--cap-add PERFMON"* || $output == *"sysctl kernel.perf_event_paranoid=2" ]]
    [[ ! -e ran && ! -e profile.trace ]]
}

@test "the user's own settings are kept, and win" {
    need_perf
    show() { env "$@" trace-record -q printenv; }
    show NODE_OPTIONS='--perf-basic-prof --no-opt' JAVA_TOOL_OPTIONS=-XX:-PreserveFramePointer \
        DOTNET_ReadyToRun=1 ONEDNN_JIT_PROFILE=0 >environment
    grep -x 'NODE_OPTIONS=--interpreted-frames-native-stack --perf-basic-prof --no-opt' environment
    grep -x 'JAVA_TOOL_OPTIONS=-XX:-PreserveFramePointer' environment
    grep -x 'JDK_JAVA_OPTIONS=.*+DumpPerfMapAtExit' environment
    grep -x DOTNET_ReadyToRun=1 environment
    run ! grep ^DNNL_JIT_PROFILE environment
}

@test "a program with AddressSanitizer or musl runs as without it" {
    need_perf
    need musl-gcc
    echo 'int puts(const char *), system(const char *); int main(int argc) { argc > 1 && system(""); return puts("fine") < 0; }' >fine.c
    gcc -w -fsanitize=address fine.c -o sanitized
    musl-gcc -w fine.c -o on-musl
    for command in ./sanitized ./on-musl 'sh -c ./sanitized'; do
        # shellcheck disable=SC2086 # several words
        equal "$(trace-record -q $command 2>&1)" fine
    done
}

@test "with no file, a terminal and no ./perf.data, the other commands read ./profile.trace" {
    need script
    trace-symbolize -q -o profile.trace "$RECORDINGS/flat.data"
    script -qec "trace-fold -q -o folded" /dev/null </dev/null
    trace-fold -q profile.trace | cmp - folded
    cp "$RECORDINGS/demo.data" perf.data
    script -qec "trace-fold -q -o folded" /dev/null </dev/null
    trace-fold -q perf.data | cmp - folded
}
