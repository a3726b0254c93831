#!/usr/bin/env bats
# trace-record with no option, on real runtimes, with and without privileges.
load ../lib/setup
load ../lib/diagnose
load ../python/interpreters

# named_and_whole FUNCTION COMMAND...: 95% of the samples are, and many are under the function.
# The command leaves no file here, and no map.
named_and_whole() {
    need_perf
    need_unprivileged
    mkdir -p run
    for as in command unprivileged; do
        (cd run && $as trace-record -o ../profile.trace "${@:2}" >/dev/null)
        trace-diagnose --all profile.trace
        trace-diagnose --json profile.trace |
            jq -e '.samples >= 50 and .attributed >= .95 * .samples and .whole_stacks >= .95 * .samples'
        at_least "$(trace-fold -q --join-workers profile.trace | share "$1")" 20
        equal "$(ls -A run)" ""
        for pid in $(trace-json -q profile.trace | jq .pid | sort -u); do
            for file in "/tmp/perf-$pid.map" "/tmp/tracesym-$pid.log" "/tmp/jit-$pid.dump"; do
                [[ ! $file -nt $BATS_TEST_TMPDIR.started ]]
            done
        done
    done
}

@test "C without frame pointers" {
    gcc -O2 -fomit-frame-pointer -x c - -o app <<'END'
#include <stdlib.h>
#include <time.h>
static int numbers[100000];
static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }
int main(void) {
    while (clock() < CLOCKS_PER_SEC) {
        for (int i = 0; i < 100000; i++) numbers[i] = rand();
        qsort(numbers, 100000, sizeof *numbers, compare);
    }
}
END
    named_and_whole ';main;.*qsort' ../app
}

@test "stripped Go" {
    need go
    GOCACHE=$PWD/cache go build -ldflags='-s -w' -o shop "$PROGRAMS/shop.go"
    # The collector runs on stacks of its own, for a share of the time that depends on the load.
    GOGC=2000 named_and_whole ';main\.shop;' sh -c 'for _ in 1 2 3 4 5 6 7 8; do ../shop; done'
}

@test "after Python, the next command shows the user's slow line" {
    printf '%s\n' 'import time' 'while time.process_time() < 0.25:' '    sorted(range(9999), key=str)' >slow.py
    run -0 trace-record /usr/bin/python3 slow.py
    # On a very busy machine, the waits for a CPU come first.
    [[ $output == *"[mostly-waiting]"* ]] || equal "${output##*next: }" "trace-annotate profile.trace"
    run -0 trace-annotate profile.trace
    [[ $output == *%*'sorted(range(9999), key=str)'* ]]
}

@test "Python, started by a script" {
    named_and_whole ';work \(' sh -c "/usr/bin/python3 $PROGRAMS/waits.py && /usr/bin/python3 $PROGRAMS/waits.py"
}

# bats test_tags=extra
@test "Python with numpy" {
    need_python science
    named_and_whole ';do_work \(' "$PYTHON" "$PROGRAMS/matrix_app.py" 2
}

# bats test_tags=extra
@test "PyTorch's oneDNN kernels have names, Python keeps its own, and the dump is removed" {
    need_python science
    export OMP_NUM_THREADS=1
    need_perf
    need_x86_64
    trace-record -q "$PYTHON" "$PROGRAMS/pools.py" conv 1
    trace-fold -q profile.trace | grep -E ';work \(.*;_?jit_[a-z0-9_]*conv' >/dev/null
    equal "$(find "$HOME" -name 'jit-*.dump' -o -name 'dnnl.*')" ""
}

@test "Node" {
    need node
    named_and_whole ';fib ' node "$PROGRAMS/hot_fib.js"
}

@test "Node's stacks lead through V8's builtins" {
    need node
    named_and_whole ';Builtins_' node -e 'class Point { constructor(x) { this.x = x; } }
        for (const name of require("module").builtinModules) name.includes("_") || require(name);
        while (process.cpuUsage().user < 6e5) Array.from({length: 999}, (_, i) => new Point(i * 7 % 13)).sort((a, b) => a.x - b.x);'
}

# bats test_tags=extra
@test "Java" {
    need java javac
    javac -d classes "$PROGRAMS/HotFib.java"
    named_and_whole ';HotFib\.fib' java -cp ../classes HotFib
}

# bats test_tags=extra
@test "Java has its names when it outlives --duration" {
    need_perf
    need java javac
    cat >Late.java <<'END'
public class Late {
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    public static void main(String[] arguments) {
        while (!new java.io.File("stop").exists()) fib(30);
    }
}
END
    javac Late.java
    trace-record --duration 3 java Late 2>said 3>&- &
    local pid=$!
    wait_for grep -q 'waiting for the command' said || true
    touch stop
    wait $pid
    trace-fold -q profile.trace | grep -F ';Late.fib'
}

# bats test_tags=extra
@test "a Java from before perf maps still runs, and is told why it has no names" {
    need_perf
    local bin=${PYTHON_ENVS:-}/java-8/bin
    [[ -x $bin/java ]] || skip "PYTHON_ENVS has no Java 8"
    "$bin/javac" -d . "$PROGRAMS/HotFib.java"
    equal "$(trace-record -q "$bin/java" HotFib)" 165580141
    trace-diagnose --json profile.trace >diagnosis.json
    says anonymous-code remedy "only from Java 17 on"
}

# bats test_tags=extra
@test ".NET has names for its precompiled code too, and its map is removed" {
    need_perf
    export DOTNET_ROOT=${PYTHON_ENVS:-}/dotnet/lib/dotnet DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
    [[ -x $DOTNET_ROOT/dotnet ]] || skip "PYTHON_ENVS has no .NET"
    trace-record -q "$DOTNET_ROOT/dotnet" --info >/dev/null
    trace-diagnose --json profile.trace >diagnosis.json
    gone file-not-elf
    trace-fold -q profile.trace | grep -F ::Main >/dev/null
    [[ ! /tmp/perf-$(trace-json -q profile.trace | jq -s '.[0].pid').map -nt $BATS_TEST_TMPDIR.started ]]
}

@test "a map that the user asked for stays, and so does one that --perf-data needs" {
    need_perf
    need node
    for command in 'node --perf-basic-prof' '--perf-data perf.data node'; do
        # shellcheck disable=SC2086 # several words
        rm "/tmp/perf-$(trace-record -q $command -p process.pid).map"
    done
}
