#!/usr/bin/env bats
# trace-diagnose on real code generators and on Python, with the commands that it gives.

load ../lib/setup
load ../lib/diagnose

setup_file() {
    need_perf
}

teardown() {
    take_maps
}

python() {
    [[ -x /usr/bin/python3 ]] || skip "/usr/bin/python3 is not installed"
    /usr/bin/python3 "$@"
}

@test "oneDNN is given a command that names its kernels" {
    need_x86_64
    gcc "$PROGRAMS/onednn_gemm.c" -l:libdnnl.so.2 -o gemm || skip "libdnnl2 is not installed"
    export OMP_NUM_THREADS=1
    record perf.data -F 500 ./gemm
    diagnose_here
    worst_is anonymous-code
    JITDUMPDIR=$PWD follow anonymous-code
    diagnose
    gone anonymous-code
    at_least "$(trace-fold -q perf.trace | share 'gemm_')" 30
}

@test "Node is given a command that names its code, and then one that gives lines" {
    need node
    record perf.data -F 500 -g node "$PROGRAMS/hot_fib.js"
    diagnose_here
    says anonymous-code evidence V8
    at_least "$(percent anonymous-code)" 50
    follow anonymous-code
    take_maps
    diagnose_here
    gone anonymous-code
    at_least "$(percent jit-no-lines)" 50
    follow jit-no-lines
    take_maps
    at_least "$(trace-fold -q --no-default-paths --symbol-path . --lines perf.data | share 'hot_fib.js:[0-9]+\)')" 30
}

@test "a map that was asked for and is gone is not asked for again" {
    need node
    record perf.data -F 500 node --perf-basic-prof "$PROGRAMS/hot_fib.js"
    mkdir kept && take_maps kept
    diagnose_here
    says anonymous-code remedy "Pass the map's directory with --symbol-path DIR"
    diagnose --no-default-paths --symbol-path kept
    gone anonymous-code
}

# bats test_tags=extra
@test "Java is given a command that names its code" {
    need java javac
    javac -d . "$PROGRAMS/HotFib.java"
    record perf.data -F 500 -g java HotFib
    diagnose_here
    says anonymous-code evidence "the JVM"
    follow anonymous-code
    take_maps
    diagnose_here
    gone anonymous-code
    at_least "$(trace-fold -q perf.trace | share 'HotFib.fib')" 30
}

@test "python-frames-missing gives the version, and a command that keeps every argument" {
    version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    script=$'import sys\ndef busy():\n    for i in range(3000000): pass\nbusy()\nopen("arguments", "w").write(ascii(sys.argv))'
    # shellcheck disable=SC2016
    record perf.data -gF 500 /usr/bin/python3 -c "$script" "it's" '' '$(touch run); *' $'\e[1m\xff'
    mv arguments expected
    diagnose
    says python-frames-missing evidence "is CPython $version,"
    says python-frames-missing command "-F 500 --call-graph dwarf,32768 -- trace-python /usr/bin/python3 -c"
    follow python-frames-missing
    cmp arguments expected
    [[ ! -e run ]]
    diagnose
    gone python-frames-missing
    at_least "$(trace-fold -q perf.data | share ';busy ')" 50
}

@test "a Python that perf only attached to is not given a command that would wrap sleep" {
    python -c pass
    /usr/bin/python3 -c 'open("up", "w"); [0 for i in iter(int, 1) if i]' 3>&- &
    wait_for test -e up
    record perf.data -p $! bash -c "$(while_it_runs $!)" || true
    kill $!
    diagnose
    says python-frames-missing remedy "trace-python COMMAND"
    says python-frames-missing command "py-spy record -p "
}

@test "in a merge, only the Python without frames is counted" {
    python -c pass
    record traced.data -F 500 --call-graph dwarf,32768 trace-python /usr/bin/python3 "$PROGRAMS/hot_fib.py"
    trace-symbolize -q traced.data >traced.trace
    mv traced.data perf.data && take_maps
    record perf.data -F 500 --call-graph dwarf /usr/bin/python3 "$PROGRAMS/hot_fib.py"
    diagnose
    alone=$(finding python-frames-missing samples)
    cat traced.trace perf.trace | trace-diagnose --json >diagnosis.json
    equal "$(finding python-frames-missing samples)" "$alone"
}
