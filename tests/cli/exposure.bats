#!/usr/bin/env bats
# Output never destroys an input, and never shows what others should not see or a program would run.
# shellcheck disable=SC2154,SC2094 # run sets stderr; files are read and written at once on purpose
load ../lib/setup
load ../lib/recordings
load ../lib/diagnose

COMMANDS=(trace-{fold,report,diagnose,json,annotate,filter,symbolize} "trace-export --format pprof"
    "trace-bundle --list" "trace-diff $RECORDINGS/flat.data")

@test "no command writes over its recording, by any path or link" {
    cp "$RECORDINGS/flat.data" perf.data
    ln perf.data hard && ln -s perf.data soft
    for command in "${COMMANDS[@]}"; do
        for output in perf.data "$PWD/./perf.data" hard soft; do
            # shellcheck disable=SC2086 # a command and its options
            run -2 $command -o "$output" perf.data
            [[ $output == *"is also an input"* ]]
        done
        run -2 sh -c "$command -o perf.data - <perf.data"
        run -2 sh -c "$command perf.data >>perf.data"
    done
    cmp perf.data "$RECORDINGS/flat.data"
}

@test "nor over one file of a recording's directory, or a file that an option names" {
    cp -r "$RECORDINGS/threads.data" threads
    for input in threads threads/data; do
        for part in threads/*; do run -2 trace-fold -o "$part" "$input"; done
    done
    diff -r threads "$RECORDINGS/threads.data"
    trace-fold -q -o threads/folded threads
    trace-fold -q -o threads/folded threads
    cp "$RECORDINGS/bin/render" file
    for option in --kallsyms --vmlinux --symbol-path; do
        run -2 trace-fold "$option" file -o file "$RECORDINGS/flat.data"
    done
}

@test "only trace-symbolize replaces a stream that it reads, and only with all of it" {
    trace-symbolize -q --no-symbols -o stream "$RECORDINGS/demo.data"
    cp stream before
    for command in "trace-filter --pid 1" trace-fold "trace-symbolize --no-snapshots"; do
        # shellcheck disable=SC2086 # a command and its options
        run -2 $command -o stream stream
    done
    run -2 sh -c 'trace-symbolize stream >>stream'
    run -2 sh -c 'trace-symbolize -o /dev/stdout stream >>stream'
    cmp stream before
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o stream stream
    trace-fold -q stream | grep -q ';intersect'

    { cat before && echo "no stream, and no recording"; } >damaged
    { head -c 20 before && { printf '\x63\0' && zstd -dc before; } | zstd -c; } >later
    for input in damaged later; do
        cp $input copy
        run -1 trace-symbolize -o $input $input
        [[ $output == *"$input is left as it was"* ]]
        cmp $input copy
    done
    run -3 trace-symbolize -q -o told damaged
    run -3 trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o told told
    grep -q ';intersect' <(trace-fold -q told)
}

@test "a name for an open descriptor is appended to, not replaced" {
    echo 'a;b 1' >folded
    ln -s /dev/stderr link
    for output in /dev/stderr /dev/stdout /dev/fd/1 /proc/self/fd/2 /dev/./stderr link; do
        echo precious >log
        trace-fold -o "$output" folded >>log 2>&1
        equal "$output $(xargs <log)" "$output precious a;b 1"
    done
}

@test "a stream with snapshots is no more readable than its recording, and a line says why" {
    umask 022
    cp "$RECORDINGS/dwarf.data" perf.data
    for mode in 600 640 644; do
        chmod $mode perf.data
        rm -f by-*
        run --separate-stderr -0 trace-symbolize --no-default-paths -o by-option perf.data
        equal "$(grep -c 'stack memory.*--no-snapshots' <<<"$stderr")" 1
        trace-symbolize -q --no-default-paths perf.data >by-shell
        trace-filter -q --time 0%- -o by-filter by-option
        equal "$(stat -c %a by-* | xargs)" "$mode $mode $mode"
    done
    trace-symbolize -q --no-default-paths perf.data | trace-filter -q -o piped
    equal "$(stat -c %a piped)" 600
    chmod 600 perf.data
    trace-symbolize -q --no-default-paths -o by-option by-shell perf.data
    equal "$(stat -c %a by-option)" 600
}

@test "--no-snapshots leaves the program's memory out, and the stream as open as any file" {
    need_perf
    umask 022
    gcc -O1 "$PROGRAMS/sought.c" -o app
    env -i TOKEN=open-sesame "$(command -v perf)" record -q --no-buildid-cache --no-bpf-event \
        -e cpu-clock:u -F 200 --call-graph dwarf,16384 --user-callchains ./app
    rm app
    trace-symbolize -q -o with perf.data
    zstd -dc with | grep -ac open-sesame
    run --separate-stderr -0 trace-symbolize --no-snapshots -o without perf.data
    [[ $stderr != *"stack memory"* ]]
    trace-filter -q --no-snapshots -o filtered with
    for stream in without filtered; do
        equal "$(zstd -dc $stream | grep -ac open-sesame) $(stat -c %a $stream)" "0 644"
        cmp <(trace-fold -q $stream) <(trace-fold -q with)
    done
}

# shows FILE [OPTION...]: "yes" or "no" for a page and for a bundle, of an input that names the file.
shows() {
    echo "main ($1:1) 10" >named
    rm -rf bundle
    trace-annotate -q --format html "${@:2}" named >page
    trace-bundle -q --sources -o bundle "${@:2}" named
    for place in page bundle; do grep -rq CONTENT $place && echo yes || echo no; done | xargs
}

@test "a private file is source only if it is named as source, or lies under --source-path" {
    mkdir -m 700 closed src
    for file in key app.py solver.F90 closed/key; do echo CONTENT >$file; done
    chmod 600 key app.py solver.F90
    ln -s key link.py && ln -s ../key src/key
    for file in key closed/key link.py; do equal "$file $(shows "$PWD/$file")" "$file no no"; done
    equal "$(shows /build/key --source-path src)" "no no"
    equal "$(shows /key --sysroot .)" "no no"
    trace-annotate named --sysroot . | grep -F "key (private, and not named as source code; --source-path allows it)"
    for file in app.py solver.F90; do equal "$(shows "$PWD/$file")" "yes yes"; done
    equal "$(shows "$PWD/key" --source-path .)" "yes yes"
    trace-annotate -q --no-default-paths --symbol-path bundle named | grep CONTENT
    echo "main (/etc/passwd:1) 10" | trace-annotate -q | grep -F "$(head -1 /etc/passwd)"
}

@test "a private file of any name is source if its checksum is the compiler's" {
    need clang llvm-nm
    load ../lib/names
    echo 'int main(void) { return 0; } // CONTENT' >program
    chmod 600 program
    for version in 4:0 5:1; do
        clang -g "-gdwarf-${version%:*}" -Wl,--build-id -x c program -o app
        address_of app main | sample_at "$PWD/app" >perf.data
        equal "$(trace-annotate -q perf.data | grep -c CONTENT)" "${version#*:}"
    done
}

@test ".. does not lead out of a --source-map" {
    mkdir -p src/a
    echo CONTENT | tee outside.c >src/a/inside.c
    options=(--no-default-paths --source-map "/build=$PWD/src/a")
    equal "$(shows /build/../../outside.c "${options[@]}")" "no no"
    equal "$(shows /build/sub/../inside.c "${options[@]}")" "yes yes"
}

@test "a CSV reader gets each row of a TSV, and no cell starts a formula" {
    printf 'main;%s 1\n' '"open' 'x"y' '=1+1' '+A1' '-[Foo bar]' '@SUM(A1)' ' =2' 'a=b' |
        trace-report --format tsv >table
    python3 - <<'END'
import csv
rows = list(csv.DictReader(open("table"), delimiter="\t"))
names = {row["name"] for row in rows}
assert not any(name.lstrip()[0] in "=+-@" for name in names), names
plain = {name.encode().decode("unicode_escape") for name in names}
assert plain == {"main", '"open', 'x"y', "=1+1", "+A1", "-[Foo bar]", "@SUM(A1)", " =2", "a=b"}, plain
END
}

@test "no command writes C1 controls or bidirectional overrides as they are" {
    name=$'a\xe2\x80\xaeb\xe2\x81\xa6c\xc2\x9bd\x7f\xc3\xa9'
    printf '%s 7 1.0: 1 %s:\n\t1 %s (/%s)\n  /%s.c:1\n\t2 [unknown] (/%s)\n' "$name"{,,,,,} >text
    for command in trace-{fold,json,"json --info","diagnose --modules","diagnose --json","diff text"} \
        "trace-report --format "{text,tsv,json} "trace-annotate --format "{text,json,quickfix,html} \
        "trace-export --format "{perf-script,speedscope} "trace-diff --format json text"; do
        echo "$command"
        $command text >out 2>&1
        run -1 grep -aP '\xe2\x80\xae|\xe2\x81\xa6|\xc2\x9b|\x7f' out
        grep -qa $'\xc3\xa9' out
    done
    equal "$(trace-json -q text | jq -r '.stack[0].function')" "$name"
}

@test "a command that is pasted into zsh keeps its arguments" {
    need zsh
    need_perf
    arguments=('=ls' 'a=b' '~' $'\xe2\x80\xae')
    # shellcheck disable=SC2016 # for the inner shell
    record perf.data -F 5000 sh -c 'printf "%s\n" "$@" >arguments; awk "BEGIN { for (; i < 1e6; i++); }"' - "${arguments[@]}"
    mv arguments expected
    diagnose
    zsh -fc "$(finding no-call-chains command)"
    cmp arguments expected
}
