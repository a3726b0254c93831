#!/usr/bin/env bats
# How Python's functions and threads are told apart, and the names of Cython's functions.
# shellcheck disable=SC2030,SC2031
load ../lib/setup
load ../python/interpreters

# Stacks as py-spy writes them.
write_twins() {
    printf '%s\n' "<module> ($1/m.py:2);run ($1/a/utils.py:3) $2" "<module> ($1/m.py:3);run ($1/b/utils.py:3) $3" \
        "<module> ($1/m.py:1);<module> ($1/shop/__init__.py:1) 5" "<module> ($1/m.py:4);run ($1/lib/alone.py:3) 1"
}

@test "a file is shown with as much of its path as tells it apart, and __init__.py with its package" {
    write_twins /srv 30 10 >stacks
    equal "$(trace-fold -q stacks | sed 's/.*;//' | sort)" \
        "$(printf '%s\n' '<module> (shop/__init__.py) 5' 'run (a/utils.py) 30' 'run (alone.py) 1' 'run (b/utils.py) 10')"
    equal "$(trace-report -q stacks | grep -c 'run (./utils.py)')" 2
    trace-fold -q stacks | trace-fold -q | cmp - <(trace-fold -q stacks)
}

@test "trace-diff keeps twins apart, also when the program has moved" {
    write_twins /srv 30 10 >before
    write_twins /home/moved 10 30 >after
    equal "$(trace-diff -q --format folded before after | grep -o 'run (./utils.*' | sort)" \
        $'run (a/utils.py) 30 10\nrun (b/utils.py) 10 30'
}

@test "--focus and its relatives match a frame as it is displayed" {
    write_twins /srv 30 10 >stacks
    for pattern in 'run (a/utils.py)' 'a/utils\.py' 'run (a/utils.py:3)' 'm.py:2'; do
        equal "$(trace-filter -q --focus "$pattern" stacks | trace-fold -q | total)" 30
        equal "$(trace-filter -q --ignore "$pattern" stacks | trace-fold -q | total)" 16
    done
    trace-report -q --callers 'run (b/utils.py)' stacks | grep -F '<module> (m.py)'
}

@test "recorded twins are two functions, and threads have their threading names" {
    need_perf
    mkdir a b
    printf 'import time\ndef run():\n    while time.thread_time() < 0.2: sum(range(9999))\n' | tee a/utils.py >b/utils.py
    write_app <<'END'
import threading, a.utils, b.utils
for name, target in ("the loader of batches", a.utils.run), ("writer", b.utils.run):
    thread = threading.Thread(target=target, name=name); thread.start(); thread.join()
END
    need_python debian
    record perf.data -F 299 --call-graph dwarf,16384 -- trace-python "$PYTHON" "$APP"
    trace-report -q --by thread perf.data | grep -F 'the loader of batches'
    trace-symbolize -q perf.data >stream
    take_maps
    rm ./*.log ./*.map
    trace-report -q --by thread stream | grep -F 'the loader of batches'
    equal "$(trace-fold -q --tid stream | grep ^writer | grep -o 'run (./utils.py)' | sort -u)" 'run (b/utils.py)'
    equal "$(trace-filter --comm writer stream | trace-json -q | jq -r .thread_name | sort -u)" writer
    equal "$(trace-json -q stream | jq -r 'select(any(.stack[]; .file // "" | endswith("a/utils.py")) and .tid != .pid).thread_name' | sort -u)" \
        'the loader of batches'
}

# record_cython CFLAGS [CYTHON OPTION...]
record_cython() {
    need_perf
    need_python science
    mkdir -p project/src
    cp "$PROGRAMS/cython_kinds.pyx" project/src
    (cd project && "$PYTHON" -m cython "${@:2}" src/cython_kinds.pyx -o src/cython_kinds.c)
    # shellcheck disable=SC2086
    gcc $1 -shared -fPIC -I"$(echo "${PYTHON%/bin/*}"/include/python3*)" "$PWD/project/src/cython_kinds.c" -o project/src/cython_kinds.so
    write_app <<<'import cython_kinds; cython_kinds.main(3000000)'
    PYTHONPATH=$PWD/project/src record perf.data -F 499 --call-graph dwarf,16384 -- trace-python "$PYTHON" "$APP"
    take_maps
    grep -n '# cython_kinds' project/src/cython_kinds.pyx | sed "s|^\([0-9]*\):.*# \(.*\)|\2 $PWD/project/src/cython_kinds.pyx:\1|" | sort >expected
}

# Who calls sin, and from where.
callers_of_sin() {
    trace-json -q "$@" perf.data | jq -r '.stack | select(any(.[]; .function == "cython_kinds.main" or .function == "main")
        or any(.[]; .module // "" | endswith("kinds.so"))) | select(.[0].module // "" | contains("libm.")) |
        first(.[] | select(.module // "" | endswith("kinds.so"))) | "\(.function) \(.file):\(.line)"' | sort -u
}

# bats test_tags=extra
@test "each kind of Cython function has its own name and its .pyx line" {
    for flags in "-O0 -g" "-O2 -g"; do
        record_cython "$flags"
        callers_of_sin | diff expected -
    done
    trace-symbolize -q perf.data | trace-fold -q --no-inline | cmp - <(trace-fold -q --no-inline perf.data)
    trace-annotate -q perf.data | grep -E '%.*# cython_kinds.Model.step'
}

# bats test_tags=extra
@test "Cython without debug info has names, by the C file beside the module" {
    record_cython -O0
    callers_of_sin | cut -d' ' -f1 | diff <(cut -d' ' -f1 expected) -
}

# bats test_tags=extra
@test "a C file that is newer than the module gives no .pyx line, a missing one no name, and a bundle has it" {
    record_cython "-O1 -g"
    trace-bundle -q --sources -o bundle perf.data
    sed -i '1i // Generated again.' project/src/cython_kinds.c
    touch -d tomorrow project/src/cython_kinds.c
    equal "$(callers_of_sin | grep -v 'cython_kinds.c:')" ""
    rm project/src/cython_kinds.c
    equal "$(callers_of_sin | grep -v ^__pyx_)" ""
    rm project/src/cython_kinds.pyx
    callers_of_sin --symbol-path bundle | diff expected -
}
