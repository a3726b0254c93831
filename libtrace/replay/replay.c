#include "libtrace/replay/replay.h"

#include <stdio.h>

static void image_deinit(struct image *image) {
    space_deinit(&image->code);
    space_deinit(&image->injected);
}

void replay_init(struct replay *replay, struct trace *trace, recording_id recording) {
    *replay = (struct replay){.trace = trace, .recording = recording};
    replay->kernel.version = ++replay->last_version;
}

void replay_deinit(struct replay *replay) {
    ARRAY_EACH(process, &replay->processes) {
        image_deinit(&(*process)->image);
        image_deinit(&(*process)->replaced);
        free(*process);
    }
    image_deinit(&replay->kernel);
    array_deinit(&replay->processes);
    array_deinit(&replay->threads);
    map_deinit(&replay->process_by_pid);
    map_deinit(&replay->thread_by_tid);
    map_deinit(&replay->jit_loaded);
}

// A process outlives its exit, since samples go on for a moment, until its pid is used again.
static struct process *process_of(struct replay *replay, int32_t pid) {
    uint64_t *number = map_at(&replay->process_by_pid, (uint32_t)pid);
    if (!*number) {
        struct process *process = NEW(struct process);
        process->pid = pid;
        process->comm = pid == 0 ? trace_add_text(replay->trace, "swapper") : 0;
        process->image.version = ++replay->last_version;
        array_push(&replay->processes, process);
        *number = replay->processes.count;
    }
    return replay->processes.items[*number - 1];
}

static struct replay_thread *thread_of(struct replay *replay, struct task_ids task) {
    uint64_t *number = map_at(&replay->thread_by_tid, (uint32_t)task.tid);
    if (!*number)
        *number = replay->threads.count + 1;
    struct replay_thread *thread = array_at(&replay->threads, *number - 1);
    if (!thread->process || thread->process->pid != task.pid) {
        struct process *process = process_of(replay, task.pid);
        *thread = (struct replay_thread){.process = process, .comm = process->comm};
    }
    return thread;
}

static struct jit_process *jit_facts(const struct replay *replay, const struct process *process) {
    return trace_module(replay->trace, process->jit)->process;
}

static void note_loaded(struct replay *replay, const struct process *process, module_id module) {
    if (!process->jit || module == GENERATED_CODE)
        return;
    string_id path = trace_module(replay->trace, module)->facts.path;
    if (!(*map_at(&replay->jit_loaded, map_key(process->jit, path)))++)
        array_push(&jit_facts(replay, process)->loaded, path);
}

static struct jit_process *start_jit(struct replay *replay, struct process *process) {
    if (process->jit)
        return jit_facts(replay, process);
    char path[sizeof "/tmp/perf--2147483648.map"];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", process->pid);
    const struct recording *recording = trace_recording(replay->trace, replay->recording);
    process->jit = trace_add_module(
        replay->trace, (struct module_facts){.kind = MODULE_JIT,
                                             .path = trace_add_text(replay->trace, path),
                                             .host = recording->host,
                                             .kernel_release = recording->kernel_release,
                                             .recording = replay->recording,
                                             .serial = ++replay->jit_count});
    struct jit_process *jit = jit_facts(replay, process);
    *jit = (struct jit_process){.pid = process->pid,
                                .comm = process->comm,
                                .start_time = process->start_time,
                                .parent = process->inherited_jit};
    // A child's files are in its parent's list: copying that for each fork would be quadratic.
    const struct mapping *mapping = jit->parent ? NULL : space_find_from(&process->image.code, 0);
    for (; mapping; mapping = space_find_from(&process->image.code, mapping->end))
        note_loaded(replay, process, mapping->module);
    return jit;
}

static void end_jit(const struct replay *replay, const struct process *process, uint64_t time) {
    if (process->jit && !jit_facts(replay, process)->end_time)
        jit_facts(replay, process)->end_time = time;
}

static void start_image(struct replay *replay, struct process *process, uint64_t time) {
    end_jit(replay, process, time);
    replay_finish_exec(process);
    process->jit = process->inherited_jit = 0;
    process->start_time = time;
    process->image = (struct image){.version = ++replay->last_version};
}

void replay_fork(struct replay *replay, struct task_ids child, struct task_ids parent,
                 bool inherits, uint64_t time) {
    struct replay_thread creator = *thread_of(replay, parent);
    if (child.pid != parent.pid && child.pid == child.tid) {
        struct process *process = process_of(replay, child.pid);
        image_deinit(&process->image);
        start_image(replay, process, inherits ? time : 0);
        process->comm = creator.comm;
        if (inherits) {
            const struct process *from = creator.process;
            process->image.code = space_copy(&from->image.code);
            process->image.injected = space_copy(&from->image.injected);
            process->inherited_jit = from->jit ? from->jit : from->inherited_jit;
        }
    }
    struct replay_thread *thread = thread_of(replay, child);
    thread->comm = creator.comm;
    thread->id = 0;
}

void replay_exec(struct replay *replay, int32_t pid, uint64_t time) {
    struct process *process = process_of(replay, pid);
    struct image replaced = process->image;
    start_image(replay, process, time);
    process->replaced = replaced;
    process->replaced.version = ++replay->last_version;
    process->in_exec = true;
    process->has_vdso = false;
}

void replay_finish_exec(struct process *process) {
    image_deinit(&process->replaced);
    process->in_exec = false;
}

void replay_exit(struct replay *replay, struct task_ids task, uint64_t time) {
    if (task.pid == task.tid)
        end_jit(replay, process_of(replay, task.pid), time);
}

void replay_rename(struct replay *replay, struct task_ids task, string_id comm) {
    struct replay_thread *thread = thread_of(replay, task);
    thread->comm = comm;
    thread->id = 0;
    if (task.pid != task.tid)
        return;
    thread->process->comm = comm;
    if (thread->process->jit)
        jit_facts(replay, thread->process)->comm = comm;
}

static bool all_generated(const struct image *image, uint64_t start, uint64_t end) {
    const struct mapping *mapping = space_find(&image->code, start);
    return mapping && mapping->module == GENERATED_CODE && mapping->end >= end;
}

void replay_map_code(struct replay *replay, int32_t pid, struct mapping mapping) {
    struct process *process = process_of(replay, pid);
    struct image *image = &process->image;
    // The vdso is the last thing that exec maps, so anything after it is the new program's doing.
    if (process->in_exec && process->has_vdso && mapping.module != GENERATED_CODE)
        replay_finish_exec(process);
    process->has_vdso |= trace_module(replay->trace, mapping.module)->facts.kind == MODULE_VDSO;
    bool changed;
    if (mapping.module == GENERATED_CODE) {
        // A JIT that flips its pages between writable and executable maps them again and again.
        if (process->jit && all_generated(image, mapping.start, mapping.end))
            return;
        mapping.offset = mapping.start;
        array_push(&start_jit(replay, process)->regions,
                   (struct address_range){mapping.start, mapping.end});
        changed = space_map(&image->code, mapping);
    } else if (module_is_injected(replay->trace, trace_module(replay->trace, mapping.module))) {
        changed = space_map(&image->injected, mapping);
        changed |= space_find(&image->code, mapping.start) != NULL;
    } else {
        note_loaded(replay, process, mapping.module);
        changed = space_map(&image->code, mapping);
        changed |= space_unmap(&image->injected, mapping.start, mapping.end);
    }
    if (changed)
        image->version = ++replay->last_version;
}

void replay_map_data(struct replay *replay, int32_t pid, uint64_t start, uint64_t end) {
    struct image *image = &process_of(replay, pid)->image;
    // Generated code that is made writable for a moment is still on other threads' stacks.
    const struct mapping *first = space_find_from(&image->code, start);
    if (first && first->module != GENERATED_CODE && space_unmap(&image->code, start, end))
        image->version = ++replay->last_version;
}

void replay_map_jitdump(struct replay *replay, int32_t pid, string_id path) {
    start_jit(replay, process_of(replay, pid))->jitdump = path;
}

void replay_map_kernel(struct replay *replay, struct mapping mapping) {
    struct space *code = &replay->kernel.code;
    if (mapping.module ? space_map(code, mapping) : space_unmap(code, mapping.start, mapping.end))
        replay->kernel.version = ++replay->last_version;
}

const struct replay_thread *replay_thread(struct replay *replay, struct task_ids task) {
    struct replay_thread *thread = thread_of(replay, task);
    struct process *process = thread->process;
    if (process->inherited_jit)
        start_jit(replay, process);
    if (!thread->id || trace_thread(replay->trace, thread->id)->jit != process->jit)
        thread->id = trace_add_thread(replay->trace, (struct thread){.recording = replay->recording,
                                                                     .pid = task.pid,
                                                                     .tid = task.tid,
                                                                     .comm = thread->comm,
                                                                     .jit = process->jit});
    return thread;
}

bool replay_find(const struct process *process, const struct image *image, uint64_t address,
                 struct mapping *mapping) {
    const struct mapping *found = space_find(&image->injected, address);
    if (!found)
        found = space_find(&image->code, address);
    if (!found)
        return false;
    *mapping = *found;
    if (mapping->module == GENERATED_CODE && image == &process->image)
        mapping->module = process->jit;
    return mapping->module != GENERATED_CODE;
}
