#!/usr/bin/env bats
# trace-diagnose on generated code.

load ../lib/setup
load ../lib/diagnose

setup_file() {
    need_perf
    export STEPS=$BATS_FILE_TMPDIR/steps
    gcc -O1 -g -fno-omit-frame-pointer "$PROGRAMS/jit_steps.c" -o "$STEPS"
}

generate() {
    record perf.data --all-user -- "$@"
}

# with_library NAME: a copy of the generator that loads an empty library of that name.
with_library() {
    gcc -shared -fPIC -x c - -o "$1" <<<'void idle(void) {}'
    gcc "$PROGRAMS/jit_steps.c" -Wl,--no-as-needed "$PWD/$1" -o steps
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
		libmkldnn.so.0 DNNL_JIT_PROFILE=4 perf record
		libllvmlite.so -- trace-python ./steps
		libLLVM-14.so.1 -- trace-python ./steps
		libcoreclr.so DOTNET_PerfMapEnabled=1 DOTNET_ReadyToRun=0 perf record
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
    diagnose_here
    gone jit-time-unknown
}
