#!/usr/bin/env bats
# What every command has in common.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

commands() {
    basename -s .c "$ROOT"/tools/trace-*.c
}

# on_terminal COMMAND: runs it with a terminal for standard input and output.
on_terminal() {
    script -qec "$1" /dev/null </dev/null
}

@test "every command has --help, --version and a man page with examples" {
    for command in $(commands); do
        [[ $("$command" --help) == "Usage: $command "* ]]
        [[ $("$command" --version) =~ ^$command\ \(tracesym\)\ [0-9.]+$ ]]
        grep -q '^\.SH EXAMPLES' "$ROOT/man/$command.1"
    done
}

@test "the manual has every option, and is well formed" {
    need mandoc
    mandoc -Tlint -Wwarning "$ROOT"/man/*
    for command in $(commands); do
        cat "$ROOT/man/$command.1" "$ROOT"/man/trace{sym,-files}.7 | sed 's/\\-/-/g' >manual
        for option in $("$command" --option-table | cut -f1); do
            grep -qE -- "--$option([^a-z-]|$)" manual || equal "$command --$option" "in the manual"
        done
    done
}

@test "bad usage exits 2 with one line" {
    for command in $(commands); do
        run --separate-stderr -2 "$command" --no-such-option
        equal "$output" ""
        equal "$stderr" "$command: unknown option --no-such-option; see $command --help"
    done
    run -2 trace-fold -j many
    run -2 trace-fold --python=some
    run -2 trace-fold --event
    run -2 trace-symbolize --label rank
}

@test "with no file and a terminal on standard input, a tool reads ./perf.data" {
    need script
    cp "$RECORDINGS/flat.data" perf.data
    on_terminal "trace-fold -q -o folded"
    trace-fold -q perf.data | cmp - folded
}

@test "a stream is not written to a terminal" {
    need script
    run -2 on_terminal "trace-symbolize $RECORDINGS/flat.data"
    [[ $output == *"would go to a terminal"* ]]
}

@test "-o replaces a file only on success, keeping its mode and any link to it" {
    mkdir out
    echo old >out/folded
    chmod 600 out/folded
    ln -s folded out/link
    run -1 trace-fold -o out/link absent.data
    run -1 trace-symbolize -o out/link absent.data
    run -1 bash -c "trace-symbolize absent.data | trace-fold -o out/link"
    equal "$(<out/folded)" old
    trace-fold -q -o out/link "$RECORDINGS/flat.data"
    trace-fold -q "$RECORDINGS/flat.data" | cmp - out/folded
    equal "$(stat -c %a out/folded) $(find out -mindepth 1 -printf '%y%f\n' | sort | xargs)" "600 ffolded llink"
}

@test "-o may name the input" {
    trace-symbolize --no-symbols -o stream "$RECORDINGS/demo.data"
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream stream
    trace-fold -q stream | grep ';intersect;'
}

@test "a closed pipe ends a tool quietly, even if its parent ignores SIGPIPE" {
    run --separate-stderr bash -c "trap '' PIPE; trace-json -q $RECORDINGS/demo.data{,,,} | head -c 1"
    equal "$output$stderr" "{"
}

@test "-q silences the note on missing names, but not errors" {
    run --separate-stderr -0 trace-fold "${DEMO_SYMBOLS[@]}" "$RECORDINGS/demo.data"
    [[ $stderr == *"libcodec.so (stripped)"* ]]
    run --separate-stderr -0 trace-fold -q "${DEMO_SYMBOLS[@]}" "$RECORDINGS/demo.data"
    equal "$stderr" ""
    run -1 trace-fold -q absent
    equal "$output" "trace-fold: absent: No such file or directory"
}

@test "a message makes a file's name printable" {
    run -1 trace-fold $'a\e[2Jb'
    equal "$output" 'trace-fold: a\x1b[2Jb: No such file or directory'
}

@test "includes point one way: tools, formats, libtrace" {
    cd "$ROOT"
    run -1 grep -rE '#include "(tools|formats)/' libtrace
    run -1 grep -rE '#include "tools/' formats
    run -1 grep -rE '#include "(libtrace|formats|tools/cli)/' tools/python
    run -1 grep -rE '#include "libtrace/(binary|symbolize|unwind|replay|analyze)/' libtrace/base libtrace/model
}

@test "the libraries neither print to the standard streams nor exit" {
    # These two end child processes of their own.
    nm -Au "$BUILD/libtrace.a" "$BUILD/libformats.a" | grep -vE '(download_worker|isolated).o:.* _exit$' >undefined
    grep -qw memcpy undefined || grep -qw __asan_memcpy undefined
    run -1 grep -wE 'stdout|stderr|printf|puts|perror|exit|_exit' undefined
}

@test "Ctrl-C on perf record -o - | trace-symbolize | trace-fold gives the profile so far" {
    need_perf
    need script
    cat >pipeline <<'END'
trap : INT
perf record -q --no-buildid-cache -e cpu-clock:u -g --user-callchains -o - \
    awk 'BEGIN { for (;;) if (++i == 5e6) printf "" >"busy" }' |
    trace-symbolize -q | trace-fold -q --samples -o folded
END
    {
        for _ in {1..600}; do [[ -e busy ]] || sleep 0.1; done
        printf '\3'
        for _ in {1..600}; do [[ -e folded ]] || sleep 0.1; done
    } | script -qec 'env --default-signal bash pipeline' /dev/null || true
    at_least "$(total <folded)" 20
}
