#include "libtrace/jit/python_log.h"

#include "libtrace/jit/jit_object.h"

enum { RECORD_START = 0x79707374, RECORD_FUNCTION = 1, RECORD_THREAD = 2, RECORD_OBJECT = 3 };
enum { RUN_SIZE = 8 };

static bool add_code(struct python_log *log, struct perf_map *map, uint64_t start, uint64_t size,
                     const char *name, struct logged_code code) {
    if (start + size <= start || !*name || map->names.count == JIT_RANGES_MAX)
        return false;
    array_push(&map->entries.ranges, (struct address_range){start, start + size});
    array_push(&map->names, cursor_over(name, strlen(name)));
    array_push(&log->codes, code);
    return true;
}

static bool take_function(struct python_log *log, struct perf_map *map, struct cursor record) {
    uint64_t start = cursor_u64(&record), size = cursor_u64(&record);
    const char *name = cursor_string(&record);
    return add_code(log, map, start, size, name, (struct logged_code){.line_runs = record});
}

static bool take_thread(struct python_log *log, struct cursor record) {
    struct logged_thread thread = {.pid = (int32_t)cursor_u32(&record)};
    thread.tid = (int32_t)cursor_u32(&record);
    const char *name = cursor_string(&record);
    thread.name = cursor_over(name, strlen(name));
    if (!record.overrun)
        array_push(&log->threads, thread);
    return !record.overrun;
}

static bool take_object(struct python_log *log, struct perf_map *map, struct cursor record) {
    struct jit_object *object = jit_object_create(record);
    if (!object)
        return false;
    array_push(&log->objects, object);
    ARRAY_EACH(function, &object->functions)
        add_code(log, map, function->address, function->code.left, function->name,
                 (struct logged_code){.object = object,
                                      .code = function->code,
                                      .object_address = function->object_address});
    return true;
}

static int by_ids(const void *left, const void *right) {
    const struct logged_thread *a = left, *b = right;
    return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

bool python_log_parse(struct cursor bytes, struct python_log *log, struct perf_map *map) {
    struct cursor start = bytes;
    if (bytes.left && cursor_u32(&start) != RECORD_START)
        return false;
    while (bytes.left) {
        uint32_t kind = cursor_u32(&bytes);
        struct cursor record = cursor_split(&bytes, cursor_u32(&bytes), 1);
        log->cut |= bytes.overrun ||
                    (kind == RECORD_FUNCTION && !take_function(log, map, record)) ||
                    (kind == RECORD_THREAD && !take_thread(log, record)) ||
                    (kind == RECORD_OBJECT && !take_object(log, map, record));
    }
    jit_ranges_index(&map->entries);
    array_sort(&log->threads, by_ids);
    return true;
}

void python_log_deinit(struct python_log *log) {
    ARRAY_EACH(object, &log->objects)
        jit_object_destroy(*object);
    array_deinit(&log->objects);
    array_deinit(&log->codes);
    array_deinit(&log->threads);
}

uint32_t python_log_line(const struct logged_code *function, uint32_t first, uint32_t last) {
    size_t low = 0, high = function->line_runs.left / RUN_SIZE;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct cursor run = cursor_range(function->line_runs, middle * RUN_SIZE, RUN_SIZE);
        if (cursor_u32(&run) <= first)
            low = middle + 1;
        else
            high = middle;
    }
    struct cursor run = cursor_range(function->line_runs, low * RUN_SIZE, RUN_SIZE);
    return cursor_u32(&run) > last ? cursor_u32(&run) : 0;
}

struct cursor python_log_thread_name(const struct python_log *log, int32_t pid, int32_t tid) {
    const struct logged_thread key = {.pid = pid, .tid = tid};
    const struct logged_thread *found =
        log->threads.count
            ? bsearch(&key, log->threads.items, log->threads.count, sizeof key, by_ids)
            : NULL;
    return found ? found->name : cursor_over(NULL, 0);
}
