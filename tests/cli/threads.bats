#!/usr/bin/env bats
# Work on several threads.
load ../lib/setup

@test "the output does not depend on the number of threads" {
    for recording in "$RECORDINGS"/*.data; do
        trace-symbolize -q -j1 --symbol-path "$RECORDINGS/bin" -o one "$recording"
        trace-symbolize -q -j8 --symbol-path "$RECORDINGS/bin" "$recording" | cmp - one
    done
}

@test "many snapshots of several processes unwind alike on any number of threads, from a file or a pipe" {
    need_perf
    record perf.data -c 250000 --call-graph dwarf,4096 -- python3 -S -c '
import os, time
child = os.fork()
while time.process_time() < 0.5:
    sorted(map(str, range(100)))
if child:
    os.wait()'
    perf script -G -F tid,time --ns | awk '{ print $1 }' >order
    at_least "$(wc -l <order)" 1100
    trace-symbolize -q -j1 -o one perf.data
    trace-json -q one | jq .tid | cmp - order
    for jobs in 2 8; do
        trace-symbolize -q -j$jobs perf.data | cmp - one
    done
    perf inject -i perf.data -o - >piped.data
    trace-fold -q -j1 --lines piped.data >folded
    trace-fold -q -j3 --lines < <(cat piped.data) | cmp - folded
}
