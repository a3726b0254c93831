#include "libtrace/analyze/pool_stack.h"

#include <fnmatch.h>

#include "libtrace/base/text.h"

enum kind {
    KIND_UNSEEN,
    KIND_WORK,
    KIND_SYSTEM,   // the C library and the kernel
    KIND_OPENBLAS, // work, unless a thread starts there
    KIND_RUNTIME,
    KIND_THREAD_START, // of a pool's threads
    KIND_MARK,
};

// Functions are listed as well as files, for a runtime that is linked statically. Numba's omppool
// only passes the work on, and so does OpenBLAS's exec_blas where that is built on OpenMP.
static const char *const thread_starts[] = {"blas_thread_server", "gomp_thread_start",
                                            "__kmp_launch_worker", "__kmp_launch_thread"};
static const char *const runtime_prefixes[] = {"GOMP_",     "gomp_",        "__kmp",
                                               "exec_blas", "exec_threads", "legacy_exec"};
static const struct {
    const char *pattern;
    enum kind kind;
} files[] = {{"lib@(gomp|omp|iomp5)[.-]*", KIND_RUNTIME},
             {"omppool.*", KIND_RUNTIME},
             {"lib?(scipy_)openblas*", KIND_OPENBLAS},
             {"@(lib@(c|pthread)[.-]*|ld-musl-*|[[]vdso])", KIND_SYSTEM}};

void pool_reader_deinit(struct pool_reader *reader) {
    array_deinit(&reader->hand_overs);
    array_deinit(&reader->kinds);
    array_deinit(&reader->module_kinds);
    map_deinit(&reader->works);
}

const char *location_worker_mark(const struct trace *trace, location_id location) {
    if (!(trace_location(trace, location)->facts.flags & LOCATION_FIXED))
        return NULL;
    const char *function = trace_text(trace, trace_outer_function(trace, location));
    return strcmp(function, WORKER_FRAME) == 0        ? WORKER_FRAME
           : strcmp(function, IDLE_WORKER_FRAME) == 0 ? IDLE_WORKER_FRAME
                                                      : NULL;
}

static string_id path_of(const struct trace *trace, location_id location) {
    return trace_module(trace, trace_location(trace, location)->facts.module)->facts.path;
}

static enum kind kind_of_module(struct pool_reader *reader, location_id location) {
    const struct trace *trace = reader->trace;
    uint8_t *kind = array_at(&reader->module_kinds, trace_location(trace, location)->facts.module);
    const char *name = text_base_name(trace_text(trace, path_of(trace, location)));
    for (size_t i = 0; !*kind && i < LENGTH(files); i++)
        if (fnmatch(files[i].pattern, name, FNM_EXTMATCH) == 0)
            *kind = (uint8_t)files[i].kind;
    return *kind = *kind ?: KIND_WORK;
}

static enum kind find_kind(struct pool_reader *reader, location_id id) {
    const struct location *location = trace_location(reader->trace, id);
    if (location_worker_mark(reader->trace, id))
        return KIND_MARK;
    if (location->facts.flags & LOCATION_KERNEL || location_is_span_mark(reader->trace, id) ||
        (!location->facts.module && !location->finding.frames))
        return KIND_SYSTEM;
    const char *function = trace_text(reader->trace, trace_outer_function(reader->trace, id));
    for (size_t i = 0; i < LENGTH(thread_starts); i++)
        if (strcmp(function, thread_starts[i]) == 0)
            return KIND_THREAD_START;
    for (size_t i = 0; i < LENGTH(runtime_prefixes); i++)
        if (text_starts_with(function, runtime_prefixes[i]))
            return KIND_RUNTIME;
    return kind_of_module(reader, id);
}

static enum kind kind_at(struct pool_reader *reader, struct stack stack, size_t position) {
    uint8_t *kind = array_at(&reader->kinds, stack.locations[position]);
    return *kind = *kind ?: (uint8_t)find_kind(reader, stack.locations[position]);
}

static bool is_work(enum kind kind) {
    return kind == KIND_WORK || kind == KIND_OPENBLAS;
}

// Of the first `depth` locations, how many there are up to the outermost that is work.
static size_t depth_of_work(struct pool_reader *reader, struct stack stack, size_t depth) {
    while (depth && !is_work(kind_at(reader, stack, depth - 1)))
        depth--;
    return depth;
}

static uint32_t extend_work(struct pool_reader *reader, uint32_t outer, string_id function) {
    uint64_t *number = map_at(&reader->works, map_key(outer, function));
    *number = *number ?: reader->works.count + 1;
    return (uint32_t)*number;
}

// It goes by symbols, which tell apart the parallel regions of one function. Code without a name
// is known by its module alone.
static struct work work_from(struct pool_reader *reader, struct stack stack, size_t depth) {
    struct work work = {0};
    size_t count = 0;
    string_id last = 0;
    for (; depth && count < WORK_DEPTH && is_work(kind_at(reader, stack, depth - 1)); depth--) {
        location_id location = stack.locations[depth - 1];
        struct frames frames = trace_location_frames(reader->trace, location);
        const struct frame *frame = frames.count ? &frames.items[frames.count - 1] : NULL;
        string_id name =
            frame ? frame->symbol ?: frame->function : path_of(reader->trace, location);
        if (name == last)
            continue;
        work.functions[count] = extend_work(reader, count ? work.functions[count - 1] : 0, name);
        count++;
        last = name;
    }
    return work;
}

static void list_hand_overs(struct pool_reader *reader, struct stack stack) {
    for (size_t at = stack.depth; at > 1; at--) {
        if (!is_work(kind_at(reader, stack, at - 1)) ||
            kind_at(reader, stack, at - 2) != KIND_RUNTIME)
            continue;
        size_t depth = depth_of_work(reader, stack, at - 1);
        // A thread that only waits inside its share of the work hands nothing over.
        if (depth || !reader->hand_overs.count)
            array_push(&reader->hand_overs,
                       (struct hand_over){at - 1, work_from(reader, stack, depth)});
    }
}

// The depth at which a pool's thread starts, or 0.
static size_t depth_of_thread_start(struct pool_reader *reader, struct stack stack, bool is_whole) {
    for (size_t at = stack.depth; at; at--)
        if (kind_at(reader, stack, at - 1) == KIND_THREAD_START)
            return at;
    size_t at = stack.depth;
    while (at && kind_at(reader, stack, at - 1) == KIND_SYSTEM)
        at--;
    return is_whole && at && at < stack.depth && kind_at(reader, stack, at - 1) != KIND_WORK ? at
                                                                                             : 0;
}

static struct pool_stack read_as_worker(struct pool_reader *reader, struct stack stack,
                                        size_t start) {
    struct pool_stack read = {.own_depth = depth_of_work(reader, stack, start - 1)};
    read.part = read.if_worker = read.own_depth ? POOL_WORKING : POOL_IDLE;
    read.work = work_from(reader, stack, read.own_depth);
    read.own_depth = read.own_depth ?: start;
    read.runtime = trace_location(reader->trace, stack.locations[start - 1])->facts.module;
    return read;
}

// What a cut stack has at its outer end need not be the work function.
static struct pool_stack read_as_cut(struct pool_reader *reader, struct stack stack) {
    struct pool_stack read = {.part = POOL_UNKNOWN, .own_depth = stack.depth};
    for (size_t i = 0; i < stack.depth; i++)
        if (kind_at(reader, stack, i) == KIND_RUNTIME)
            read.if_worker = POOL_IDLE;
    if (depth_of_work(reader, stack, stack.depth))
        read.if_worker = POOL_WORKING;
    return read;
}

struct pool_stack pool_reader_read(struct pool_reader *reader, stack_id id) {
    struct stack stack = trace_stack(reader->trace, id);
    reader->hand_overs.count = 0;
    for (size_t i = 0; i < stack.depth; i++)
        if (kind_at(reader, stack, i) == KIND_MARK)
            return (struct pool_stack){0};
    bool is_whole = trace_stack_end(reader->trace, id) == REASON_ROOT;
    size_t start = depth_of_thread_start(reader, stack, is_whole);
    if (start)
        return read_as_worker(reader, stack, start);
    list_hand_overs(reader, stack);
    return is_whole ? (struct pool_stack){0} : read_as_cut(reader, stack);
}
