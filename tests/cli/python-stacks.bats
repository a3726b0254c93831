#!/usr/bin/env bats
# From perf record through trace-python to folded stacks.
# shellcheck disable=SC2030,SC2031,SC2317
load ../lib/setup
load ../python/interpreters

# fold_app PROGRAM SNAPSHOT-SIZE SECONDS: writes ./folded.
fold_app() {
    need_perf
    write_app <"$PROGRAMS/$1"
    record perf.data -F 99 --call-graph "dwarf,$2" -- trace-python "$PYTHON" "$APP" "$3"
    trace-fold perf.data >folded
}

# The interpreter's start counts against the share, so the work is made 40 times as long.
busy_seconds() {
    local TIMEFORMAT='%U %S'
    { time trace-python "$PYTHON" "$APP" 0; } 2>&1 | awk '{ print 0.5 + 40 * ($1 + $2) }'
}

samples_sit_under_main() {
    write_app <"$PROGRAMS/app.py"
    fold_app app.py 32768 "$(busy_seconds)"
    at_least "$(share ';main \(app\.py\)' <folded)" 95
    at_least "$(share ';main \(app\.py\);do_work \(app\.py\)' <folded)" 85
}

# bats test_tags=extra
@test "on 3.6, 95% of the samples sit under main" {
    need_python 3.6
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.7, 95% of the samples sit under main" {
    need_python 3.7
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.8, 95% of the samples sit under main" {
    need_python 3.8
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.9, 95% of the samples sit under main" {
    need_python 3.9
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.10, 95% of the samples sit under main" {
    need_python 3.10
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.11, 95% of the samples sit under main" {
    need_python 3.11
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.12, 95% of the samples sit under main" {
    need_python 3.12
    samples_sit_under_main
}

# bats test_tags=extra
@test "on 3.13, 95% of the samples sit under main" {
    need_python 3.13
    samples_sit_under_main
}

@test "on Debian's static build, 95% of the samples sit under main" {
    need_python debian
    samples_sit_under_main
}

# bats test_tags=extra
@test "on conda's 3.8, 95% of the samples sit under main" {
    need_python conda-3.8
    samples_sit_under_main
}

# bats test_tags=extra
@test "on conda's 3.14, 95% of the samples sit under main" {
    need_python conda-3.14
    samples_sit_under_main
}

# bats test_tags=extra
@test "on free-threaded 3.14, 95% of the samples sit under main" {
    need_python conda-3.14t
    samples_sit_under_main
}

@test "in a virtualenv, 95% of the samples sit under main" {
    need_python debian
    "$PYTHON" -m venv --without-pip env
    PYTHON=$PWD/env/bin/python
    samples_sit_under_main
}

# bats test_tags=extra
@test "with numpy, 95% of the samples sit under main, down to OpenBLAS's kernels" {
    need_python conda-3.8
    "$PYTHON" -c 'import numpy' || skip "numpy is not installed"
    export OPENBLAS_NUM_THREADS=1
    write_app <"$PROGRAMS/matrix_app.py"
    fold_app matrix_app.py 65528 "$(busy_seconds)"
    at_least "$(share ';main \(app\.py\)' <folded)" 95
    at_least "$(share ';main \(app\.py\);do_work \(app\.py\);.*cblas_dgemm;.*dgemm_kernel' <folded)" 50
}

# bats test_tags=wider
@test "threads, generators, coroutines, handlers, forks and subprocesses have their frames" {
    check() {
        fold_app workers.py 32768 0.15
        for place in thread generator coroutine handler fork spawned_process subprocess; do
            echo "$place"
            grep -qF "in_$place (app.py);spin (app.py)" folded
        done
        grep -qF 'main (app.py);in_fork (app.py)' folded
        take_maps
    }
    on_each check 3.6 conda-3.8 debian 3.12
}

# A stack from before the first Python frame stays whole, and may show them.
@test "the library's own frames are hidden in a stack that has Python frames" {
    need_perf
    need_python debian
    write_app <<'END'
def main():
    code = compile("0", "", "eval")
    for number in range(50000):
        eval(code.replace(co_filename=str(number)))
main()
END
    record perf.data -F 499 --call-graph dwarf,32768 -- trace-python "$PYTHON" "$APP"
    trace-fold --python=all perf.data | grep -F ';main (app.py)' >all
    trace-fold perf.data | grep -F ';main (app.py)' >mixed
    at_least "$(share ';code_label;' <all)" 10
    grep -qF ';<module> (app.py);main (app.py)' mixed
    equal "$(total <mixed)" "$(total <all)"
    run -1 grep -E 'hook_3|code_label|libtracesym' mixed
}
