#!/usr/bin/env bats
# What events carry: tracepoints' payloads, data addresses and weights.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

TRACEPOINTS=sched:sched_switch,sched:sched_waking,sched:sched_process_exec,sched:sched_process_fork
TRACEPOINTS+=,syscalls:sys_enter_read,syscalls:sys_exit_openat,raw_syscalls:sys_enter

# trace FILE OPTION... COMMAND...
trace() {
    perf record -q --no-buildid-cache --no-bpf-event -o "$@"
}

writer() {
    gcc -O1 -g -x c - -o writer <<'END'
#include <unistd.h>
static char bytes[1000];
__attribute__((noinline)) int small(void) { return write(1, bytes, 7) + 1; }
__attribute__((noinline)) int large(void) { return write(2, bytes, 1000) + 1; }
int main(void) { for (int i = 0; i < 30; i++) small(); large(); large(); }
END
    trace perf.data -e syscalls:sys_enter_write --call-graph dwarf,1024 ./writer >/dev/null 2>&1
}

@test "the perf-script export prints payloads as perf does, from a file, a pipe and a stream" {
    need_tracepoints
    local script=(sh -c 'sleep 0.01; /bin/echo hello >/dev/null')
    trace file.data -e "$TRACEPOINTS" "${script[@]}"
    trace - -e "$TRACEPOINTS" "${script[@]}" >pipe.data
    for name in file pipe; do
        perf script -i "$name.data" -F event,trace >theirs
        at_least "$(wc -l <theirs)" 50
        trace-symbolize -q "$name.data" >stream
        for input in "$name.data" stream; do
            trace-export -q --format perf-script "$input" |
                grep -oE '(sched|(raw_)?syscalls):.*' | diff - <(sed 's/^ *//' theirs)
        done
    done
}

@test "trace-json has the values that perf prints: numbers, strings and arrays" {
    need_tracepoints
    trace perf.data -e "$TRACEPOINTS" sh -c 'sleep 0.01; cat /no/such/file 2>&1; true' >/dev/null
    perf script -F event,trace >theirs
    trace-json -q perf.data | python3 -c '
import json, sys
def unsigned(value): return int(value, 16) if isinstance(value, str) else value % 2**64
words = {
    "sched_switch": lambda f: "prev_comm={prev_comm} prev_pid={prev_pid} prev_prio={prev_prio} ".format(**f),
    "sched_waking": lambda f: "comm={comm} pid={pid} prio={prio} target_cpu={target_cpu:03}".format(**f),
    "sched_process_exec": lambda f: "filename={filename} pid={pid} old_pid={old_pid}".format(**f),
    "sched_process_fork": lambda f: "child_comm={child_comm} child_pid={child_pid}".format(**f),
    "sys_enter_read": lambda f: "fd: %#010x, buf: %#010x, count: %#010x" % (f["fd"], unsigned(f["buf"]), f["count"]),
    "sys_exit_openat": lambda f: "0x%x" % unsigned(f["ret"]),
    "sys_enter": lambda f: "NR %d (%s)" % (f["id"], ", ".join("%x" % unsigned(each) for each in f["args"])),
}
seen = set()
for sample, line in zip(map(json.loads, sys.stdin), open("theirs"), strict=True):
    name = sample["event"].split(":")[1]
    assert words[name](sample["fields"]) in line, (sample["fields"], line)
    seen.add(name)
assert len(seen) >= 6, seen'
}

@test "a page fault has its data address and weight" {
    need_perf
    trace perf.data -e page-faults:u -c 1 -d -W true
    at_least "$(perf script -F addr | wc -l)" 10
    equal "$(trace-symbolize -q perf.data | trace-json -q | jq -r '.fields | "\(.addr[2:]) \(.weight)"')" \
        "$(perf script -F addr,weight | awk '{ print $1, $2 }')"
}

@test "--weight weighs by a field in every command" {
    need_tracepoints
    writer
    local options=(-q -e syscalls:sys_enter_write --weight count)
    equal "$(trace-fold "${options[@]}" perf.data | grep ';small;' | total)" 210
    equal "$(trace-symbolize -q perf.data | trace-fold "${options[@]}" | grep ';large;' | total)" 2000
    equal "$(trace-report "${options[@]}" --format json perf.data | jq .period)" 2210
    equal "$(trace-json "${options[@]}" perf.data | jq -s 'map(.period) | add')" 2210
    equal "$(trace-filter "${options[@]}" perf.data | trace-fold -q | total)" 2210
    equal "$(trace-export "${options[@]}" --format speedscope perf.data | jq '.profiles[0].weights | add')" 2210
    trace-annotate "${options[@]}" --function '^large$' perf.data | grep -F '90.5'
    trace-filter -q --field fd=1 perf.data >small.trace
    trace-diff "${options[@]}" small.trace perf.data | grep -F '1052.38%'
}

@test "--field selects in trace-filter and groups in trace-report" {
    need_tracepoints
    writer
    equal "$(trace-filter -q --field count=1000 perf.data | trace-json -q | wc -l)" 2
    equal "$(trace-filter -q --field count=0x7 perf.data | trace-json -q | wc -l)" 30
    equal "$(trace-report -q --field fd --weight count --format json perf.data |
        jq -c '[.rows[] | [.name, .self_period]]')" '[["fd=2",2000],["fd=1",210]]'
}

every_kind() {
    make_up "$1" <<'END'
r = Events(switches=False)
event = r.tracepoint("test:kinds", [
    ("s8 tiny", 1), ("unsigned long big", 8), ("void * place", 8), ("char name[4]", 4), ("short pair[2]", 4),
    ("__data_loc char[] path", 4), ("__rel_loc char[] near", 4), ("__data_loc u32[] list", 4)])
for name in b"full", b'"\x1b\xff':
    r.hit(event, 5, 0x1000, payload=struct.pack("<bQQ4s2h6H", -3, 2**64 - 1, 16, name, -1, 2, 45, 5, 9, 2, 52, 8)
          + b"/a/b\0x\0" + struct.pack("<2I", 7, 8))
END
}

@test "every kind of field is read, and an event without a name takes its format's" {
    every_kind a.data
    equal "$(trace-symbolize -q a.data | trace-json -q | jq -sc '.[0] | [.event, .fields]')" \
        '["test:kinds",{"tiny":-3,"big":"0xffffffffffffffff","place":"0x10","name":"full","pair":[-1,2],"path":"/a/b","near":"x","list":[7,8]}]'
    equal "$(trace-filter -q --field 'name=f*' --field tiny=-3 a.data | trace-json -q | wc -l)" 1
    trace-report -q --field name a.data | grep -F '"\x1b\xff'
}

@test "an unknown name gets the list of known ones, and what cannot weigh is refused" {
    every_kind a.data
    run -1 trace-fold --weight size a.data
    [[ $output == *"no numeric field 'size'; the input has tiny, big, place" ]]
    for command in 'trace-report --field size' 'trace-filter -o out --field size=1'; do
        # shellcheck disable=SC2086 # a command and its options
        run -1 $command a.data
        [[ $output == *"'size'"*"tiny, big, place, name, pair, path, near, list"* ]]
    done
    run ! trace-fold --weight path a.data
    run -0 trace-fold --weight tiny a.data
    [[ $output == *negative* ]]
}

@test "a field that points outside its sample is left out, and a damaged format keeps the samples" {
    make_up outside.data <<'END'
r = Events(switches=False)
event = r.tracepoint("test:outside", [("int good", 4), ("__data_loc char[] far", 4), ("char huge[60000]", 60000)],
                     '"%s %s", __get_str(far), REC->huge')
r.hit(event, 5, 0x1000, payload=struct.pack("<iHH", 1, 60000, 60000))
END
    equal "$(trace-json -q outside.data | jq -c .fields)" '{"good":1}'
    trace-export -q --format perf-script outside.data | grep -F ' test:outside: '
    make_up damaged.data <<'END'
r = Events(switches=False)
r.hit(r.tracepoint("test:damaged", text="\tfield:int a;\toffset:99999999999;\tsize:4;\n"), 5, 0x1000)
END
    run --separate-stderr -3 trace-json damaged.data
    [[ $stderr == *"damaged.data: "*"the format of test:damaged is damaged"* && $output == *'"event":"test:damaged"'* ]]
}

@test "a format that would crash or stall libtraceevent does neither to the export" {
    make_up a.data <<'END'
r = Events(switches=False)
for number, prints in enumerate(['"%d", REC->a / 0', '"%d", ' + "(" * 200000 + "REC->a", '"%2000000000d", REC->a',
                                 '"%n%n%s", REC->a', '"a\x1b[2J\\n\\n%d", REC->a']):
    r.hit(r.tracepoint(f"test:t{number}", [("int a", 4)], prints), 5, 0x1000, payload=struct.pack("<i", 1))
END
    trace-export -q --format perf-script a.data >out
    equal "$(grep -c ' test:t[0-4]: ' out)" 5
    run ! grep -q $'\e' out
    equal "$(trace-json -q out | wc -l)" 5
}

@test "a stream with strings from the recording is as private as the recording" {
    every_kind a.data
    chmod 600 a.data
    (umask 022 && trace-symbolize -q -o a.trace a.data)
    equal "$(stat -c %a a.trace)" 600
}
