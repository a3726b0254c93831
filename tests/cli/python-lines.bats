#!/usr/bin/env bats
# The lines of Python frames.
# shellcheck disable=SC2030,SC2031,SC2317
load ../lib/setup
load ../lib/diagnose
load ../python/interpreters

# Of the frames in known_lines.py, 95% have a line, and 99.9% of those are right.
lines_are_right() {
    local frames lines judged wrong
    need_perf
    need_python "$1"
    record perf.data -k mono -F 999 --call-graph dwarf,16384 -- \
        trace-python "$PYTHON" "$ROOT/tests/python/known_lines.py" 10 >printed
    take_maps
    trace-json -q perf.data | python3 "$ROOT/tests/python/check_lines.py" printed | tee counts
    read -r _ frames lines judged wrong < <(grep '^all ' counts)
    at_least "$judged" 500
    at_least $((100 * lines / frames)) 95
    at_least $((judged / 1000)) "$wrong"
}

@test "lines are right on Debian's static build" {
    lines_are_right debian
}

# bats test_tags=extra
@test "lines are right on debian-debug" {
    lines_are_right debian-debug
}

# bats test_tags=extra
@test "lines are right on 3.6" {
    lines_are_right 3.6
}

# bats test_tags=extra
@test "lines are right on 3.7" {
    lines_are_right 3.7
}

# bats test_tags=extra
@test "lines are right on 3.8" {
    lines_are_right 3.8
}

# bats test_tags=extra
@test "lines are right on 3.9" {
    lines_are_right 3.9
}

# bats test_tags=extra
@test "lines are right on 3.10" {
    lines_are_right 3.10
}

# bats test_tags=extra
@test "lines are right on 3.11" {
    lines_are_right 3.11
}

# bats test_tags=extra
@test "lines are right on 3.12" {
    lines_are_right 3.12
}

# bats test_tags=extra
@test "lines are right on 3.13" {
    lines_are_right 3.13
}

# bats test_tags=extra
@test "lines are right on conda-3.8" {
    lines_are_right conda-3.8
}

# bats test_tags=extra
@test "lines are right on conda-3.13" {
    lines_are_right science
}

# bats test_tags=extra
@test "lines are right on conda-3.14" {
    lines_are_right conda-3.14
}

# bats test_tags=extra
@test "lines are right on conda-3.14t" {
    lines_are_right conda-3.14t
}

# bats test_tags=extra
@test "lines are right on conda-3.15" {
    lines_are_right conda-3.15
}

# record_sorter [PERF OPTION...]: most of its time is in the library call on line 5, by way of line 7.
record_sorter() {
    need_perf
    [[ ${PYTHON:-} ]] || need_python debian
    write_app <<'END'
import heapq, time
numbers = [number * 7919 % 100003 for number in range(50000)]
def work():
    best = 0
    best = heapq.nsmallest(5000, numbers)
    return best
while time.process_time() < 0.7: work()
END
    record perf.data -F 499 "${@:---call-graph=dwarf,32768}" -- trace-python "$PYTHON" "$APP"
    take_maps
}

@test "lines show in JSON, folded stacks, reports and pprof, and a stream keeps them" {
    record_sorter
    trace-fold -q --lines perf.data >folded
    at_least "$(grep -F ';work (' folded | share '<module> \(app.py:7\);work \(app.py:5\)')" 90
    equal "$(trace-json -q perf.data | jq -r '.stack[] | select(.function == "work" and .line == 5).file' | sort -u)" "$APP"
    trace-report -q --by line --python own perf.data | sed -n 4p | grep -F app.py:5
    trace-export -q --format pprof perf.data >profile.pb.gz
    trace-symbolize -q perf.data >stream
    rm ./*.map ./*.log
    trace-fold -q --lines stream | cmp - folded
    need go
    go tool pprof -raw profile.pb.gz | grep -F "work (app.py) $APP:5"
}

@test "trace-annotate opens on the user's Python, and charges libraries to the calling line" {
    record_sorter
    run -0 --separate-stderr trace-annotate perf.data
    [[ ${lines[1]} == "work (python)"* && $output != *heapq.py* ]]
    at_least "$(awk '/best = heapq/ { print int($1); exit }' <<<"$output")" 60
    trace-annotate -q --python mixed perf.data | grep -F heapq.py
}

@test "the children and grandchildren of a fork have lines and thread names, also from a stream" {
    need_perf
    need_python debian
    write_app <<'END'
import os, threading, time
def spin():
    while time.thread_time() < 0.2: sum(range(9999))
def in_child():
    spin()
def in_grandchild():
    spin()
def forked(function):
    if os.fork(): return os.wait()
    function()
    os._exit(0)
def child():
    in_child()
    forked(lambda: (thread := threading.Thread(target=in_grandchild, name="heir"), thread.start(), thread.join()))
forked(child)
END
    record perf.data -F 499 --call-graph dwarf,32768 -- trace-python "$PYTHON" "$APP"
    take_maps
    trace-symbolize -q --no-symbols -o unnamed.trace perf.data
    for input in perf.data unnamed.trace; do
        trace-fold -q --lines --tid --python own --symbol-path . "$input" >folded
        grep -F '(app.py:15);forked (app.py:10);child (app.py:13);in_child (app.py:5);spin (app.py:3) ' folded
        grep -E '^heir-.*;in_grandchild \(app.py:7\);spin \(app.py:3\) ' folded
    done
}

@test "a script that was edited after the recording is said to be newer" {
    record_sorter -k mono --call-graph=dwarf,32768
    trace-symbolize -q -o stream perf.data
    for input in perf.data stream; do
        touch -d '-1 hour' "$APP"
        run -0 trace-annotate "$input"
        [[ $output != *newer* ]]
        touch -d '+1 hour' "$APP"
        run -0 trace-annotate "$input"
        [[ $output == *"app.py is newer than the code that ran"* ]]
    done
}

# bats test_tags=wider
@test "a call has its line where the next instruction is on another" {
    need_perf
    write_app <<'END'
import contextlib, time
numbers = [number * 7919 % 100003 for number in range(99999)]
def work():
    with contextlib.suppress():
        return sorted(numbers)
while time.process_time() < 0.4: work()
END
    check() {
        record perf.data -F 499 --call-graph dwarf,32768 -- trace-python "$PYTHON" "$APP"
        take_maps
        at_least "$(trace-fold -q --lines --python own perf.data | grep -F ';work (' | share 'app.py:5')" 95
    }
    on_each check "${SERVED[@]}"
}

# bats test_tags=wider
@test "functions have their frames, whichever shortcut the interpreter has for calling them" {
    need_perf
    write_app <"$PROGRAMS/indirect_calls.py"
    check() {
        record perf.data -F 999 --call-graph dwarf,32768 -- trace-python "$PYTHON" "$APP" 0.06
        take_maps
        trace-fold -q --python own perf.data >folded
        for way in constructor subscript property attribute method loop delegation; do
            echo "$way"
            [[ $way == subscript && $("$PYTHON" -V) == "Python 3.11."[0-3] ]] ||
                at_least "$(grep -F ";by_$way (" folded | share ';busy_')" 80
        done
    }
    on_each check debian 3.12 3.13 science conda-3.{14,15}
}

# bats test_tags=extra
@test "3.13 still recurses through constructors without using the C stack" {
    need_python 3.13
    write_app <<'END'
import sys
sys.setrecursionlimit(10**6)
class Chain:
    def __init__(self, length):
        self.length = Chain(length - 1).length + 1 if length else 0
print(Chain(100000).length)
END
    equal "$(trace-python "$PYTHON" "$APP")" 100000
}

@test "a bundle with sources has the log and the script" {
    record_sorter
    trace-annotate -q perf.data | grep -F 'best = heapq' >expected
    trace-bundle -q --sources -o bundle perf.data
    rm ./*.map ./*.log "$APP"
    trace-annotate -q --no-default-paths --symbol-path bundle perf.data | grep -F 'best = heapq' | cmp - expected
}

@test "without the log the map gives names, and the diagnosis says which file has the lines" {
    record_sorter
    mkdir elsewhere
    mv ./*.log elsewhere
    diagnose
    says python-log-missing remedy "/tmp/$(ls elsewhere)"
    trace-fold -q --lines perf.data | grep -F '<module> (app.py);work (app.py)'
    trace-fold -q --lines --symbol-path elsewhere perf.data | grep -F 'work (app.py:5)'
}

@test "a log that is cut anywhere gives no wrong line" {
    record_sorter
    log=$(echo tracesym-*.log)
    cp -p "$log" whole
    trace-json -q perf.data | jq -c '.stack[] | select(.kind == "python" and .line) | [.address, .function, .line]' | sort -u >known
    for percent in 0 1 33 77 99; do
        head -c $(($(wc -c <whole) * percent / 100 + 3)) whole >"$log"
        touch -r whole "$log"
        trace-json -q perf.data | jq -c '.stack[] | select(.kind == "python" and .line) | [.address, .function, .line]' | sort -u >got
        equal "$(comm -13 known got)" ""
    done
}

# bats test_tags=extra
@test "call chains give no lines, until the advised command is typed" {
    need_python conda-3.15
    record_sorter -g
    diagnose
    says python-no-snapshot remedy "--call-graph dwarf"
    equal "$(trace-json -q perf.data | jq '.stack[] | select(.kind == "python").line // empty')" ""
    follow python-no-snapshot
    trace-fold -q --lines perf.data | grep -F 'work (app.py:5)'
}

# bats test_tags=extra
@test "with CPython's JIT on there are no lines, and the reason" {
    need_python conda-3.14
    PYTHON_JIT=1 "$PYTHON" -c 'import sys; assert sys._jit.is_enabled()' || cannot_run "this build has no JIT"
    PYTHON_JIT=1 record_sorter
    diagnose
    says python-build-unsupported remedy PYTHON_JIT=0
    PYTHON_JIT=0 record_sorter
    trace-fold -q --lines perf.data | grep -F 'work (app.py:5)'
}

# bats test_tags=extra
@test "a free-threaded build's other threads have right lines or none, and all with PYTHON_TLBC=0" {
    need_perf
    need_python conda-3.14t
    write_app <<'END'
import threading, time
def inner():
    return sum(range(100000))
def outer():
    while time.process_time() < 0.5:
        inner()
thread = threading.Thread(target=outer); thread.start(); thread.join()
END
    for copies in 1 0; do
        PYTHON_TLBC=$copies record perf.data -F 499 --call-graph dwarf -- trace-python "$PYTHON" "$APP"
        trace-fold -q --lines perf.data | grep -F ';inner (' >folded
        equal "$(share 'outer \(app.py(:6)?\);inner \(app.py(:[23])?\)' <folded)" 100
    done
    at_least "$(share 'outer \(app.py:6\);inner \(app.py:3\)' <folded)" 95
}

# bats test_tags=extra
@test "the stacks of Python 3.15's own sampler keep their files and lines" {
    need_python conda-3.15
    write_app <<<$'import time\ndef do_work():\n    while time.process_time() < 1: sum(range(10000))\ndo_work()'
    "$PYTHON" -m profiling.sampling run --collapsed -o stacks "$APP" || true
    [[ -s stacks ]] || cannot_run "a process may not read another's memory here"
    equal "$(trace-fold -q --lines stacks | grep -F 'do_work (app.py:3)' | total)" "$(grep -F app.py:do_work:3 stacks | total)"
    trace-json -q stacks | jq -se 'any(.[].stack[]; .kind == "python" and .function == "do_work" and .line == 3)'
}

# pipeline_shares_agree FILE FILE: within 3 points on each line of `pipeline`, in folded stacks.
pipeline_shares_agree() {
    awk 'match($0, /;pipeline \(app.py:[0-9]+/) { line = substr($0, RSTART, RLENGTH); seen[line]
            weight[FILENAME, line] += $NF; all[FILENAME] += $NF }
        END { for (line in seen) {
            one = 100 * weight[ARGV[1], line] / all[ARGV[1]]; other = 100 * weight[ARGV[2], line] / all[ARGV[2]]
            print line, one, other; bad += (one - other) ^ 2 > 9; lines++ }
            exit bad || lines < 6 }' "$1" "$2"
}

# bats test_tags=extra
@test "on a pandas pipeline each line's share is within 3 points of its own clock's" {
    need_perf
    need_python science
    write_app <"$PROGRAMS/pandas_pipeline.py"
    record perf.data -F 997 --call-graph dwarf,32768 -- trace-python "$PYTHON" "$APP" 4 >clocked
    trace-fold -q --lines --python only perf.data >ours
    pipeline_shares_agree ours clocked
}

# Where py-spy's samples fall depends on how soon it gets a CPU, which moves its shares by up to five
# points from run to run. So perf samples at the same moments: when py-spy stops the program.
# bats test_tags=extra
@test "on a pandas pipeline each line's share is within 3 points of py-spy's, at the same moments" {
    need_kernel_samples
    need_kernel_addresses
    need py-spy
    need_python science
    write_app <"$PROGRAMS/pandas_pipeline.py"
    record perf.data -e context-switches/period=1/ -F 9 --call-graph dwarf,32768 -- \
        py-spy record -r 299 --idle -f raw -o spied -- trace-python "$PYTHON" "$APP" 2 >/dev/null || true
    [[ -s spied ]] || cannot_run "py-spy may not trace processes here"
    trace-fold -q --lines -e context-switches perf.data | grep -F ';ptrace_stop' >ours
    pipeline_shares_agree ours spied
}
