#!/usr/bin/env bats
# trace-diagnose on generated code and on Python.

load ../lib/setup
load ../lib/diagnose

setup_file() {
    need_perf
    export STEPS=$BATS_FILE_TMPDIR/steps
    gcc -O1 -g -fno-omit-frame-pointer "$PROGRAMS/jit_steps.c" -o "$STEPS"
}

teardown() {
    take_maps
}

# Moves here the maps that the processes of perf.data wrote in /tmp.
take_maps() {
    local pid
    for pid in $(perf script -G -F pid 2>/dev/null | sort -u); do
        [[ ! /tmp/perf-$pid.map -nt $BATS_FILE_TMPDIR/steps ]] || mv "/tmp/perf-$pid.map" "${1:-.}"
    done
}

# Leaves out /tmp, where an earlier process with the same pid may have left a map.
diagnose_here() {
    diagnose --no-default-paths --symbol-path .
}

generate() {
    record perf.data --all-user -- "$@"
}

# with_library NAME: a copy of the generator that loads an empty library of that name.
with_library() {
    gcc -shared -fPIC -x c - -o "$1" <<<'void idle(void) {}'
    gcc "$PROGRAMS/jit_steps.c" -Wl,--no-as-needed "$PWD/$1" -o steps
}

python() {
    [[ -x /usr/bin/python3 ]] || skip "/usr/bin/python3 is not installed"
    /usr/bin/python3 "$@"
}

@test "anonymous-code names the process and its regions, until it writes a map" {
    generate "$STEPS" region 1 run 0 a region 2 run 0 a
    pid=$(perf script -F pid | awk 'END { print $1 }')
    diagnose_here
    worst_is anonymous-code "/tmp/perf-$pid.map"
    says anonymous-code evidence "steps (pid $pid) had 2 anonymous executable regions, and no /tmp/perf-$pid.map"
    generate "$STEPS" region 1 list 0 alpha run 0 a
    diagnose_here
    gone anonymous-code
}

@test "the generator is told from the libraries that were loaded, with its switch" {
    while read -r library switch; do
        with_library "$library"
        generate ./steps region 0 run 0 a
        diagnose_here
        says anonymous-code evidence "It had loaded $library"
        says anonymous-code remedy "$switch"
    done <<-'END'
		libmkldnn.so.0 DNNL_JIT_PROFILE=2 perf record
		libllvmlite.so NUMBA_ENABLE_PROFILING=1 perf record
		libLLVM-14.so.1 PerfJITEventListener
		libcoreclr.so DOTNET_PerfMapEnabled=1 perf record
		libluajit-5.1.so.2 LUAJIT_USE_PERFTOOLS
		libpython3.12.so.1.0 -X perf
	END
}

@test "forked children are one finding, with the generator that their parent loaded" {
    with_library libdnnl.so.3
    generate ./steps region 0 fork run 0 a exit fork run 0 b exit fork run 0 c exit
    diagnose_here
    equal "$(jq '[.findings[] | select(.reason == "anonymous-code")] | length' diagnosis.json)" 1
    says anonymous-code evidence "oneDNN. The same goes for 2 other processes."
}

@test "oneDNN is given a command that names its kernels" {
    [[ $(uname -m) == x86_64 ]] || skip "oneDNN generates these kernels on x86-64"
    gcc "$PROGRAMS/onednn_gemm.c" -l:libdnnl.so.2 -o gemm || skip "libdnnl2 is not installed"
    export OMP_NUM_THREADS=1
    record perf.data -F 500 ./gemm
    diagnose_here
    worst_is anonymous-code
    follow anonymous-code
    take_maps
    diagnose_here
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

@test "jit-map-gap names the map that lacks the code, until it lists it" {
    generate "$STEPS" region 0 list 0 alpha run 1 a
    diagnose_here
    worst_is jit-map-gap
    says jit-map-gap evidence "$(echo perf-*.map)"
    generate "$STEPS" region 0 list 0 alpha list 1 beta run 1 a
    diagnose_here
    gone jit-map-gap
}

@test "jit-map-stale says what speaks against the map, until the right one is passed" {
    generate "$STEPS" region 0 list 0 alpha run 0 a
    mkdir right && cp perf-*.map right
    echo '1000 100 other' >"$(echo perf-*.map)"
    diagnose_here
    worst_is jit-map-stale
    says jit-map-stale evidence "none of its addresses"
    diagnose --no-default-paths --symbol-path . --symbol-path right
    gone jit-map-stale
}

@test "a leftover map under its pid does not hide the generator's switch" {
    with_library libcoreclr.so
    generate ./steps region 0 list 0 alpha run 0 a
    echo '1000 100 other' >"$(echo perf-*.map)"
    diagnose_here
    says jit-map-stale remedy DOTNET_PerfMapEnabled=1
}

@test "jit-time-unknown gives a command with the right clock" {
    generate "$STEPS" region 0 load 0 first 1 run 0 a load 0 second 2 run 0 b
    diagnose_here
    worst_is jit-time-unknown
    follow jit-time-unknown
    take_maps
    diagnose_here
    gone jit-time-unknown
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
    until [[ -e up ]]; do sleep 0.05; done
    record perf.data -p $! sleep 0.3 || true
    kill $!
    diagnose
    says python-frames-missing remedy "Start it as trace-python COMMAND"
    run ! finding python-frames-missing command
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
