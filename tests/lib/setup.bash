# shellcheck shell=bash
# Loaded by every command-line test. It puts the built commands on PATH and keeps the user's own
# symbol sources out. Each test starts in an empty directory of its own.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
export ROOT BUILD PROGRAMS=$ROOT/fixtures/programs RECORDINGS=$ROOT/fixtures/recordings
export PATH=$BUILD/bin:$PATH DEBUGINFOD_URLS='' LC_ALL=C
export REAL_HOME=${REAL_HOME:-$HOME} HOME=${BATS_FILE_TMPDIR:-$BATS_RUN_TMPDIR}
export RUSTUP_HOME=${RUSTUP_HOME:-$REAL_HOME/.rustup}
unset TRACE_SYMBOL_PATH DEBUGINFOD_CACHE_PATH XDG_CACHE_HOME NO_COLOR

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    : >"$BATS_TEST_TMPDIR.started"
}

# need COMMAND...: skips the test unless all are installed.
need() {
    local command
    for command; do
        command -v "$command" >/dev/null || skip "$command is not installed"
    done
}

can_record() {
    perf record -q --no-buildid-cache -e cpu-clock -o - true >/dev/null 2>&1
}

need_perf() {
    need perf
    can_record || skip "perf record is not permitted"
}

need_corpus() {
    [[ -n ${CORPUS:-} ]] || skip "CORPUS is not set"
}

# record FILE [PERF OPTION...] [--] COMMAND...
# perf's default buffer holds some 15 large snapshots, so a short stall loses samples and mappings.
# Only root may have a larger one for each of any number of CPUs.
record() {
    local buffer=()
    [[ $EUID != 0 || $* != *dwarf* ]] || buffer=(-m 8M)
    perf record --quiet --no-buildid-cache "${buffer[@]}" -e cpu-clock -o "$@"
}

# take_maps [DIRECTORY]: moves there, or here, the maps that the processes of perf.data wrote in /tmp.
take_maps() {
    local pid
    [[ -f perf.data ]] || return 0
    for pid in $(perf script -i perf.data -G -F pid 2>/dev/null | sort -u); do
        [[ ! /tmp/perf-$pid.map -nt $BATS_TEST_TMPDIR.started ]] || mv "/tmp/perf-$pid.map" "${1:-.}"
    done
}

# share REGEX: the percentage, rounded down, of the weight of the folded stacks on standard input
# that match.
share() {
    PATTERN=$1 awk '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { hit += $NF }
        END { print all ? int(100 * hit / all) : 0 }'
}

# total: the weight of the folded stacks on standard input.
total() {
    awk '{ all += $NF } END { printf "%.0f\n", all }'
}

# equal ACTUAL EXPECTED, and at_least ACTUAL MINIMUM: assertions that show both sides.
equal() {
    [[ $1 == "$2" ]] || {
        printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2
        return 1
    }
}

at_least() {
    [[ $1 =~ ^[0-9]+$ && $1 -ge $2 ]] || {
        echo "got '$1', expected at least $2" >&2
        return 1
    }
}
