#!/usr/bin/env bats
# Law 5: streams of released versions stay readable. fixtures/frozen/make-stream tells what is in this one.
load ../lib/setup

FROZEN=$ROOT/fixtures/frozen
STREAM=$FROZEN/stream-1.trace

@test "the frozen stream is as it was, and has every kind of record of its release" {
    equal "$(sha256sum <"$STREAM")" "9f84a830d7006f3822941021da19565fd62143b4dd642c69ba2ee4df2aa3807c  -"
    zstd -dc "$STREAM" | PYTHONPATH=$ROOT/tests/lib python3 -Bc '
import sys
from read_stream import Fields
records, tags = Fields(sys.stdin.buffer.read()), set()
while records.at < len(records.data):
    tags.add(records.number())
    records.take(records.number())
assert tags == set(range(1, 16)), tags'
}

@test "version 1: each field of a sample means what it did, also after passing through this version" {
    jq -S . "$FROZEN/stream-1.json" >expected
    trace-json -q --event cycles "$STREAM" | jq -S . | diff expected -
    trace-filter -q --label rank=3 "$STREAM" >passed
    trace-json -q passed | jq -S . | diff expected -
    zstd -dc passed | grep -qa snapshot
}

@test "version 1: the recordings, their totals and their attempts are read" {
    trace-json --info "$STREAM" >info
    equal "$(jq -c '[.events[] | [.name, .samples, .period]]' info)" '[["cpu-clock:u",48,96000000],["cycles",5,1200]]'
    equal "$(jq -c '.recordings[1] | [.host, .lost, .kernel]' info)" '["node7",11,"6.1.0"]'
    equal "$(trace-diagnose --json --event cycles "$STREAM" |
        jq -c '.modules[] | select(.path == "/opt/lost.so") | .attempts')" \
        '[{"place":"/opt/lost.so","outcome":"other-build","detail":"0123"}]'
}

@test "version 1: stored walks are finished when the program turns up" {
    options=(-q --no-default-paths --samples --event cpu-clock "$STREAM")
    equal "$(trace-fold "${options[@]}" | share ';main;')" 0
    at_least "$(trace-fold --symbol-path "$FROZEN/stream-1-render" "${options[@]}" | share ';main;.*;intersect')" 20
}

@test "version 1: units and doubts about build IDs are read, also after passing through this version" {
    stream=$FROZEN/stream-1-doubts.trace
    equal "$(sha256sum <"$stream")" "db06d0eb19ca725cd0650599645f9e4165d58caefcf4333f6bd038e9ee641f44  -"
    equal "$(trace-filter "$stream" 2>&1 >passed)" ""
    for input in "$stream" passed; do
        equal "$(trace-json -q "$input" | jq -r '.stack[0] | "\(.module) \(.build_id[:4]) \(.doubted_build_id[:4])"' | xargs)" \
            "/opt/doubted abab abab /opt/unchecked cdcd null"
        equal "$(trace-export -q --format speedscope "$input" | jq -r '.profiles[].unit')" nanoseconds
    done
}

@test "version 1: gaps, ambiguous names and members of archives are read, also after passing through this version" {
    stream=$FROZEN/stream-1-gaps.trace
    equal "$(sha256sum <"$stream")" "409981dc0c347e38dfc2d7f49037157936e8f464402b50aee56c790f764b6e90  -"
    trace-filter -q "$stream" >passed
    for input in "$stream" passed; do
        equal "$(trace-json -q "$input" | jq -c '.stack[0] | [.function, .caller_missing, .ambiguous, .other_names]' | uniq -c | xargs)" \
            "2 [shown,true,code-folded,[other]]"
        equal "$(trace-diagnose --json "$input" | jq -r '.modules[] | .build_id[:4] + " " + .matched_by')" "abab inode"
    done
    # The first mapping, and both snapshots.
    for bytes in 0e402060 02442080808080044800000000 000144000000000200; do
        zstd -dc passed | od -An -v -tx1 | tr -d ' \n' | grep -c $bytes
    done
}

@test "version 1: thread names, workers and places in Python's bytecode are read, and so is trace-python's log" {
    stream=$FROZEN/stream-1-python.trace
    equal "$(cat "$stream" "$FROZEN/tracesym-14.log" | sha256sum)" "fe29eddda687bae7125e9dedeb74dfd3462710e2a8d7326eedf99809f886a8d0  -"
    trace-symbolize -q --no-default-paths "$stream" >passed
    for input in "$stream" passed; do
        equal "$(trace-fold -q --lines --python only --symbol-path "$FROZEN" "$input")" "python;work (app.py:12);[worker] 1"
        equal "$(trace-json -q "$input" | jq -r .thread_name)" loader
    done
}

@test "version 1: fields and spans are read, also after passing through this version" {
    stream=$FROZEN/stream-1-spans.trace
    equal "$(sha256sum <"$stream")" "6a60f5b324e2bd3b2629d77f6d1e3d05c869d6754871ce27bed8261d8e4afe74  -"
    trace-filter -q "$stream" >passed
    for input in "$stream" passed; do
        equal "$(trace-json -q "$input" | jq -c '[.time_ns, .fields]')" '[50,{"count":-2,"path":"/a","addr":"0x10"}]'
        equal "$(trace-fold -q --no-comm -e wall "$input" | xargs)" "nap 10 nap;[blocked] 30"
        trace-report -q --longest 1 "$input" | grep -F '7/7, blocked at 0.000000'
    done
    # The span's snapshot, and the times lived and run.
    for bytes in 1509020144000000000200 0e070100000000280a; do
        zstd -dc passed | od -An -v -tx1 | tr -d ' \n' | grep -c $bytes
    done
}

@test "version 1: a module's package is read, also after passing through this version" {
    stream=$FROZEN/stream-1-package.trace
    equal "$(sha256sum <"$stream")" "8376ee7a946a1fb038b5154ba92ec9329d2be36b807d5b0a41e44540ef410b3d  -"
    trace-filter -q "$stream" | trace-diagnose | grep 'bookworm-debug main.*apt install gzip-dbgsym$'
}

@test "version 1: the start of a function without a name is read, also after passing through this version" {
    trace-filter -q "$FROZEN/stream-1-starts.trace" >passed
    for input in "$FROZEN/stream-1-starts.trace" passed; do
        equal "$(trace-fold -q --no-comm --split-unnamed "$input")" "[server+0x60] 1"
    done
}
