#!/usr/bin/env bats
# Which frames are shown of a stack that has Python frames.
load ../lib/setup

# shown [OPTION...] -- FUNCTION@MODULE...: the folded line for a stack, given root first.
shown() {
    local options=() frame
    while [[ $1 != -- ]]; do options+=("$1") && shift; done
    {
        echo 'python 7 1.0: 1 cpu-clock:'
        for frame in $(printf '%s\n' "${@:2}" | tac); do
            printf '\t1000 %s (%s)\n' "${frame%@*}" "${frame##*@}"
        done
    } | trace-fold -q --no-comm "${options[@]}"
}

start=(_start@/bin/python3.8 __libc_start_main@/lib/libc.so.6 Py_RunMain@/bin/python3.8
    py::main:/src/app.py@/tmp/perf-7.map _PyEval_EvalFrameDefault@/bin/python3.8
    builtin_sorted@/bin/python3.8 py::do_work:/src/app.py@/tmp/perf-7.map
    _PyEval_EvalFrameDefault@/bin/python3.8)

@test "the interpreter's frames between Python and extension code are hidden" {
    stack=("${start[@]}" slot_nb_add@/lib/libpython3.8.so.1.0 array_matrixproduct@/numpy/_umath.so memcpy@/lib/libc.so.6)
    equal "$(shown -- "${stack[@]}")" "main (app.py);do_work (app.py);array_matrixproduct;memcpy 1"
    equal "$(shown --python=only -- "${stack[@]}")" "main (app.py);do_work (app.py) 1"
    equal "$(shown --python=all -- "${stack[@]}" | tr ';' '\n' | wc -l)" "${#stack[@]}"
}

@test "at the leaf the interpreter's own work is shown, but not its calling" {
    equal "$(shown -- "${start[@]}" cfunction_call@/bin/python3.8 list_sort@/bin/python3.8 malloc@/lib/libc.so.6)" \
        "main (app.py);do_work (app.py);list_sort;malloc 1"
}

@test "a stack without Python frames stays whole" {
    equal "$(shown -- "${start[@]:0:3}")" "_start;__libc_start_main;Py_RunMain 1"
}
