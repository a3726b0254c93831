#include "libtrace/diagnose/python_gaps.h"

#include "libtrace/diagnose/runtime.h"
#include "libtrace/model/python.h"

enum { UNSEEN, INTERPRETER, OTHER };

void python_gaps_deinit(struct python_gaps *gaps) {
    array_deinit(&gaps->processes);
    interner_deinit(&gaps->keys);
    array_deinit(&gaps->interpreter_by_stack);
    array_deinit(&gaps->module_verdicts);
}

// The innermost, since the executable of a shared build only calls libpython.
static module_id interpreter_in(struct python_gaps *gaps, const struct trace *trace, stack_id id) {
    struct stack stack = trace_stack(trace, id);
    for (size_t i = 0; i < stack.depth; i++) {
        module_id module = trace_location(trace, stack.locations[i])->facts.module;
        uint8_t *verdict = array_at(&gaps->module_verdicts, module);
        if (*verdict == UNSEEN) {
            const struct module_facts *facts = &trace_module(trace, module)->facts;
            bool is_interpreter =
                facts->kind == MODULE_FILE &&
                python_file_of(trace_text(trace, facts->path)) == PYTHON_INTERPRETER;
            *verdict = is_interpreter ? INTERPRETER : OTHER;
        }
        if (*verdict == INTERPRETER)
            return module;
    }
    return 0;
}

void python_gaps_add(struct python_gaps *gaps, const struct trace *trace,
                     const struct sample *sample) {
    module_id *known = array_at(&gaps->interpreter_by_stack, sample->stack);
    if (!*known)
        *known = interpreter_in(gaps, trace, sample->stack) + 1;
    module_id interpreter = *known - 1;
    if (!interpreter)
        return;
    const struct thread *thread = trace_thread(trace, sample->thread);
    const uint32_t key[] = {sample->event, thread->recording, (uint32_t)thread->pid, interpreter};
    struct python_process *process =
        array_at(&gaps->processes, interner_add(&gaps->keys, key, sizeof key) - 1);
    if (!process->thread)
        *process = (struct python_process){sample->event, interpreter, sample->thread, 0, false};
    process->samples += sample->count;
    if (thread->jit && !trace_thread(trace, process->thread)->jit)
        process->thread = sample->thread;
}

static uint64_t process_key(recording_id recording, int32_t pid) {
    return map_key(recording, (uint32_t)pid);
}

static void note_python_frames(struct map *processes, const struct trace *trace, stack_id id) {
    struct stack stack = trace_stack(trace, id);
    for (size_t i = 0; i < stack.depth; i++) {
        const struct module *module =
            trace_module(trace, trace_location(trace, stack.locations[i])->facts.module);
        if (module->process && trace_location_kind(trace, stack.locations[i]) == FRAME_PYTHON) {
            *map_at(processes, process_key(module->facts.recording, module->process->pid)) = true;
            return;
        }
    }
}

void python_gaps_finish(struct python_gaps *gaps, const struct trace *trace,
                        const struct profile *profile) {
    if (!gaps->processes.count)
        return;
    struct map with_frames = {0};
    ARRAY_EACH(row, &profile->rows)
        note_python_frames(&with_frames, trace, row->stack);
    ARRAY_EACH(process, &gaps->processes) {
        const struct thread *thread = trace_thread(trace, process->thread);
        process->has_frames = map_get(&with_frames, process_key(thread->recording, thread->pid)) ||
                              python_was_set_up(trace, thread->recording, thread->jit);
    }
    map_deinit(&with_frames);
}
