#!/usr/bin/env bats
# Work on several threads.
load ../lib/setup

@test "the output does not depend on the number of threads" {
    for recording in "$RECORDINGS"/*.data; do
        trace-symbolize -q -j1 --symbol-path "$RECORDINGS/bin" -o one "$recording"
        trace-symbolize -q -j8 --symbol-path "$RECORDINGS/bin" "$recording" | cmp - one
    done
}
