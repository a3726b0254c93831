#!/usr/bin/env bats
# Perf maps and jitdumps, with a code generator whose every step the test chooses. It spins in each
# piece of code under a thread name, so a sample's comm says what its function must be.
load ../lib/setup

setup_file() {
    gcc -O1 "$PROGRAMS/jit_steps.c" -o "$BATS_FILE_TMPDIR/steps"
}

teardown() {
    [[ ! -f $BATS_TEST_TMPDIR/leavings ]] || xargs rm -f <"$BATS_TEST_TMPDIR/leavings"
}

# generate [PERF OPTION...] -- STEP...: records the steps into perf.data, with their files beside it.
generate() {
    local options=()
    need_perf
    while [[ $1 != -- ]]; do options+=("$1") && shift; done
    record perf.data "${options[@]}" -- "$BATS_FILE_TMPDIR/steps" "${@:2}"
}

# seen [OPTION...] [FILE]: on one line, each COMM=FUNCTION or COMM=REASON of generated code.
seen() {
    trace-json -q "$@" |
        jq -r '.comm as $comm | .stack[0] | select(.kind == "jit" or .kind == "python")
            | "\($comm)=\(.function // .unknown)"' | sort -u | paste -sd ' '
}

# The same, safe from the maps that other processes have left in /tmp.
seen_here() {
    seen --no-default-paths --symbol-path . perf.data
}

@test "a map beside the recording names code, and says which addresses it lacks" {
    generate -- region 0 list 0 alpha list 1 beta run 0 a run 1 b run 2 c
    equal "$(seen perf.data)" "a=alpha b=beta c=jit-map-gap"
}

@test "a map is found in /tmp, unless default paths are off" {
    generate -- region 0 list 0 alpha run 0 a
    echo /tmp/"$(echo perf-*.map)" >leavings
    mv perf-*.map /tmp
    equal "$(seen perf.data)" "a=alpha"
    equal "$(seen --no-default-paths perf.data)" "a=anonymous-code"
}

@test "a map is found on the symbol path and under the sysroot" {
    generate -- region 0 list 0 alpha run 0 a
    mkdir -p root/tmp && mv perf-*.map root/tmp
    equal "$(seen --no-default-paths --symbol-path root/tmp perf.data)" "a=alpha"
    equal "$(seen --no-default-paths --symbol-path root/tmp/perf-*.map perf.data)" "a=alpha"
    equal "$(seen --no-default-paths --sysroot root perf.data)" "a=alpha"
}

@test "names outlive the map in a stream, and a stream takes them later" {
    generate -- region 0 list 0 alpha run 0 a run 1 b
    trace-symbolize -q --no-default-paths perf.data >bare.trace
    trace-symbolize -q --symbol-path . bare.trace >named.trace
    rm perf-*.map
    equal "$(seen named.trace)" "a=alpha b=jit-map-gap"
}

@test "the later line wins, but not a half-written one" {
    generate -- region 0 list 0 old list 0 new list 1 unfinished run 0 a run 1 b
    truncate -s -4 perf-*.map
    equal "$(seen_here)" "a=new b=jit-map-gap"
}

@test "a Python trampoline is a frame with a function and a file" {
    generate -- region 0 list 0 'py::Spec.find:<frozen importlib._bootstrap>' run 0 a
    run -0 jq -rn '[inputs.stack[0] | select(.kind == "python") | "\(.function)|\(.file)"] | unique[]' \
        <(trace-json -q perf.data)
    equal "$output" "Spec.find|<frozen importlib._bootstrap>"
}

@test "perf-map-agent's classes and inlined methods are taken apart" {
    generate -- region 0 list 0 'Lshop/Cart;::total->Lshop/Item;::price' run 0 a
    trace-fold -q perf.data | grep '^a;shop.Cart.total;shop.Item.price_\[i\] '
}

@test "a map with other addresses is stale, and does not hide the right one" {
    generate -- region 0 list 0 alpha run 0 a
    mkdir right && cp perf-*.map right
    echo '1000 100 other' >"$(echo perf-*.map)"
    equal "$(seen_here)" "a=jit-map-stale"
    equal "$(seen --symbol-path . --symbol-path right perf.data)" "a=alpha"
}

@test "a map from before the process started is stale" {
    generate -k mono -- region 1 list 0 alpha run 0 a
    equal "$(seen_here)" "a=alpha"
    touch -d '1 hour ago' perf-*.map
    equal "$(seen_here)" "a=jit-map-stale"
}

@test "a map that is junk or a FIFO costs only its own names" {
    generate -- region 0 list 0 alpha run 0 a
    map=$(echo perf-*.map)
    cp "$BATS_FILE_TMPDIR/steps" "$map"
    equal "$(seen_here)" "a=file-damaged"
    rm "$map" && mkfifo "$map"
    equal "$(seen_here)" "a=file-unreadable"
}

@test "a child has its own names first, then those that it inherited" {
    generate -- region 0 list 0 shared list 1 parents run 1 d \
        fork list 1 childs run 0 a run 1 b fork run 0 c exit
    equal "$(seen_here)" "a=shared b=childs c=shared d=parents"
}

@test "what a parent lists after the fork does not name the child's code" {
    generate -- region 1 list 0 shared fork run 0 a run 1 b region 2 run 0 c exit \
        region 2 list 0 later run 0 d
    equal "$(seen_here)" "a=shared b=jit-map-gap c=anonymous-code d=later"
}

@test "two programs of one pid share a map without taking each other's names" {
    cp "$BATS_FILE_TMPDIR/steps" second
    generate -- region 1 list 0 first run 0 a region 3 list 0 old run 0 b \
        exec ./second region 2 list 0 second run 0 c region 3 list 0 new run 0 d
    equal "$(seen_here)" "a=first b=jit-map-stale c=second d=new"
}

@test "a program that writes no map does not get the names of the one that it replaced" {
    cp "$BATS_FILE_TMPDIR/steps" second
    generate -- region 1 list 0 first exec ./second region 1 run 0 a
    equal "$(seen_here)" "a=jit-map-stale"
}

generate_in_namespace() {
    need_perf
    unshare -rpf true 2>/dev/null || cannot_run "pid namespaces are not permitted"
    record perf.data -k mono -- unshare -rpf "$BATS_FILE_TMPDIR/steps" "$@"
}

@test "maps under the pids of a namespace are matched by their addresses" {
    generate_in_namespace region 0 list 0 parents run 0 a fork run 0 b region 0 list 0 childs run 0 c exit
    [[ -f perf-1.map && -f perf-2.map ]]
    equal "$(seen_here)" "a=parents b=parents c=childs"
}

@test "of two maps that fit, neither is used until the user chooses" {
    generate_in_namespace region 0 list 0 alpha run 0 a
    sed s/alpha/other/ perf-1.map >perf-3.map
    equal "$(seen_here)" "a=jit-map-ambiguous"
    equal "$(seen --symbol-path perf-1.map perf.data)" "a=alpha"
}

@test "a map in /tmp under another pid is used only if it is of the recording's time" {
    generate -- region 0 list 0 alpha run 0 a
    other=/tmp/perf-$((5000000 + $$)).map # above any real pid
    echo "$other" >leavings
    mv perf-*.map "$other"
    equal "$(seen perf.data)" "a=alpha"
    touch -d '1 hour ago' "$other"
    [[ $(seen perf.data) =~ ^a=(anonymous-code|jit-map-stale)$ ]]
}

@test "a jitdump tells the pid inside a namespace" {
    generate_in_namespace region 0 list 9 listed load 0 loaded 1 run 0 a run 9 b
    equal "$(seen perf.data)" "a=loaded b=listed"
}

@test "a jitdump names each sample by its time, through loads and moves" {
    generate -k mono -- region 0 run 0 a load 0 first 1 run 0 b load 0 second 2 run 0 c \
        move 0 1 run 1 d run 0 e
    expected="a=jit-map-gap b=first c=second d=second e=jit-map-gap"
    equal "$(seen perf.data)" "$expected"
    trace-symbolize -q --no-default-paths perf.data >bare.trace
    trace-symbolize -q bare.trace >named.trace
    rm jit-*.dump
    equal "$(seen named.trace)" "$expected"
}

@test "a jitdump gives lines, which follow a move" {
    generate -k mono -- region 0 load 0 first 11 run 0 a load 0 second 22 move 0 1 run 1 b
    run -0 jq -rn '[inputs | select(.stack[0].kind == "jit")
        | "\(.comm)=\(.stack[0].file):\(.stack[0].line)"] | unique | join(" ")' <(trace-json -q perf.data)
    equal "$output" "a=first.src:11 b=second.src:22"
}

@test "without -k mono a jitdump names only what never changed" {
    generate -- region 0 load 0 first 1 run 0 a load 0 second 2 load 1 only 3 run 1 b
    equal "$(seen perf.data)" "a=jit-time-unknown b=only"
}

@test "a child has the code that its parent's jitdump had at the fork" {
    generate -k mono -- region 0 load 0 before 1 fork run 0 a load 0 own 2 run 0 b run 1 c exit \
        load 0 after 3 load 1 later 4 run 0 d
    equal "$(seen perf.data)" "a=before b=own c=jit-map-gap d=after"
}

@test "a jitdump of another run, a damaged one and a missing one each say so" {
    generate -k mono -- region 1 load 0 earlier 1
    mv jit-*.dump earlier
    generate -k mono -- region 1 load 0 alpha 1 run 0 a
    dump=$(echo jit-*.dump)
    cp earlier "$dump"
    equal "$(seen_here)" "a=jit-map-stale"
    echo junk >"$dump"
    equal "$(seen_here)" "a=file-damaged"
    rm "$dump"
    equal "$(seen_here)" "a=file-missing"
}

@test "jitdump code is unwound by its unwind record, or else by its instructions" {
    need_x86_64
    gcc -O1 "$PROGRAMS/jit_unwind.c" -o program
    for way in 'with-record:main null root' ':main true root'; do
        # shellcheck disable=SC2086
        record perf.data -k mono -F 499 --call-graph dwarf -- ./program ${way%:*}
        equal "$(trace-json -q perf.data | jq -r 'select(.stack[0].function == "spinner") |
            "\(.stack[1].function) \(.stack[1].guessed) \(.stack_end)"' | sort -u)" "${way#*:}"
    done
}
