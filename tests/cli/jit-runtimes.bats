#!/usr/bin/env bats
# Real runtimes, against what perf script says of the same recording.
load ../lib/setup
load ../python/interpreters

teardown() {
    [[ ! -f $BATS_TEST_TMPDIR/pid ]] || rm -f "/tmp/perf-$(<"$BATS_TEST_TMPDIR/pid").map"
}

# profile [PERF OPTION...] -- COMMAND...: records into perf.data, and notes the pid for teardown.
profile() {
    local options=()
    need_perf
    while [[ $1 != -- ]]; do options+=("$1") && shift; done
    # shellcheck disable=SC2016 # for the inner shell
    record perf.data -F 2000 "${options[@]}" -- \
        sh -c 'echo $$ >pid; rm -f /tmp/perf-$$.map; exec "$@"' sh "${@:2}" >/dev/null
}

# Both print "COUNT NAME" for the sampled functions that match a regex.
perfs_leaves() {
    perf script -i "$2" -G -F ip,sym | sed -E 's/^ *[0-9a-f]+ //' | grep -E "$1" | sort | uniq -c |
        sed -E 's/^ +//'
}

our_leaves() {
    trace-fold -q --raw-names --samples --no-inline "$2" |
        awk '{ count = $NF; sub(/ [0-9]+$/, ""); sub(/.*;/, ""); all[$0] += count }
            END { for (name in all) print name "\t" all[name] }' |
        sort -t $'\t' -k 1,1 | awk -F '\t' '{ print $2, $1 }' | grep -E "^[0-9]+ ${1#^}"
}

@test "Node's perf map gives what perf gives, and one frame for all tiers of a function" {
    need node
    profile -g -- node --perf-basic-prof "$PROGRAMS/hot_fib.js"
    expected=$(perfs_leaves '^(JS|LazyCompile):' perf.data)
    equal "$(our_leaves '^(JS|LazyCompile):' perf.data)" "$expected"
    at_least "$(trace-fold -q perf.data | share ';fib /[^;]*hot_fib.js:1(:13)? [0-9]+$')" 30
}

@test "Node's builtins are named from its map when its binary is not at hand" {
    need node
    profile -g -- node --perf-basic-prof "$PROGRAMS/hot_fib.js"
    cp "/tmp/perf-$(<pid).map" .
    trace-fold -q --no-default-paths --symbol-path . perf.data >folded
    at_least "$(share ';Builtin:JSEntry;.*;fib ' <folded)" 30
}

@test "Node's jitdump gives what perf gives after perf inject, with lines" {
    need node
    profile -g -k mono -- node --perf-prof "$PROGRAMS/hot_fib.js"
    perf inject --jit -i perf.data -o injected.data
    fib='^(JS|LazyCompile):.fib '
    expected=$(perfs_leaves "$fib" injected.data)
    equal "$(our_leaves "$fib" perf.data)" "$expected"
    equal "$(our_leaves "$fib" injected.data)" "$expected"
    at_least "$(trace-fold -q --jit injected.data | share ';fib [^;]*_.j. [0-9]+$')" 50
    [[ $(trace-diagnose --json injected.data | jq -r '[.findings[] | select(.reason == "no-debug-info"
        and (.module | test("/jitted-"))).remedy] | unique[]') == "Read the recording from before perf inject"* ]]
    run -0 jq -rn '[inputs.stack[1] | select(.line and (.function // "" | startswith("fib ")))
        | "\(.file):\(.line)"] | group_by(.) | max_by(length)[0]' <(trace-json -q perf.data)
    equal "$output" "$PROGRAMS/hot_fib.js:2"
}

# After --buildid-mmap, which is the default of perf 7, perf inject lists no build IDs.
@test "perf inject's files are used without build IDs, but not once they are written again" {
    need node
    profile -k mono --buildid-mmap -- node --perf-prof "$PROGRAMS/hot_fib.js"
    perf inject --jit -i perf.data -o injected.data
    fib='^(JS|LazyCompile):.fib '
    equal "$(our_leaves "$fib" injected.data)" "$(perfs_leaves "$fib" injected.data)"
    sleep 0.1 # file times move in ticks
    touch jitted-*.so
    at_least "$(trace-fold -q --why injected.data | share 'jitted-.*: file-changed')" 30
}

# bats test_tags=extra
@test "Java's map gives what perf gives, and methods without their signatures" {
    need java javac
    javac -d . "$PROGRAMS/HotFib.java"
    profile -g -- java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
        -XX:+PreserveFramePointer HotFib
    expected=$(perfs_leaves '^(int |Interpreter$)' perf.data)
    equal "$(our_leaves '^(int |Interpreter$)' perf.data)" "$expected"
    at_least "$(trace-fold -q perf.data | share ';Interpreter;.*HotFib.fib [0-9]+$')" 50
}

# bats test_tags=extra
@test "Python's -X perf gives frames of kind python" {
    need_python 3.12
    profile --call-graph dwarf,16384 -- "$PYTHON" -X perf "$PROGRAMS/hot_fib.py"
    perfs=$(perf script -i perf.data --no-inline -F ip,sym | grep -c ' py::fib:' || true)
    ours=$(trace-json -q perf.data | jq --arg file "$PROGRAMS/hot_fib.py" -n '[inputs.stack[]
        | select(.kind == "python" and .function == "fib" and .file == $file)] | length')
    at_least "$ours" "$((perfs > 100 ? perfs : 100))"
}
