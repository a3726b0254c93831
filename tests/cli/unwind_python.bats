#!/usr/bin/env bats
# Real programs: an interpreter beside perf's unwinder, Python's trampolines, and OpenBLAS.
load ../lib/setup
load ../lib/unwind
load ../python/interpreters

steps_through_trampolines() {
    write_app <<'END'
import time
def leaf():
    pass
def main():
    end = time.process_time() + 0.3
    while time.process_time() < end:
        for _ in range(1000):
            leaf()
main()
END
    record perf.data --all-user -F 999 --call-graph dwarf,32768 trace-python "$PYTHON" "$APP"
    trace-json perf.data | jq -c 'select(any(.stack[]; .kind == "python" and .function == "main"))' >in_main
    at_least "$(wc -l <in_main)" 100
    at_least "$(root_share <in_main)" 99
    jq -c '.stack as $s | range(1; $s | length) | select($s[. - 1].kind == "python") | $s[.]' in_main >callers
    equal "$(jq -c 'select(.guessed)' callers)" ""

    pid=$(jq .pid in_main | sort -u)
    rm "/tmp/perf-$pid.map" "/tmp/tracesym-$pid.log"
    trace-json perf.data | jq -c 'select(any(.stack[1:][]; .kind == "jit"))' >unmapped
    at_least "$(wc -l <unmapped)" 100
    at_least "$(root_share <unmapped)" 95
}

# bats test_tags=wider
@test "walks step through each form of trampoline by rule, and by guess without the map" {
    need_perf
    on_each steps_through_trampolines debian 3.12 conda-3.14
}

# bats test_tags=extra
@test "np.dot reaches the root from OpenBLAS's kernels" {
    need_perf
    need_python conda-3.8
    cp "$PROGRAMS/matrix_app.py" .
    cores=('')
    if grep -qw avx2 /proc/cpuinfo; then cores=(Haswell Sandybridge); fi
    for core in "${cores[@]}"; do
        OPENBLAS_NUM_THREADS=1 OPENBLAS_CORETYPE=$core record perf.data --all-user -F 299 \
            --call-graph dwarf,65528 trace-python "$PYTHON" "$PWD/matrix_app.py" 0.4
        trace-json perf.data | jq -c 'select(.stack[0].module // "" | test("openblas"))' >in_blas
        at_least "$(root_share <in_blas)" 95
        at_least "$(under do_work <in_blas | wc -l)" 50
    done
}

@test "at least as many stacks are whole as under perf, with the same addresses" {
    need_perf
    need_python debian
    record perf.data --all-user -F 499 --call-graph dwarf,16384 "$PYTHON" -c '
import json, re, zlib
for i in range(8000):
    re.compile("a%d(b|c)+" % i), zlib.compress(json.dumps(json.loads("[[[%d]]]" % i)).encode())'
    "$ROOT/tests/lib/compare-walks" perf.data >counts
    read -r _ ours _ theirs _ both _ different <counts
    at_least "$ours" "$theirs"
    at_least "$both" 50
    equal "$different" 0
}
