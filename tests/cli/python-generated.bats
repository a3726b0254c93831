#!/usr/bin/env bats
# Generated code under trace-python: Numba's, LLVM's and oneDNN's.
# shellcheck disable=SC2030,SC2031
load ../lib/setup
load ../lib/diagnose
load ../python/interpreters

# bats test_tags=extra
@test "Numba's functions are named under their Python callers, and have lines once the advice is followed" {
    need_perf
    need_python science
    write_app <<'END'
import math, numba
@numba.njit
def kernel(count):
    total = 0.0
    for i in range(count):
        total = total * 0.5 + 1.0 / (i + 1) + math.sqrt(i)
    return total
def main():
    kernel(600_000_000)
kernel(1)
main()
END
    record perf.data -F 199 --call-graph dwarf,32768 -- trace-python "$PYTHON" "$APP"
    at_least "$(trace-fold -q --lines perf.data | grep -F ';main (app.py' | share ';main \(app.py:9\);.*__main__\.kernel')" 95
    diagnose
    follow jit-no-lines
    at_least "$(trace-fold -q --lines perf.data | grep -F ';main (app.py' | share '__main__\.kernel \(app.py:[56]\)')" 90
    take_maps
}

@test "LLVM's JIT has names, lines and callers in a program that is not Python" {
    need_perf
    need clang lli
    printf '%s\n' '#include <time.h>' 'static volatile long sink;' 'void spin(void) {' '    for (int i = 0; i < 999999; i++) sink++;' '}' \
        'int main(void) {' '    while (clock() < CLOCKS_PER_SEC / 2) spin();' '}' >spin.c
    clang -O1 -fno-inline -g -fomit-frame-pointer -emit-llvm -c spin.c
    # Debian's lli writes a jitdump if it can, which most users of LLVM do not.
    export JITDUMPDIR=/dev/null
    record perf.data -F 499 --call-graph dwarf -- lli --jit-kind=mcjit spin.bc
    diagnose
    follow anonymous-code
    take_maps
    trace-fold -q --lines perf.data >folded
    at_least "$(share ';spin[ ;]' <folded)" 50
    at_least "$(grep ';spin[ ;]' folded | share '^lli;_start;.*;main \(spin.c:7\);spin \(spin.c:4\)')" 90
}

# bats test_tags=extra
@test "oneDNN's kernels keep their callers, and get the same ones without their jitdump" {
    need_perf
    need_x86_64
    need_python science
    write_app <"$PROGRAMS/pools.py"
    JITDUMPDIR=$PWD/dump DNNL_JIT_PROFILE=4 OMP_NUM_THREADS=1
    mkdir dump
    export JITDUMPDIR DNNL_JIT_PROFILE OMP_NUM_THREADS
    record perf.data -k mono -F 199 --call-graph dwarf,65528 -- trace-python "$PYTHON" "$APP" conv 2
    callers() {
        trace-json -q perf.data | jq -c '.stack | select(.[0].kind == "jit") | [.[1:][].function]'
    }
    callers >with
    at_least "$(wc -l <with)" 100
    at_least $((100 * $(grep -c '"work",' with) / $(wc -l <with))) 95
    trace-fold -q perf.data | grep -E ';_?jit_[a-z0-9_]*conv' >/dev/null
    rm -r dump
    at_least $(($(wc -l <with) / 20)) "$(callers | paste with - | awk -F'\t' '$1 != $2' | wc -l)"
}
