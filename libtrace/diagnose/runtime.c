#include "libtrace/diagnose/runtime.h"

#include "libtrace/diagnose/provenance.h"

static const struct runtime runtimes[] = {
#include "libtrace/diagnose/runtime.def"
};

const struct runtime *const c_language = &runtimes[LENGTH(runtimes) - 1];

const struct runtime *runtime_next(const struct runtime *previous) {
    return previous == c_language ? NULL : &runtimes[runtime_number(previous)];
}

static bool is_file_of(const struct runtime *runtime, const char *path) {
    return runtime->files ? file_name_matches(path, runtime->files)
                          : runtime->python && python_file_of(path) == runtime->python;
}

const struct runtime *runtime_of_file(const char *path) {
    const struct runtime *runtime = runtimes;
    while (runtime && !is_file_of(runtime, path))
        runtime = runtime_next(runtime);
    return runtime;
}

const struct runtime *runtime_of_function(const char *name) {
    const struct runtime *runtime = runtimes;
    while (runtime && !(runtime->functions && name_matches(name, runtime->functions)))
        runtime = runtime_next(runtime);
    return runtime;
}

static string_id first_of(const struct trace *trace, const struct jit_process *process, size_t from,
                          size_t to, const struct runtime *runtime) {
    for (size_t i = from; i < to; i++)
        if (is_file_of(runtime, trace_text(trace, trace_loaded(trace, process, i))))
            return trace_loaded(trace, process, i);
    return 0;
}

// A forked child's files are listed with its parent's. `memo` may be NULL.
static const char *loaded_file(const struct trace *trace, module_id module,
                               const struct runtime *runtime, struct map *memo) {
    for (int forks = 0; forks < JIT_MAX_ANCESTORS; forks++) {
        const struct jit_process *process = trace_module(trace, module)->process;
        if (!process)
            break;
        size_t shared = trace_first_loaded_count(trace, process);
        uint64_t unknown = 0,
                 *known =
                     memo ? map_at(memo, map_key(process->first_loaded, runtime_number(runtime)))
                          : &unknown;
        if (!*known)
            *known = 1 + (uint64_t)first_of(trace, process, 0, shared, runtime);
        string_id path =
            (string_id)(*known - 1)
                ?: first_of(trace, process, shared, trace_loaded_count(trace, process), runtime);
        if (path)
            return trace_text(trace, path);
        module = process->parent;
    }
    return NULL;
}

uint32_t runtime_number(const struct runtime *runtime) {
    return runtime ? (uint32_t)(runtime - runtimes) + 1 : 0;
}

static struct runtime_match search_after(const struct trace *trace, module_id module,
                                         const struct runtime *previous, struct map *memo) {
    for (size_t i = runtime_number(previous); i < LENGTH(runtimes); i++) {
        if (!runtimes[i].map.advice || (previous && runtimes[i].python))
            continue;
        const char *file = loaded_file(trace, module, &runtimes[i], memo);
        if (file)
            return (struct runtime_match){&runtimes[i], file};
    }
    return (struct runtime_match){0};
}

struct runtime_match runtime_after(const struct trace *trace, module_id module,
                                   const struct runtime *previous) {
    return search_after(trace, module, previous, NULL);
}

struct runtime_match runtime_of(const struct trace *trace, module_id module, struct map *memo) {
    return search_after(trace, module, NULL, memo);
}

static bool command_has(const struct trace *trace, recording_id recording, const char *text) {
    return strstr(trace_text(trace, trace_recording(trace, recording)->command_line), text);
}

bool python_was_set_up(const struct trace *trace, recording_id recording, module_id jit) {
    return jit &&
           (python_file_is_loaded(trace, jit, PYTHON_HOOK) ||
            command_has(trace, recording, " -X perf") || command_has(trace, recording, " -Xperf"));
}

bool runtime_was_asked(const struct trace *trace, module_id module, const struct runtime *runtime) {
    recording_id recording = trace_module(trace, module)->facts.recording;
    if (runtime->python)
        return python_was_set_up(trace, recording, module);
    const char *command = trace_text(trace, trace_recording(trace, recording)->command_line);
    return (runtime->sign && strstr(command, runtime->sign)) ||
           perf_command_follows(command, runtime->map.edit);
}
