#!/usr/bin/env bats
# trace-view as a command. view-page.bats has the page in a browser.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

# data_of PAGE: what the page holds, unpacked.
data_of() {
    python3 -c 'import base64, re, sys, zlib
sys.stdout.buffer.write(zlib.decompress(base64.b64decode(re.search("id=data>(.*?)<", open(sys.argv[1]).read())[1])))' "$1"
}

source_and_samples() {
    seq -f 'line_%g_of_source();' 100 >app.py
    echo 'main (app.py:50) 7' >folded
}

@test "a recording and its stream give the same page, for any number of threads" {
    for input in demo dwarf two-events; do
        trace-view -q "${DEMO_SYMBOLS[@]}" -j1 -o direct.html "$RECORDINGS/$input.data"
        trace-symbolize -q "${DEMO_SYMBOLS[@]}" "$RECORDINGS/$input.data" | trace-view -q "${DEMO_SYMBOLS[@]}" | cmp - direct.html
    done
}

@test "it holds only the lines around sampled ones, says of how many files, and none under --no-sources" {
    source_and_samples
    run --separate-stderr -0 trace-view -o page.html folded
    equal "$stderr" "trace-view: the page holds lines from 1 source file; --no-sources leaves them out"
    equal "$(data_of page.html | grep -aoE 'line_[0-9]+' | sed -n '1p;$p' | xargs)" "line_38 line_62"
    trace-view --no-sources -o page.html folded
    run -1 grep -a of_source <(data_of page.html)
}

@test "--no-sources keeps source text out of the assembly too" {
    gcc -g -no-pie -x c - -o app <<<$'#line 1 "app.c"\nint main(void) { return 0; }'
    echo 'int main(void) { return 0; } // SECRET' >app.c
    touch -d yesterday app.c
    make_up perf.data <<<"r.map_program(5, '$PWD/app'); r.sample(5, symbols('app')['main'])"
    trace-view -q --asm --symbol-path app -o page.html perf.data
    data_of page.html | grep -a '"origin","app.c:1","[^"]*SECRET' >/dev/null
    trace-view -q --asm --no-sources --symbol-path app -o page.html perf.data
    run -1 grep -a SECRET <(data_of page.html)
}

@test "--open starts the browser on the page, and names the page if it cannot" {
    source_and_samples
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\ncp "$1" opened\n' >show && chmod +x show
    BROWSER=./show trace-view -q --open -o page.html folded
    wait_for cmp page.html opened
    run -1 env BROWSER=false TMPDIR="$PWD" trace-view -q --open folded
    [[ $output == "trace-view: false: it failed; the page is $PWD/trace-view-"*".html, which any browser opens" ]]
    cmp page.html trace-view-*.html
}

@test "bad usage, a terminal and an event that is not there are refused" {
    need script
    run -2 trace-view --diff "$RECORDINGS/flat.data"
    run -2 script -qec "trace-view $RECORDINGS/flat.data" /dev/null </dev/null
    run -1 trace-view -e wall "$RECORDINGS/flat.data"
    [[ $output == *"there is no event 'wall'; the input has cpu-clock"* ]]
    echo 'a 1' >folded
    run -1 trace-view --diff folded "$RECORDINGS/flat.data"
    [[ $output == *"have no event with samples in both" ]]
}
