#!/usr/bin/env bats
# trace-annotate: finding source files, doubting them, and showing them on a terminal and a page.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/names
load ../lib/annotate
load ../lib/browser
load ../lib/search
load ../lib/servers

teardown() {
    stop_servers
}

# prepare COMPILER [FLAG...]: perf.data, and its annotation in `expected`.
prepare() {
    build "$@" -O1 -g && sample_spin
    trace-annotate perf.data >expected 2>messages
    grep -q "// loops" expected
    equal "$(<messages)" ""
}

# finds [OPTION...]: the same bytes as at first, and no warning.
finds() {
    trace-annotate "$@" perf.data 2>&1 | diff - expected
}

@test "a source is found through a map, a directory and the sysroot" {
    prepare gcc
    mkdir -p "root$PWD"
    mv src "root$PWD"
    finds --source-map "$PWD/src=root$PWD/src"
    finds --source-map /elsewhere=/ --source-map "/=root/"
    finds --source-path root
    finds --source-path "root$PWD/src"
    finds --sysroot root
    run -1 finds --source-map "$PWD/sr=root$PWD/sr"
}

@test "a bundle gives the same bytes once the binary and the source are gone" {
    prepare clang
    trace-annotate --asm perf.data >expected.asm
    id=$(build_id app)
    stem=bundle/.build-id/${id:0:2}/${id:2}
    mkdir -p "$stem.sources$PWD"
    mv app "$stem"
    mv src "$stem.sources$PWD"
    finds --symbol-path bundle
    trace-annotate --asm --symbol-path bundle perf.data | cmp - expected.asm
}

# bats test_tags=extra
@test "a source comes from debuginfod" {
    prepare gcc
    mkdir served
    cp app served
    start_debuginfod served app
    finds --no-default-paths --debuginfod "$URL"
}

@test "without the source, lines have their counts, and it says where it looked" {
    prepare gcc
    rm -r src
    mkdir empty
    trace-annotate --source-path empty --source-map "$PWD=/nowhere" perf.data >text
    grep -E "% +[0-9]+  $PWD/src/app.c:$(line_of mixes)\$" text
    equal "$(sed -n 's/.*looked: //p' text | head -3 | xargs)" "/nowhere/src/app.c under empty $PWD/src/app.c"
    equal "$(grep % text | cut -c1-15)" "$(grep '[0-9]%' expected | cut -c1-15)"
}

@test "DWARF 5's MD5 tells a changed file from a touched one, and finds the right copy" {
    prepare clang -gdwarf-5 -gz
    touch -d tomorrow src/app.c
    finds
    cp -r src kept
    sed -i 's/loops/LOOPS/' src/app.c
    touch -d '2 days ago' src/app.c
    run --separate-stderr -0 trace-annotate perf.data
    [[ $stderr == *"src/app.c is not the file that was compiled (its MD5 differs)"* ]]
    [[ $output == *LOOPS* ]]
    finds --source-path src --source-path kept
}

@test "without an MD5, a file that is newer than the binary is doubted" {
    prepare gcc
    touch -d tomorrow src/app.c
    run --separate-stderr -0 trace-annotate perf.data
    equal "$output" "$(<expected)"
    [[ $stderr == *"src/app.c is newer than the code that ran"* && $stderr != *$'\n'* ]]
}

@test "a file that has become shorter still has all the counts" {
    prepare gcc
    sed -i '4,$d' src/app.c
    trace-annotate -q perf.data | grep -E "% +[0-9]+  $PWD/src/app.c:$(line_of mixes)\$"
}

@test "only regular files of a bounded size are read" {
    prepare gcc
    rm src/app.c && mkfifo src/app.c
    timeout 60 trace-annotate perf.data | grep "looked: .*app.c (not a regular file)"
    rm src/app.c && ln -s /dev/zero src/app.c
    timeout 60 trace-annotate perf.data | grep "looked: .*app.c (not a regular file)"
    rm src/app.c && truncate -s 1G src/app.c
    trace-annotate perf.data | grep "looked: .*app.c (File too large)"
}

@test "CRLF, a byte order mark and a missing last newline read like a clean file" {
    prepare gcc
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$PROGRAMS/annotate_lines.c"; } | head -c -2 >src/app.c
    touch -r app src/app.c
    finds
}

@test "tabs, Latin-1 and control characters break neither the layout nor the terminal" {
    mkdir src
    sed 's/^    \(.*\) \/\/ mixes/\t\1 \/\/ caf\xe9 \x1b[2J\x07/' "$PROGRAMS/annotate_lines.c" >src/app.c
    prepare gcc
    grep -F "$(line_of mixes)          return (value" expected | grep -F '// café \x1b[2J\x07'
    for form in --top=0 --asm --format=html; do
        trace-annotate "$form" perf.data | iconv -f utf-8 -t utf-8 >text
        run -1 grep '[[:cntrl:]]' text
    done
}

@test "heat is coloured on a terminal, unless NO_COLOR is set" {
    need script
    prepare gcc
    script -qec "trace-annotate perf.data" /dev/null </dev/null | grep -F $'\e[1;31m' | grep mixes
    NO_COLOR=1 script -qec "trace-annotate perf.data" /dev/null </dev/null | tr -d '\r' | diff - expected
}

# bats test_tags=extra
@test "in a browser, the page shows source as text beside its assembly, and links the two" {
    need chromium
    markup='</td></table></script><img src=x onerror="document.title=1"><!-- \&amp;'
    mkdir src
    sed "s|// mixes|// $markup|" "$PROGRAMS/annotate_lines.c" >src/app.c
    prepare gcc
    trace-annotate --format html perf.data | cat - "$ROOT/tests/lib/annotate_probe.html" >page.html
    page_in_browser "$PWD/page.html" >dom
    sed -n 's/.*<output>\(.*\)<\/output>.*/\1/p' dom | base64 -d >seen
    equal "$(jq -r '[.functions[], .first, .second] | join(" ")' seen)" "spin mix spin mix"
    equal "$(jq -c '[.strangers, .loads, .beside, .coloured]' seen)" "[0,0,true,true]"
    [[ $(jq -r .line seen) == *"// ${markup/\\/}" ]]
    equal "$(jq .picked seen)" "$(query '[.instructions[] | select(.inlined_function == "mix")] | length')"
}

@test "the MD5 is read from 64-bit and split DWARF too" {
    for flag in -gdwarf64 -gsplit-dwarf; do
        rm -rf src
        prepare clang -gdwarf-5 "$flag"
        echo >>src/app.c
        trace-annotate perf.data 2>&1 >/dev/null | grep "its MD5 differs"
    done
}

@test "a damaged line table header does no harm" {
    prepare clang -gdwarf-5
    trace-symbolize -o stream perf.data
    start=$((0x$(readelf -SW app | sed -n 's/.* \.debug_line  *PROGBITS  *[0-9a-f]* \([0-9a-f]*\).*/\1/p')))
    cp app whole
    for at in {0..70}; do
        cp -p whole app
        printf '\xff' | dd of=app bs=1 seek=$((start + at)) conv=notrunc status=none
        trace-annotate -q stream | cmp - expected
    done
}
