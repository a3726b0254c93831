#include "library/tracesym.h"

#include "formats/open.h"
#include "formats/text/span.h"
#include "libtrace/cache/cache_settings.h"
#include "libtrace/pipeline/addresses.h"
#include "libtrace/pipeline/pipeline.h"

struct stack_frame {
    const char *function, *symbol, *file, *module, *reason;
    uint32_t line;
    bool is_inlined;
};

struct tracesym {
    struct pipeline_options options;
    unsigned threads;
    bool no_cache;
    struct arena texts; // of the options
    struct error error;

    struct pool *pool; // NULL until the options are settled
    struct addresses *addresses;
    char *path;
    struct trace *trace;
    struct pipeline *pipeline;
    struct sample sample; // without a thread if there is none
    ARRAY(struct stack_frame) stack;
};

const char *tracesym_version(void) {
    return TRACESYM_VERSION;
}

tracesym *tracesym_open(void) {
    mapped_files_go_unguarded();
    tracesym *handle = NEW(tracesym);
    handle->options = (struct pipeline_options){
        .format_of = format_of, .depth = LOOKUP_LINES, .names_with_samples = true};
    handle->threads = 1;
    return handle;
}

static void end_input(tracesym *handle) {
    if (handle->pipeline)
        pipeline_destroy(handle->pipeline);
    if (handle->trace)
        trace_destroy(handle->trace);
    free(handle->path);
    handle->pipeline = NULL;
    handle->trace = NULL;
    handle->path = NULL;
    handle->sample = (struct sample){0};
    handle->stack.count = 0;
}

void tracesym_close(tracesym *handle) {
    if (!handle)
        return;
    end_input(handle);
    addresses_destroy(handle->addresses);
    if (handle->pool)
        pool_destroy(handle->pool);
    array_deinit(&handle->options.search.symbol_paths);
    array_deinit(&handle->options.search.servers);
    array_deinit(&handle->stack);
    arena_deinit(&handle->texts);
    free(handle);
}

const char *tracesym_error(const tracesym *handle) {
    return handle->error.message;
}

static bool set_flag(tracesym *handle, const char *name) {
    bool *flag = strcmp(name, "no-default-paths") == 0 ? &handle->options.search.no_default_paths
                 : strcmp(name, "no-cache") == 0       ? &handle->no_cache
                                                       : NULL;
    return flag ? *flag = true
                : error_set(&handle->error, "there is no option '%s' without a value", name);
}

static bool set_value(tracesym *handle, const char *name, const char *value) {
    struct search_options *search = &handle->options.search;
    uint64_t number;
    if (strcmp(name, "jobs") == 0) {
        if (!span_to_decimal((struct span){value, strlen(value)}, &number) || number > MOST_THREADS)
            return error_set(&handle->error, "jobs takes a number up to %d, not '%s'", MOST_THREADS,
                             value);
        handle->threads = (unsigned)number;
        return true;
    }
    if (strcmp(name, "symbol-path") == 0)
        array_push(&search->symbol_paths, value);
    else if (strcmp(name, "debuginfod") == 0)
        array_push(&search->servers, value);
    else if (strcmp(name, "sysroot") == 0)
        search->sysroot = value;
    else if (strcmp(name, "kallsyms") == 0)
        search->kallsyms = value;
    else if (strcmp(name, "vmlinux") == 0)
        search->vmlinux = value;
    else
        return error_set(&handle->error, "there is no option '%s' with a value", name);
    return handle->options.searches_again = true;
}

int tracesym_set(tracesym *handle, const char *name, const char *value) {
    bool is_set =
        handle->pool ? error_set(&handle->error, "options come before the first input or look-up")
        : value      ? set_value(handle, name, arena_copy(&handle->texts, value, strlen(value)))
                     : set_flag(handle, name);
    return is_set ? 0 : -1;
}

static bool settle_options(tracesym *handle) {
    if (!handle->pool &&
        (handle->no_cache ||
         cache_from_environment(&handle->options.search.cache, &handle->texts, &handle->error)))
        handle->pool = pool_create(handle->threads);
    return handle->pool;
}

int tracesym_read(tracesym *handle, const char *path) {
    end_input(handle);
    if (!settle_options(handle))
        return -1;
    handle->trace = trace_create();
    handle->pipeline =
        pipeline_create(handle->trace, handle->pool, &handle->options, &handle->error);
    if (!handle->pipeline)
        return -1;
    handle->path = allocated(strdup(path));
    pipeline_start(handle->pipeline, (const char *const *)&handle->path, 1);
    return 0;
}

static const char *text_of(const struct trace *trace, string_id id) {
    return id ? trace_text(trace, id) : NULL;
}

static void push_frames(tracesym *handle, const struct trace *trace, location_id id) {
    const struct location *location = trace_location(trace, id);
    struct finding finding = location->finding;
    struct frames frames = trace_frames(trace, finding.frames);
    enum reason reason = finding_gravest_reason(finding);
    for (size_t i = 0; i < (frames.count ?: 1); i++) {
        struct frame frame = frames.count ? frames.items[i] : (struct frame){0};
        array_push(&handle->stack,
                   (struct stack_frame){
                       text_of(trace, frame.function), text_of(trace, frame.symbol),
                       text_of(trace, frame.file),
                       text_of(trace, trace_module(trace, location->facts.module)->facts.path),
                       reason ? reason_slug(reason) : NULL, frame.line, i + 1 < frames.count});
    }
}

static bool is_whole(tracesym *handle) {
    ARRAY_EACH(recording, &handle->trace->recordings)
        if ((*recording)->damage)
            return error_set(&handle->error, "%s", trace_text(handle->trace, (*recording)->damage));
    return true;
}

int tracesym_next_sample(tracesym *handle) {
    handle->stack.count = 0;
    if (!handle->pipeline) {
        error_set(&handle->error, "no file is being read");
        return -1;
    }
    for (enum pipeline_step step; (step = pipeline_next(handle->pipeline, &handle->sample));) {
        if (step != PIPELINE_SAMPLE)
            continue;
        struct stack stack = trace_stack(handle->trace, handle->sample.stack);
        for (size_t i = 0; i < stack.depth; i++)
            push_frames(handle, handle->trace, stack.locations[i]);
        return 1;
    }
    handle->sample = (struct sample){0};
    return is_whole(handle) ? 0 : -1;
}

static const struct thread *thread_of(const tracesym *handle) {
    static const struct thread none = {.pid = NOT_RECORDED, .tid = NOT_RECORDED};
    return handle->sample.thread ? trace_thread(handle->trace, handle->sample.thread) : &none;
}

const char *tracesym_sample_event(const tracesym *handle) {
    return handle->sample.thread ? trace_event_name(handle->trace, handle->sample.event) : NULL;
}

uint64_t tracesym_sample_count(const tracesym *handle) {
    return handle->sample.count;
}

uint64_t tracesym_sample_period(const tracesym *handle) {
    return handle->sample.period;
}

int64_t tracesym_sample_time(const tracesym *handle) {
    return handle->sample.has_time ? (int64_t)handle->sample.time : -1;
}

int32_t tracesym_sample_pid(const tracesym *handle) {
    return thread_of(handle)->pid;
}

int32_t tracesym_sample_tid(const tracesym *handle) {
    return thread_of(handle)->tid;
}

const char *tracesym_sample_thread(const tracesym *handle) {
    return text_of(handle->trace, thread_title(thread_of(handle)));
}

const char *tracesym_sample_stack_end(const tracesym *handle) {
    return handle->sample.thread ? reason_slug(trace_stack_end(handle->trace, handle->sample.stack))
                                 : NULL;
}

int tracesym_look_up(tracesym *handle, const char *path, const char *build_id, uint64_t address) {
    handle->stack.count = 0;
    if (!handle->addresses && settle_options(handle))
        handle->addresses = addresses_create(handle->pool, &handle->options.search, &handle->error);
    if (!handle->addresses)
        return -1;
    module_id module =
        path || build_id
            ? addresses_module(handle->addresses, (struct given_module){GIVEN_BY_USER, MODULE_FILE,
                                                                        path, build_id, NULL})
            : 0;
    if (!module) {
        error_set(&handle->error, "a look-up needs a path, or a build ID in hex");
        return -1;
    }
    location_id location = addresses_add(handle->addresses, module, address, false);
    addresses_run(handle->addresses);
    push_frames(handle, addresses_trace(handle->addresses), location);
    return 0;
}

size_t tracesym_frame_count(const tracesym *handle) {
    return handle->stack.count;
}

static struct stack_frame frame_at(const tracesym *handle, size_t index) {
    return index < handle->stack.count ? handle->stack.items[index] : (struct stack_frame){0};
}

const char *tracesym_frame_function(const tracesym *handle, size_t index) {
    return frame_at(handle, index).function;
}

const char *tracesym_frame_symbol(const tracesym *handle, size_t index) {
    return frame_at(handle, index).symbol;
}

const char *tracesym_frame_file(const tracesym *handle, size_t index) {
    return frame_at(handle, index).file;
}

uint32_t tracesym_frame_line(const tracesym *handle, size_t index) {
    return frame_at(handle, index).line;
}

const char *tracesym_frame_module(const tracesym *handle, size_t index) {
    return frame_at(handle, index).module;
}

int tracesym_frame_is_inlined(const tracesym *handle, size_t index) {
    return frame_at(handle, index).is_inlined;
}

const char *tracesym_frame_reason(const tracesym *handle, size_t index) {
    return frame_at(handle, index).reason;
}

static const struct reason_info *info_on(const char *slug) {
    const struct reason_info *info = reason_info(reason_from_slug(slug ?: ""));
    return slug && *slug && strcmp(info->slug, slug) == 0 ? info : NULL;
}

const char *tracesym_reason_text(const char *reason) {
    return info_on(reason) ? info_on(reason)->sentence : NULL;
}

const char *tracesym_reason_remedy(const char *reason) {
    return info_on(reason) ? info_on(reason)->remedy : NULL;
}
