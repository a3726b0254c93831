# shellcheck shell=bash
# debuginfod servers on loopback. A test that starts one calls stop_servers in its teardown.

# start_mock NAME [OPTION...]: sets URL. See mock_debuginfod.py.
start_mock() {
    python3 "$ROOT/tests/lib/mock_debuginfod.py" "$@" >/dev/null 3>&- &
    echo $! >>"$BATS_TEST_TMPDIR/servers"
    disown
    wait_for test -f "$1.url"
    URL=$(<"$1.url")
}

# A port on loopback that was free a moment ago.
free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_debuginfod DIRECTORY FILE: the real server, once it has indexed FILE. Sets URL.
start_debuginfod() {
    need debuginfod curl
    local port
    port=$(free_port)
    URL=http://127.0.0.1:$port
    gcc -shared -fPIC "$PROGRAMS/loopback_only.c" -o "$BATS_TEST_TMPDIR/loopback_only.so"
    LD_PRELOAD=$BATS_TEST_TMPDIR/loopback_only.so DEBUGINFOD_URLS='' \
        debuginfod -p "$port" -d :memory: -F "$1" >debuginfod.log 2>&1 3>&- &
    echo $! >>"$BATS_TEST_TMPDIR/servers"
    disown
    wait_for curl -sf --noproxy '*' -o /dev/null "$URL/buildid/$(build_id "$2")/debuginfo"
    wait_for has_scanned
}

has_scanned() {
    equal "$(curl -s --noproxy '*' "$URL/metrics" |
        grep -cE '^thread_(busy\{role="(scan|traverse)"\}|work_pending\{role="scan"\}) 0$')" 3 2>/dev/null
}

stop_servers() {
    if [[ -f $BATS_TEST_TMPDIR/servers ]]; then
        xargs kill -KILL <"$BATS_TEST_TMPDIR/servers" 2>/dev/null || true
        rm "$BATS_TEST_TMPDIR/servers"
    fi
}

# requests NAME [REGEX]: how many the mock has seen.
requests() {
    grep -c "${2:-.}" "$1.log" || true
}
