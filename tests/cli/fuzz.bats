#!/usr/bin/env bats
load ../lib/setup

@test "the fuzz targets pass on their seeds, and on everything that they ever found" {
    "$ROOT/tests/fuzz/seed" inputs
    [[ ! -d $ROOT/tests/fuzz/findings ]] || cp -r "$ROOT/tests/fuzz/findings/." inputs
    cd "$ROOT"
    for directory in "$BATS_TEST_TMPDIR"/inputs/*; do
        target=${directory##*/}
        [[ $target != perf_data && $target != text && $target != pprof ]] || target=recording
        timeout 120 "$BUILD/replayers/$target" "$directory"/*
    done
}
