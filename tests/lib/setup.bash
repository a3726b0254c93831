# shellcheck shell=bash
# Loaded by every command-line test. It puts the built commands on PATH and keeps the user's own
# symbol sources out. Each test starts in an empty directory of its own.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
export ROOT BUILD PROGRAMS=$ROOT/fixtures/programs RECORDINGS=$ROOT/fixtures/recordings
export PATH=$BUILD/bin:$PATH DEBUGINFOD_URLS='' LC_ALL=C
export REAL_HOME=${REAL_HOME:-$HOME} HOME=${BATS_FILE_TMPDIR:-$BATS_RUN_TMPDIR}
export PERF_CONFIG=$ROOT/tests/lib/perfconfig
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

# cannot_run REASON: a skip that no package would cure. Under STRICT=1 any other skip fails.
cannot_run() {
    skip "cannot run here: $1"
}

# may_record EVENT: asks perf once for each test file.
may_record() {
    local mark=$BATS_FILE_TMPDIR/.may-record-$1
    [[ -e $mark ]] || {
        perf record -q --no-buildid --no-bpf-event -e "$1" -o - true >/dev/null 2>&1 && : >"$mark"
    }
}

need_perf() {
    need perf
    may_record cpu-clock || cannot_run "perf record is not permitted"
}

need_kernel_samples() {
    need_perf
    may_record cpu-clock:k || cannot_run "the kernel may not be sampled"
}

need_tracepoints() {
    need_kernel_samples
    may_record sched:sched_switch || cannot_run "tracepoints may not be recorded"
}

need_kernel_addresses() {
    [[ $(awk '$3 == "_stext" { print $1; exit }' /proc/kallsyms) =~ [1-9a-f] ]] ||
        cannot_run "kernel addresses are hidden"
}

need_x86_64() {
    [[ $(uname -m) == x86_64 ]] || cannot_run "the test's code is for x86-64"
}

need_corpus() {
    [[ -n ${CORPUS:-} ]] || cannot_run "CORPUS is not set"
}

# buffer_size [KB]: the most, up to 8M or KB, that this user may lock for each CPU, with a page for
# its header. What the kernel allows a user beyond the limit may be taken by a test that runs beside.
buffer_size() {
    local size=${1:-8192} limit cpus
    limit=$(ulimit -l) cpus=$(getconf _NPROCESSORS_CONF)
    while [[ $EUID != 0 && $limit != unlimited ]] && ((size > 64 && (size + 64) * cpus > limit)); do
        ((size /= 2))
    done
    echo "${size}K"
}

# record FILE [PERF OPTION...] [--] COMMAND...
# perf's default buffer holds some 15 large snapshots, so a short stall loses samples and mappings.
# Listening for BPF programs would make perf wait a second at its end. Root's perf would also read
# /proc/kallsyms four times, even with --all-user. New kernels refuse an ordinary user call chains
# that do not leave out the kernel's part.
record() {
    local options=() as_user=()
    [[ $EUID == 0 ]] || options=(-m "$(buffer_size 512)")
    [[ $* != *dwarf* ]] || options=(-m "$(buffer_size)")
    [[ $EUID == 0 ]] || may_record cpu-clock:k || options+=(--user-callchains)
    [[ $EUID != 0 || $* != *--all-user* ]] || as_user=(setpriv --bounding-set=-syslog)
    "${as_user[@]}" perf record --quiet --no-buildid-cache --no-bpf-event "${options[@]}" -e cpu-clock -o "$@"
}

# wait_for COMMAND...: until it succeeds, for some 30 seconds.
wait_for() {
    for _ in {1..600}; do
        "$@" && return
        sleep 0.05
    done
    return 1
}

# while_it_runs PID: a script that ends when the process has had 20 more ticks of user time, however
# busy the machine is, or after some 30 seconds.
while_it_runs() {
    cat <<END
ticks() { cut -d' ' -f14 /proc/$1/stat; }
enough=\$((\$(ticks) + 20))
for _ in {1..600}; do ((\$(ticks) < enough)) || break; sleep 0.05; done
END
}

# take_maps [DIRECTORY]: moves there, or here, the maps and logs that the processes of perf.data
# wrote in /tmp.
take_maps() {
    local pid file
    [[ -f perf.data ]] || return 0
    for pid in $(perf script -i perf.data -G -F pid 2>/dev/null | sort -u); do
        for file in "/tmp/perf-$pid.map" "/tmp/tracesym-$pid.log"; do
            [[ ! $file -nt $BATS_TEST_TMPDIR.started ]] || mv "$file" "${1:-.}"
        done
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
