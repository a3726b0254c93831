// The file in which trace-python logs a process's Python functions with their lines, its threads,
// and what LLVM has compiled in it. trace-python(1) has the format.
#pragma once

#include "libtrace/jit/perf_map.h"

struct logged_code {
    struct cursor line_runs;   // of a Python function
    struct jit_object *object; // else this, with the next two
    struct cursor code;
    uint64_t object_address;
};

struct logged_thread {
    int32_t pid, tid;
    struct cursor name;
};

// A zeroed log is empty.
struct python_log {
    ARRAY(struct logged_code) codes; // one for each entry of the map
    ARRAY(struct logged_thread) threads;
    ARRAY(struct jit_object *) objects;
    bool cut; // some record is unfinished or damaged
};

// Takes the records that are whole, and lists their code in `map`. The bytes must outlive both.
// False if they are no such log.
bool python_log_parse(struct cursor bytes, struct python_log *log, struct perf_map *map);
void python_log_deinit(struct python_log *log);

// The line that all of a function's bytecode from byte `first` to byte `last` belongs to, or 0.
uint32_t python_log_line(const struct logged_code *function, uint32_t first, uint32_t last);

// Empty if the thread has no name.
struct cursor python_log_thread_name(const struct python_log *log, int32_t pid, int32_t tid);
