#!/usr/bin/env bats
# Generated programs whose calls are known: see tests/oracle/run.
# bats file_tags=extra
load ../lib/setup

# holds FIRST_SEED LAST_SEED
holds() {
    need_perf
    need_x86_64
    need clang ld.gold ld.lld mold
    BUFFER=$(buffer_size) "$ROOT/tests/oracle/run" "$@" >summary
    cat summary
    at_least "$(cut -d' ' -f3 summary)" 1000
}

@test "every edge is possible or marked, with both compilers and four linkers" {
    holds 0 7
}

@test "every edge is possible or marked, with LTO" {
    holds 8 15
}

@test "the judge refuses a call that the program cannot make, and a line of another function" {
    python3 -S "$ROOT/tests/oracle/generate.py" 0
    judge() {
        jq -c --arg callee "$1" --argjson marks "$2" -n '{stack_end: "chain-end", stack:
            [{function: $callee} + $marks, {function: "main"}] | map(. + {kind: "native", module: "/program"})}' |
            python3 -S "$ROOT/tests/oracle/judge.py" graph.json
    }
    equal "$(judge in_child {})" "2 2 0"
    equal "$(judge f0_0 '{"caller_missing": true}')" "2 2 1"
    run -1 judge f0_0 {}
    run -1 judge in_child '{"file": "more.c", "line": 1}'
}
