#!/usr/bin/env bats
# --join-workers. In each program the callers light, medium and heavy give 10%, 30% and 60% of the work.
# shellcheck disable=SC2030,SC2031
load ../lib/setup
load ../python/interpreters

export OMP_NUM_THREADS=2 OPENBLAS_NUM_THREADS=2 NUMBA_NUM_THREADS=2 NUMBA_THREADING_LAYER=omp

# A worker that spins, or shares its core, would change what each caller truly costs.
export OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0

record_program() {
    record perf.data -F 999 --call-graph dwarf -- ./callers
}

setup_file() {
    need_perf
    cd "$BATS_FILE_TMPDIR" || return
    gcc -O1 -g -fopenmp "$PROGRAMS/omp_callers.c" -o callers
    record_program
    export GOMP=$PWD/perf.data
}

# shares_are_true: of the folded stacks on standard input, the workers' are 90% under a caller, and
# each caller has its share of them within 5 points.
shares_are_true() {
    local caller
    grep -F '[worker]' >workers
    at_least "$(share ';(light|medium|heavy)[ _;].*\[worker\]' <workers)" 90
    for caller in light:10 medium:30 heavy:60; do
        at_least "$(share ";${caller%:*}[ _;]" <workers)" $((${caller#*:} - 5))
        at_least $((${caller#*:} + 4)) "$(share ";${caller%:*}[ _;]" <workers)"
    done
}

@test "libgomp's workers go under their C callers, and no sample is lost or added" {
    trace-fold -q "$GOMP" >apart
    trace-fold -q --join-workers "$GOMP" >joined
    run -1 grep -F '[worker]' apart
    equal "$(total <joined)" "$(total <apart)"
    shares_are_true <joined
    grep -qE ';main;heavy;spread;\[worker\];spread._omp_fn.0' joined
    equal "$(grep _omp_fn joined | share ';main;')" 100
}

@test "every command that shows stacks joins them alike, and a stream keeps them" {
    trace-fold -q --join-workers "$GOMP" >joined
    trace-symbolize -q "$GOMP" | trace-fold -q --join-workers | cmp - joined
    trace-filter -q --join-workers "$GOMP" >stream
    trace-fold -q stream | cmp - joined
    trace-fold -q --join-workers stream | cmp - joined
    equal "$(trace-json -q --join-workers "$GOMP" | jq 'select(any(.stack[]; .function == "[worker]")).period' | total)" \
        "$(grep -F '[worker]' joined | total)"
    trace-export -q --join-workers --format speedscope "$GOMP" | jq -e 'any(.shared.frames[]; .name == "[worker]")'
    trace-report -q --join-workers --tree "$GOMP" | grep -F '[worker]'
    trace-diff -q --join-workers --format folded "$GOMP" "$GOMP" | grep -F 'heavy;spread;[worker]'
    equal "$(trace-annotate -q --join-workers --format json --function '^heavy$' "$GOMP" | jq '[.. | .lines? // empty | .[].total] | add')" \
        "$(trace-fold -q --samples --join-workers "$GOMP" | grep ';heavy[; ]' | total)"
}

@test "trace-diagnose suggests it, until the workers are joined" {
    equal "$(trace-diagnose --json "$GOMP" | jq '.findings[] | select(.reason == "workers-apart").remedy | contains("--join-workers")')" true
    trace-diagnose "$GOMP" | grep -F '[workers-apart]'
    equal "$(trace-filter -q --join-workers "$GOMP" | trace-diagnose --json | jq 'any(.findings[]; .reason == "workers-apart")')" false
}

@test "a worker that spins is idle, and has no caller" {
    gcc -O1 -g -fopenmp -x c - -o callers <<'END'
#include <time.h>
int main(void) {
    for (int i = 1; clock() < CLOCKS_PER_SEC; i++) {
#pragma omp parallel
        __asm__ volatile("");
        for (volatile int serial = 0; serial < 1000000; serial++) continue;
    }
}
END
    (($(nproc) > 1)) || cannot_run "libgomp does not spin on one CPU"
    OMP_WAIT_POLICY=active record_program
    trace-fold -q --join-workers perf.data >joined
    at_least "$(share '^callers;\[idle worker\]' <joined)" 10
    run -1 grep 'main;.*idle worker' joined
}

# bats test_tags=extra
@test "Fortran's callers get their workers" {
    need gfortran
    gfortran -g -fopenmp "$PROGRAMS/omp_callers.f90" -o callers
    record_program
    trace-fold -q --join-workers perf.data | shares_are_true
}

# bats test_tags=extra
@test "LLVM's OpenMP is joined, under the name of Intel's too" {
    need_python science
    for name in libomp.so libiomp5.so; do
        cp "${PYTHON%/bin/*}/lib/libomp.so" $name
        patchelf --set-soname $name $name
        clang -O1 -g -Xclang -fopenmp "$PROGRAMS/omp_callers.c" ./$name -Wl,-rpath,"$PWD" -o callers
        record_program
        trace-fold -q --join-workers perf.data | shares_are_true
    done
}

# python_pool KIND: 90% of the samples that work for the pool are under the line that called.
python_pool() {
    local lines
    write_app <"$PROGRAMS/pools.py"
    record perf.data -F 299 --call-graph dwarf,65528 -- trace-python "$PYTHON" "$APP" "$1" 4 >/dev/null
    lines=$(grep -n '# work$' "$APP" | cut -d: -f1 | paste -sd'|')
    # Nothing before the first call of `light` counts, such as the imports and compiling.
    trace-json -q perf.data | jq -s '.[0].time_ns as $start | first(.[] | select(any(.stack[]; .function == "light"))).time_ns - $start | . / 1e9' >start
    trace-filter -q --time "$(<start)-" perf.data | trace-fold -q --python only --lines >folded
    shares_are_true <folded
    at_least "$(grep -E '\[worker\]|;main \(' folded | share ";work \\(app.py:($lines)\\)")" 90
    at_least "$(trace-fold -q --join-workers perf.data | grep -E "$2" | share '\(app.py\)')" 90
    trace-fold -q --python only --no-join-workers perf.data >apart
    run -1 grep -F 'worker]' apart
}

# bats test_tags=extra
@test "np.dot on OpenBLAS's own pool is under its Python line" {
    need_python conda-3.8
    python_pool dot dgemm_kernel
}

# bats test_tags=extra
@test "np.dot on OpenMP is under its Python line" {
    need_python science
    python_pool dot dgemm_kernel
}

# bats test_tags=extra
@test "a parallel Numba kernel is under its Python line" {
    need_python science
    python_pool numba '<parallel loop'
}

# bats test_tags=extra
@test "a PyTorch convolution is under its Python line" {
    need_python science
    python_pool conv '\[perf-[0-9]+.map\]|dnnl::'
}
