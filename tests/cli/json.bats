#!/usr/bin/env bats
load ../lib/setup
load ../lib/recordings

@test "a sample has the documented fields, and leaves out what is not known" {
    make_up perf.data <<'END'
r.comm(7, "app")
r.mmap(7, 0x55d000, 0x1000, "/bin/no-such-app", offset=0x1000)
r.build_id("/bin/no-such-app", "ab" * 20)
r.sample(7, 0x55d0c1, 0x10, period=250000, cpu=2, time=9000)
END
    trace-json -q perf.data | jq -S . >got
    jq -S . <<'END' | diff got -
{"event": "cpu-clock", "time_ns": 9000, "pid": 7, "tid": 7, "cpu": 2, "comm": "app", "period": 250000,
 "stack_end": "bad-address",
 "stack": [{"address": "0x55d0c1", "module": "/bin/no-such-app", "offset": "0x10c1", "kind": "native",
            "build_id": "abababababababababababababababababababab", "unknown": "file-missing"},
           {"address": "0x10", "kind": "native", "unknown": "bad-address"}]}
END
}

@test "an inlined call is a frame of its own at the same address, and the stack reaches its root" {
    trace-json -q "${DEMO_SYMBOLS[@]}" "$RECORDINGS/demo.data" |
        jq -c 'select(.stack[0].function == "mix" and .stack[1].function == "shade")
            | [.stack[0].inlined, .stack[1].inlined, .stack[0].address == .stack[1].address,
               (.stack[1].file | endswith("fixtures/demo/render.c")), .stack[1].line, .stack_end]' |
        sort -u >got
    equal "$(<got)" \
        "[true,null,true,true,$(grep -n 'return mix(hit' "$ROOT/fixtures/demo/render.c" | cut -d: -f1),\"root\"]"
}

@test "samples are in order of time" {
    for recording in "$RECORDINGS"/*.data; do
        trace-json -q "$recording" | jq .time_ns | sort -cn
    done
}

@test "names that are not UTF-8 give valid JSON" {
    make_up perf.data <<'END'
r.comm(7, b'"\\\n\xff\xc3\xa9\xed\xa0\x80')
r.sample(7, 0x10)
END
    trace-json -q perf.data | python3 -c '
import json, sys
assert json.loads(sys.stdin.buffer.read())["comm"] == "\"\\\n\ufffd\xe9" + "\ufffd" * 3'
}

@test "--info tells where and how the recording was made" {
    need perf
    perf report --header-only -i "$RECORDINGS/demo.data" >header
    field() { sed -n "s/^# $1 : \(.*[^ ]\) *$/\1/p" header; }
    trace-json --info "$RECORDINGS/demo.data" >info
    equal "$(jq -r '.host, .kernel, .arch, .command_line, .lost, .complete' info)" \
        "$(field hostname && field 'os release' && field arch && field cmdline && echo 0 && echo true)"
    equal "$(jq '.start_ns, .end_ns' info)" \
        "$(perf script -i "$RECORDINGS/demo.data" -F time --ns | tr -d ' .:' | sed -n '1p;$p')"
}
