#!/usr/bin/env bats
# Fetching files from debuginfod servers: a real one, and a mock that misbehaves.
# shellcheck disable=SC2154,SC2030,SC2031 # run sets stderr; each test has its own environment

load ../lib/setup
load ../lib/search
load ../lib/servers

# serve FILE: splits it into the mock's directory.
serve() {
    local directory
    directory=$FILES/$(build_id "$1")
    split_debug "$1"
    put "$1" "$directory/executable"
    mv "$1.debug" "$directory/debuginfo"
}

# one.data has a program. many.data has 40 libraries, of which the last to load is the hottest, and
# one that never runs. All are deleted afterwards.
setup_file() {
    need_perf
    need python3
    cd "$BATS_FILE_TMPDIR" || return
    export FILES=$PWD/files ONE=$PWD/one.data MANY=$PWD/many.data ID HOTTEST IDLE
    build_sought app
    record_user "$ONE" ./app
    ID=$(build_id app)
    serve app

    gcc -O2 -g -fPIC -DMILLISECONDS=10 -c "$PROGRAMS/sought.c"
    for n in {10..48}; do gcc -shared sought.o -Wl,--build-id=uuid -o "lib$n.so"; done
    build_sought lib00.so -shared -fPIC
    echo 'int idle;' | gcc -g -shared -nostartfiles -Wl,--build-id -x c - -o libidle.so
    record_user "$MANY" env LD_PRELOAD="$(echo "$PWD"/lib*.so)" true
    HOTTEST=$(build_id lib00.so) IDLE=$(build_id libidle.so)
    for library in lib*.so; do serve "$library"; done
    rm app lib*.so
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$PWD no_proxy='*'
    CACHE=$HOME/.cache/debuginfod_client
}

teardown() {
    stop_servers
}

cached_files() {
    find "$CACHE" -type f | wc -l
}

# bats test_tags=extra
@test "a real server gives the names, and its cache serves --offline" {
    start_debuginfod "$FILES" "$FILES/$ID/debuginfo"
    unnamed file-missing --offline "$ONE"
    DEBUGINFOD_URLS=$URL has_lines "$ONE"
    stop_servers
    has_lines --offline "$ONE"
    unnamed file-missing "$ONE"
}

# bats test_tags=extra
@test "the cache is shared with other clients" {
    start_debuginfod "$FILES" "$FILES/$ID/debuginfo"
    has_lines --debuginfod "$URL" "$ONE"
    cmp "$CACHE/$ID/debuginfo" "$FILES/$ID/debuginfo"
    export XDG_CACHE_HOME=$PWD
    DEBUGINFOD_URLS=$URL debuginfod-find debuginfo "$ID"
    has_lines --offline "$ONE"
    DEBUGINFOD_CACHE_PATH=$PWD/empty unnamed file-missing --offline "$ONE"
}

# bats test_tags=extra
@test "a debug file's dwz file is fetched too" {
    need dwz
    build_sought served/app
    build_sought served/twin -DHOT=twin_hot
    dwz -m served/shared -M /nonexistent/shared served/app served/twin
    strip -o app served/app
    record_user perf.data ./app
    start_debuginfod served served/shared
    has_lines --debuginfod "$URL" perf.data
}

@test "--offline asks no server, and --debuginfod takes the place of DEBUGINFOD_URLS" {
    start_mock unused --files "$FILES"
    export DEBUGINFOD_URLS=$URL
    unnamed file-missing --offline "$ONE"
    start_mock chosen --files "$FILES"
    has_lines --debuginfod "$URL" "$ONE"
    equal "$(requests unused)" 0
}

@test "the executable is fetched only where the debug file does not serve" {
    start_mock mock --files "$FILES"
    has_lines --debuginfod "$URL" "$ONE"
    equal "$(requests mock "$ID")" 1

    build_sought app
    record_user perf.data ./app
    put app "only/$(build_id app)/executable"
    rm -r app "$CACHE"
    start_mock only --files only
    has_lines --debuginfod "$URL" perf.data
}

@test "nothing is asked for a module that has all it needs" {
    start_mock mock --files "$FILES"
    has_lines --symbol-path "$FILES" --debuginfod "$URL" "$ONE"
    equal "$(requests mock "$ID")" 0
}

@test "sampled modules are fetched once each, hottest first, at least 8 at a time" {
    start_mock mock --files "$FILES" --gather 8
    at_least "$(trace-fold --debuginfod "$URL" "$MANY" | share sought_inlined)" 85
    at_least "$(cut -d' ' -f2 mock.log | sort -n | tail -1)" 8
    at_least "$(requests mock debuginfo)" 40
    equal "$(cut -d' ' -f1 mock.log | sort | uniq -d)" ""
    equal "$(requests mock "$IDLE")" 0

    rm -r "$CACHE"
    start_mock stalled --stall
    DEBUGINFOD_TIMEOUT=3 trace-fold --debuginfod "$URL" "$MANY" >/dev/null
    equal "$(requests stalled "$HOTTEST")" 1
    at_least 16 "$(requests stalled)"
}

@test "a stream is the same after a download, from the cache, and symbolized again" {
    start_mock mock --files "$FILES"
    export DEBUGINFOD_URLS=$URL
    trace-symbolize -o first.trace "$MANY"
    trace-symbolize "$MANY" | cmp - first.trace
    trace-symbolize first.trace | cmp - first.trace
    equal "$(requests mock "$HOTTEST")" 1
}

@test "a stalled server is given up once, and does not hide a sound one" {
    start_mock stalled --stall
    export DEBUGINFOD_TIMEOUT=3 DEBUGINFOD_URLS=$URL
    run -0 --separate-stderr trace-symbolize -o out.trace "$MANY"
    equal "$(grep -c "gave up on debuginfod server $URL: timed out" <<<"$stderr")" 1
    stream_has server-stalled out.trace
    equal "$(ls -A "$CACHE")" ""

    start_mock sound --files "$FILES"
    DEBUGINFOD_URLS+=" $URL"
    at_least "$(trace-fold "$MANY" | share sought_inlined)" 85
}

@test "a server that refuses or fails is given up once, and its failures are not remembered" {
    start_mock gone
    stop_servers
    run -0 --separate-stderr trace-fold --debuginfod "$URL" "$MANY"
    equal "$(grep -c "gave up on debuginfod server $URL: Connection refused" <<<"$stderr")" 1
    for code in 401 503; do
        start_mock "mock$code" --status "$code"
        run -0 --separate-stderr trace-fold --debuginfod "$URL" "$MANY"
        equal "$(grep -c "gave up on debuginfod server $URL: HTTP status $code" <<<"$stderr")" 1
        at_least 24 "$(requests "mock$code")"
    done
    start_mock sound --files "$FILES"
    at_least "$(trace-fold --debuginfod "$URL" "$MANY" | share sought_inlined)" 85
}

@test "a server that merely lacks the files is not given up" {
    start_mock empty
    run -0 --separate-stderr trace-symbolize --debuginfod "$URL" -o out.trace "$MANY"
    [[ $stderr != *"gave up"* ]]
    stream_has not-on-server out.trace
    at_least "$(requests empty)" 80
}

@test "a slow download goes on for as long as it makes progress" {
    start_mock mock --files "$FILES" --trickle 5
    DEBUGINFOD_TIMEOUT=3 has_lines --debuginfod "$URL" "$ONE"
}

@test "a download that stops halfway leaves nothing behind" {
    for how in stall close; do
        start_mock "$how" --files "$FILES" --halfway "$how"
        DEBUGINFOD_TIMEOUT=1 unnamed file-missing --debuginfod "$URL" "$ONE"
        equal "$(cached_files)" 0
    done
}

@test "what a lying server sends is neither used nor kept, and a sound server is heard" {
    echo '<html>Please log in</html>' >page
    head -c 4000 "$FILES/$ID/debuginfo" >short
    build_sought other -DHOT=other_hot
    for lie in page short other; do
        start_mock "$lie" --lie "$lie"
        unnamed file-missing --debuginfod "$URL" "$ONE" 2>errors
        equal "$(grep -c 'sent another file' errors)" 1
        equal "$(cached_files)" 0
    done
    liar=$URL
    start_mock sound --files "$FILES" --delay 0.3
    has_lines --debuginfod "$liar" --debuginfod "$URL" "$ONE"
}

@test "a download that is damaged inside is reported as that, and a sound server is heard later" {
    start_mock sound --files "$FILES"
    sound=$URL
    for section in .symtab .debug_info; do
        rm -rf "$CACHE" damaged.*
        cp "$FILES/$ID/debuginfo" copy
        read -r offset size < <(readelf -SW copy 2>/dev/null | sed 's/.*\]//' | awk -v name=$section '$1 == name { print $4, $5 }')
        dd if=/dev/zero of=copy bs=1 seek=$((0x$offset)) count=$((0x$size)) conv=notrunc status=none
        put copy "served/$ID/debuginfo"
        start_mock damaged --files served
        unnamed file-damaged --debuginfod "$URL" "$ONE" 2>errors
        grep -F "is damaged inside, in its $section; it is not kept" errors
        equal "$(cached_files)" 0
        has_lines --debuginfod "$sound" "$ONE"
    done
}

@test "a cached file with blank symbols is dropped for the server's" {
    put "$FILES/$ID/debuginfo" "$CACHE/$ID/debuginfo"
    read -r offset size < <(readelf -SW "$CACHE/$ID/debuginfo" 2>/dev/null | sed 's/.*\]//' | awk '$1 == ".symtab" { print $4, $5 }')
    dd if=/dev/zero of="$CACHE/$ID/debuginfo" bs=1 seek=$((0x$offset)) count=$((0x$size)) conv=notrunc status=none
    unnamed file-damaged --offline "$ONE"
    start_mock sound --files "$FILES"
    has_lines --debuginfod "$URL" "$ONE"
    cmp "$CACHE/$ID/debuginfo" "$FILES/$ID/debuginfo"
}

@test "a lie or a miss that another client cached does not hide the file" {
    start_mock mock --files "$FILES"
    for content in '' 'not ELF'; do
        mkdir -p "$CACHE/$ID"
        rm -f "$CACHE/$ID/debuginfo"
        printf %s "$content" >"$CACHE/$ID/debuginfo"
        unnamed file-missing --offline "$ONE"
        has_lines --debuginfod "$URL" "$ONE"
    done
}

@test "credentials reach the server, but no message or stream" {
    for behaviour in --status=401 --status=404 --stall --lie=/bin/sh "--files=$FILES"; do
        rm -f mock.*
        start_mock mock "$behaviour"
        DEBUGINFOD_TIMEOUT=2 DEBUGINFOD_VERBOSE=1 DEBUGINFOD_PROGRESS=1 trace-symbolize \
            --debuginfod "${URL/:\/\//://alice:s3cret@}" -o out.trace "$ONE" 2>>errors
        at_least "$(requests mock "Basic $(printf alice:s3cret | base64)")" 1
        stream_lacks s3cret out.trace
        stream_lacks alice out.trace
    done
    grep -q 'server http://127.0.0.1' errors
    run -1 grep -E 'alice|s3cret' errors
}

@test "a URL whose @ may be in a token or after a password shows neither side" {
    start_mock mock --status 401
    for tail in '/?key=s3cret@t0ken' '/#s3cret@t0ken' '/s3cret@t0ken'; do
        run -0 trace-symbolize --debuginfod "${URL%/}$tail" -o out.trace "$ONE"
        [[ $output == *"server http://...: "* && $output != *s3cret* && $output != *t0ken* ]]
        stream_lacks t0ken out.trace
    done
}

@test "progress shows on a terminal only" {
    need script
    start_mock mock --files "$FILES"
    run -0 script -qec "trace-fold --debuginfod $URL -o /dev/null '$ONE'" /dev/null
    [[ $output == *"asking debuginfod: 0 of "* ]]
    rm -r "$CACHE"
    run -0 trace-fold --debuginfod "$URL" "$ONE"
    [[ $output != *"asking debuginfod"* ]]
}

@test "a run that is ended in mid-download leaves nothing in the cache" {
    start_mock mock --files "$FILES" --halfway stall
    trace-fold --debuginfod "$URL" "$ONE" >/dev/null 3>&- &
    wait_for grep -q "$ID" mock.log
    kill $!
    wait_for rmdir "$CACHE" 2>/dev/null
}

@test "a cache that cannot be written is reported" {
    start_mock mock --files "$FILES"
    touch file
    DEBUGINFOD_CACHE_PATH=$PWD/file/cache run -0 trace-fold --debuginfod "$URL" "$ONE"
    [[ $output == *"cannot write to $PWD/file/cache"*"set DEBUGINFOD_CACHE_PATH"* ]]
}
