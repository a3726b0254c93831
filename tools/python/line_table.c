#include "line_table.h"

#include <stdlib.h>

enum { FIRST_WITH_CO_LINES = 10, FIRST_WITH_BYTECODE_INSIDE = 11, FIRST_WITH_JIT = 13 };

static bool add_run(struct line_table *table, long end, long line) {
    struct line_run run = {(uint32_t)end, line > 0 ? (uint32_t)line : 0};
    struct line_run *last = table->count ? &table->runs[table->count - 1] : NULL;
    if (run.end <= (last ? last->end : 0))
        return true;
    if (last && last->line == run.line) {
        last->end = run.end;
        return true;
    }
    if (table->count == table->capacity) {
        struct line_run *runs = realloc(table->runs, (2 * table->count + 16) * sizeof run);
        if (!runs)
            return false;
        table->runs = runs;
        table->capacity = 2 * table->count + 16;
    }
    table->runs[table->count++] = run;
    return true;
}

// co_lines gives (start, end, line), where the line may be None.
static bool read_ranges(PyObject *code, struct line_table *table) {
    PyObject *ranges = python.call_method(code, "co_lines", NULL);
    bool is_whole = ranges;
    for (PyObject *range; is_whole && (range = python.next(ranges)); python.release(range)) {
        PyObject *line = python.tuple_item(range, 2);
        is_whole = add_run(table, python.to_long(python.tuple_item(range, 1)),
                           (char *)line == python.none ? 0 : python.to_long(line));
    }
    python.release(ranges);
    return is_whole;
}

// co_lnotab has pairs of bytes: a step in the bytecode, and then a signed step in the lines.
static bool read_steps(PyObject *code, struct line_table *table) {
    long offset = 0, line = python_integer(code, "co_firstlineno");
    PyObject *steps = python.attribute(code, "co_lnotab");
    PyObject *bytecode = steps ? python.attribute(code, "co_code") : NULL;
    bool is_whole = bytecode;
    for (ssize_t i = 0; is_whole && i + 1 < python.bytes_size(steps); i += 2) {
        const char *pair = python.bytes_data(steps) + i;
        is_whole = add_run(table, offset += (uint8_t)pair[0], line);
        line += (int8_t)pair[1];
    }
    is_whole = is_whole && add_run(table, python.bytes_size(bytecode), line);
    python.release(steps);
    python.release(bytecode);
    return is_whole;
}

// Code from CPython's JIT runs on through many lines, while the loop's pointer stays where it was.
static bool jit_is_on(void) {
    const char *setting = getenv("PYTHON_JIT");
    PyObject *jit = python.from_sys("_jit");
    if (!jit)
        return python.minor >= FIRST_WITH_JIT && setting && *setting && *setting != '0';
    PyObject *answer = python.call_method(jit, "is_enabled", NULL);
    bool is_on = answer && python.to_long(answer) == 1;
    python.release(answer);
    python.clear_error();
    return is_on;
}

struct line_table line_table_of(PyObject *code) {
    struct line_table table = {0};
    if (jit_is_on())
        return table;
    if (!(python.minor >= FIRST_WITH_CO_LINES ? read_ranges : read_steps)(code, &table))
        table.count = 0;
    python.clear_error();
    return table;
}

const void *bytecode_of(PyObject *code) {
    static long size_before;
    if (python.minor >= FIRST_WITH_BYTECODE_INSIDE) {
        size_before = size_before ?: python_integer((PyObject *)python.code_type, "__basicsize__");
        return size_before > 0 ? (char *)code + size_before : NULL;
    }
    // The code object keeps these bytes alive.
    PyObject *bytes = python.attribute(code, "co_code");
    const void *start = bytes ? python.bytes_data(bytes) : NULL;
    python.release(bytes);
    python.clear_error();
    return start;
}
