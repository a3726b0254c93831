#!/usr/bin/env bats
# Build IDs that perf read by path after the run: they may be doubted, and are never erased.
load ../lib/setup
load ../lib/search
load ../lib/diagnose

setup_file() {
    need_perf
}

# record_then COMMAND: records ./app, and then the command. File times move in ticks.
record_then() {
    build_sought app
    record perf.data --all-user -k mono -F 2000 sh -c "./app; sleep 0.1; $1"
}

# ids_of_app [OPTION...] FILE: its frames' "BUILD-ID DOUBTED-ID".
ids_of_app() {
    trace-json -q "$@" | jq -r --arg path "$PWD/app" '.stack[] | select(.module == $path)
        | "\(.build_id) \(.doubted_build_id)"' | sort -u
}

@test "a doubted build ID stays in the stream, through any number of rewrites" {
    record_then 'chmod g+w app'
    id=$(build_id app)
    equal "$(ids_of_app perf.data)" "$id $id"
    trace-symbolize -q perf.data | trace-filter -q | trace-symbolize -q >first.trace
    equal "$(ids_of_app first.trace)" "$id $id"
    trace-symbolize -q first.trace | cmp - first.trace
    trace-diagnose --module app first.trace | grep "build ID $id, which may be another file's"
}

@test "the diagnosis tells of the doubt, and its remedy names the code, from the stream too" {
    record_then 'chmod g+w app'
    diagnose
    worst_is file-changed "$PWD/app"
    says file-changed evidence "perf read build ID $(build_id app | cut -c1-8)... from $PWD/app only after the run"
    says file-changed remedy "--sysroot /"
    has_lines --sysroot / perf.data
    has_lines --sysroot / perf.trace
}

@test "a doubted build ID lends no names, however the recording arrives" {
    build_sought other -DHOT=other_hot
    put other symbols/other
    record_then 'mv other app'
    equal "$(perf buildid-list -i perf.data | awk '/\/app$/ { print $1 }')" "$(build_id app)"
    trace-symbolize -q perf.data >named.trace
    trace-symbolize -q --no-symbols --no-default-paths perf.data >bare.trace
    for input in perf.data named.trace bare.trace; do
        unnamed file-changed --symbol-path symbols "$input"
        unnamed file-changed --symbol-path symbols <"$input"
    done
}

@test "a stream keeps a doubted build ID out of the field that earlier releases search by" {
    record_then 'chmod g+w app'
    trace-symbolize -q perf.data | zstd -dc | PYTHONPATH=$ROOT/tests/lib python3 -Bc '
import sys
from read_stream import Fields
records, strings = Fields(sys.stdin.buffer.read()), [b""]
while records.at < len(records.data):
    tag, body = records.number(), Fields(records.take(records.number()))
    if tag == 1:
        strings.append(body.data)
    elif tag == 16:
        print("doubt", strings[body.number()].decode())
    elif tag == 4 and (fields := [body.number() for _ in range(3)]) and strings[fields[1]].endswith(b"/app"):
        print("module", fields[2])' >found
    equal "$(xargs <found)" "doubt $(build_id app) module 0"
}

@test "the doubt does not depend on whether a sample came before the mapping" {
    build_sought app
    record perf.data --all-user -k mono -c 50000000 sh -c './app; sleep 0.1; chmod g+w app'
    equal "$(ids_of_app perf.data)" "$(build_id app) $(build_id app)"
}

@test "a program that was built just before it ran is not doubted, even after a bare conversion" {
    record_then true
    trace-symbolize -q --no-symbols --no-default-paths perf.data >bare.trace
    for input in perf.data bare.trace; do
        equal "$(ids_of_app "$input")" "$(build_id app) null"
        has_lines "$input"
    done
}

@test "--no-symbols --no-default-paths opens no binary" {
    need strace
    strace -o /dev/null true || cannot_run "processes may not be traced"
    build_sought app
    record perf.data -k mono -F 2000 --call-graph dwarf sh -c './app; sleep 0.1; chmod g+w app'
    # opened OPTION...: the files that it opens after the recording.
    opened() {
        ASAN_OPTIONS=detect_leaks=0 strace -f -e trace='/^open' -o calls trace-symbolize -q "$@" -o out perf.data
        sed '1,/"perf.data"/d' calls | grep -o '"[^"]*"' | grep -v '^"/\(proc/self\|sys\)/' | sort -u
    }
    [[ $(opened --no-symbols) == *"$PWD/app"* ]]
    equal "$(opened --no-symbols --no-default-paths)" ""
}
