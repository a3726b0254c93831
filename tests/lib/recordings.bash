# shellcheck shell=bash
# For tests of reading: the committed recordings, and made-up ones.

# The options that find the committed recordings' binaries, and nothing of this machine's.
# shellcheck disable=SC2034 # used by the tests that load this
DEMO_SYMBOLS=(--no-default-paths --symbol-path "$RECORDINGS/bin")

# make_up FILE [--pipe]: writes the recording that the Python on standard input builds in `r`.
make_up() {
    python3 -S "$ROOT/tests/lib/perfdata.py" "$@"
}

# places FILE: a line for each sample, as "COMM MODULE+OFFSET ...", with a reason for no module.
places() {
    trace-json -q "$@" | jq -r '[.comm // "-",
        (.stack[] | if .module then "\(.module)+\(.offset)" else .unknown end)] | join(" ")'
}

# samples_by_perf FILE, and samples_by_us FILE: "EVENT PID/TID PERIOD COMM IP" for each, sorted.
samples_by_perf() {
    perf script -i "$1" -G -F event,comm,pid,tid,period,ip |
        awk '{ sub(/:$/, "", $4); print $4, $2, $3, $1, "0x" $5 }' | sort
}

samples_by_us() {
    trace-json -q "$1" |
        jq -r '"\(.event) \(.pid)/\(.tid) \(.period) \(.comm) \(.stack[0].address)"' | sort
}
