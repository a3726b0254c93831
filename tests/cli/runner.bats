#!/usr/bin/env bats
# tests/run, on test files that are made for it.
load ../lib/setup

# write_tests FILE: lines of "NAME: COMMAND" on standard input become its tests.
write_tests() {
    sed -E 's/^([^:]*): (.*)/@test "\1" {\n\2\n}/' >"$1"
}

# The outer bats must not show through.
run_tests() {
    env -i PATH="${PATH//$BATS_LIBEXEC:/}" "$ROOT/tests/run" --logs logs "$@"
}

@test "it prints the failures and one line of totals" {
    write_tests a.bats <<<$'passes: true\nfails: echo evidence; false'
    write_tests b.bats <<<'passes too: true'
    equal "$(run_tests b.bats)" "1 passed, 0 failed, 0 skipped"
    run -1 run_tests a.bats b.bats
    equal "${lines[0]}" "FAILED: a.bats: fails"
    [[ $output == *evidence* && $output != *passes* ]]
    equal "${lines[-1]}" "2 passed, 1 failed, 0 skipped"
}

@test "files run side by side" {
    mkfifo meeting
    write_tests a.bats <<<"writes: echo >$PWD/meeting"
    write_tests b.bats <<<"reads: read -r <$PWD/meeting"
    run_tests --jobs 2 --limit 60 a.bats b.bats
}

@test "a test that hangs is named and stopped, with all that it started" {
    write_tests a.bats <<<"hangs: timeout 600 sh -c 'echo \$\$ >$PWD/pid; exec sleep 600'"
    run -1 run_tests --limit 5 a.bats
    equal "${lines[0]}" "FAILED: a.bats: hangs"
    is_gone() { [[ $(ps -o state= -p "$(<pid)") != [SR] ]]; }
    wait_for is_gone
}

@test "a program that dies between tests fails" {
    printf '#!/bin/sh\necho 1..2; echo ok 1 - first; exit 0\n' >unit && chmod +x unit
    run -1 run_tests unit
    equal "${lines[0]}" "FAILED: unit: exit status 0 after 1 of 2 tests"
}

@test "--strict fails a skip that a package would cure, and no other" {
    write_tests a.bats <<<$'curable: need no-such-command\nincurable: cannot_run "no such CPU"'
    sed -i "1i load $ROOT/tests/lib/setup" a.bats
    run -0 run_tests a.bats
    equal "${lines[-1]}" "0 passed, 0 failed, 2 skipped"
    run -1 run_tests --strict a.bats
    [[ $output == *"FAILED: a.bats: curable"* ]]
    equal "${lines[-1]}" "0 passed, 1 failed, 1 skipped"
}
