#include "libtrace/replay/replay.h"

#include <stdio.h>

#include "libtrace/replay/moved_text.h"

struct process {
    int32_t pid;
    string_id comm;
    uint64_t start_time;
    struct image image;
    struct image replaced; // what ran before an exec, until the new program is seen to run
    struct moved_text moved;
    bool in_exec, has_vdso;
    bool has_one_thread;     // it was seen to start, and has not been seen to have another
    size_t exit_number;      // its place in `exited`, counting from 1; 0 while it runs
    module_id inherited_jit; // the generated code of its nearest ancestor that has any
};

struct replay_thread {
    struct process *process;
    string_id comm;
    thread_id id; // 0 when it has to be worked out again
};

struct replay {
    struct trace *trace;
    uint64_t last_version; // goes on from one recording to the next, as the unwinder's cache does

    recording_id recording;
    bool records_lost;
    struct image kernel;
    ARRAY(module_id) modules; // by the number that records give them, less 1
    struct map process_by_pid, thread_by_tid, jit_loaded, in_path_list;
    struct space listed; // the last that list_paths was asked about, and the answer
    uint32_t listed_paths;
    ARRAY(struct process *) exited; // in order; the images of the first `forgotten` may be gone
    size_t forgotten;
    ARRAY(struct process *) processes;
    ARRAY(struct replay_thread) threads;
    uint32_t jit_count;
};

struct replay *replay_create(struct trace *trace) {
    struct replay *replay = NEW(struct replay);
    replay->trace = trace;
    return replay;
}

void replay_forget(struct replay *replay) {
    ARRAY_EACH(process, &replay->processes) {
        image_deinit(&(*process)->image);
        image_deinit(&(*process)->replaced);
        moved_text_deinit(&(*process)->moved);
        free(*process);
    }
    image_deinit(&replay->kernel);
    array_deinit(&replay->modules);
    array_deinit(&replay->processes);
    array_deinit(&replay->threads);
    map_deinit(&replay->process_by_pid);
    map_deinit(&replay->thread_by_tid);
    map_deinit(&replay->jit_loaded);
    map_deinit(&replay->in_path_list);
    space_deinit(&replay->listed);
    array_deinit(&replay->exited);
    *replay = (struct replay){.trace = replay->trace, .last_version = replay->last_version};
}

void replay_destroy(struct replay *replay) {
    replay_forget(replay);
    free(replay);
}

// A process is kept after its exit until its pid is used again, because a few samples follow the
// exit.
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
    thread->process->has_one_thread &= task.pid == task.tid;
    return thread;
}

static struct jit_process *jit_facts(const struct replay *replay, const struct process *process) {
    return trace_module(replay->trace, process->image.generated)->process;
}

static void note_loaded(struct replay *replay, const struct process *process, module_id module) {
    if (!process->image.generated)
        return;
    struct jit_process *jit = jit_facts(replay, process);
    string_id path = trace_module(replay->trace, module)->facts.path;
    if (!map_get(&replay->in_path_list, map_key(jit->first_loaded, path)) &&
        !(*map_at(&replay->jit_loaded, map_key(process->image.generated, path)))++)
        array_push(&jit->loaded_later, path);
}

// The list of the files in a space. The children of one parent ask about the same space in a row.
static uint32_t list_paths(struct replay *replay, const struct space *code) {
    if (code->root == replay->listed.root)
        return replay->listed_paths;
    AUTO_ARRAY ARRAY(string_id) paths = {0};
    struct map seen = {0};
    for (const struct mapping *mapping = space_find_from(code, 0); mapping;
         mapping = space_find_from(code, mapping->end)) {
        string_id path = trace_module(replay->trace, mapping->module)->facts.path;
        if (mapping->module != GENERATED_CODE && !(*map_at(&seen, path))++)
            array_push(&paths, path);
    }
    map_deinit(&seen);
    uint32_t list =
        interner_add(&replay->trace->path_lists, paths.items, paths.count * sizeof *paths.items);
    ARRAY_EACH(path, &paths)
        *map_at(&replay->in_path_list, map_key(list, *path)) = true;
    space_deinit(&replay->listed);
    replay->listed = space_copy(code);
    return replay->listed_paths = list;
}

static struct jit_process *start_jit(struct replay *replay, struct process *process) {
    if (process->image.generated)
        return jit_facts(replay, process);
    char path[sizeof "/tmp/perf--2147483648.map"];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", process->pid);
    const struct recording *recording = trace_recording(replay->trace, replay->recording);
    process->image.generated = trace_add_module(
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
    // A process that inherits generated code has its files in its ancestor's list.
    if (!jit->parent)
        jit->first_loaded = list_paths(replay, &process->image.code);
    return jit;
}

static void end_jit(const struct replay *replay, const struct process *process, uint64_t time) {
    if (process->image.generated && !jit_facts(replay, process)->end_time)
        jit_facts(replay, process)->end_time = time;
}

static void finish_exec(struct process *process) {
    image_deinit(&process->replaced);
    process->in_exec = false;
}

static void start_image(struct replay *replay, struct process *process, uint64_t time) {
    end_jit(replay, process, time);
    finish_exec(process);
    moved_text_deinit(&process->moved);
    process->inherited_jit = 0;
    process->exit_number = 0;
    process->start_time = time;
    process->image = (struct image){.version = ++replay->last_version};
}

static void fork_task(struct replay *replay, struct task_ids child, struct task_ids parent,
                      bool inherits, uint64_t time) {
    struct replay_thread creator = *thread_of(replay, parent);
    if (child.pid != parent.pid && child.pid == child.tid) {
        struct process *process = process_of(replay, child.pid);
        image_deinit(&process->image);
        start_image(replay, process, inherits ? time : 0);
        process->comm = creator.comm;
        process->has_one_thread = inherits;
        if (inherits) {
            const struct process *from = creator.process;
            process->image.code = space_copy(&from->image.code);
            process->image.injected = space_copy(&from->image.injected);
            process->moved = moved_text_copy(&from->moved);
            process->inherited_jit = from->image.generated ?: from->inherited_jit;
        }
    }
    struct replay_thread *thread = thread_of(replay, child);
    thread->comm = creator.comm;
    thread->id = 0;
}

static void exec_process(struct replay *replay, int32_t pid, uint64_t time) {
    struct process *process = process_of(replay, pid);
    struct image replaced = process->image;
    start_image(replay, process, time);
    process->replaced = replaced;
    process->replaced.generated = 0;
    process->replaced.version = ++replay->last_version;
    process->in_exec = true;
    process->has_vdso = false;
}

// A few samples follow an exit, so the mappings are freed only after many later exits. Those of a
// process that may have other threads stay, since its first thread can end before them.
static void exit_process(struct replay *replay, struct process *process, uint64_t time) {
    enum { EXITS_REMEMBERED = 1 << 14 };
    end_jit(replay, process, time);
    array_push(&replay->exited, process);
    process->exit_number = replay->exited.count;
    if (replay->exited.count <= EXITS_REMEMBERED)
        return;
    struct process *oldest = replay->exited.items[replay->forgotten++];
    if (oldest->exit_number == replay->forgotten && oldest->has_one_thread &&
        !replay->records_lost) {
        image_deinit(&oldest->image);
        finish_exec(oldest);
        oldest->image.version = ++replay->last_version;
    }
}

static void rename_thread(struct replay *replay, struct task_ids task, string_id comm) {
    struct replay_thread *thread = thread_of(replay, task);
    thread->comm = comm;
    thread->id = 0;
    if (task.pid != task.tid)
        return;
    thread->process->comm = comm;
    if (thread->process->image.generated)
        jit_facts(replay, thread->process)->comm = comm;
}

static bool all_generated(const struct image *image, uint64_t start, uint64_t end) {
    const struct mapping *mapping = space_find(&image->code, start);
    return mapping && mapping->module == GENERATED_CODE && mapping->end >= end;
}

static void add_region(struct replay *replay, struct process *process, struct mapping mapping) {
    array_push(&start_jit(replay, process)->regions,
               (struct address_range){mapping.start, mapping.end});
}

// These two return whether any mapping was replaced.
static bool map_generated(struct replay *replay, struct process *process, struct mapping mapping,
                          bool is_writable) {
    struct space *code = &process->image.code;
    struct mapping file;
    bool is_moved = moved_text_find(&process->moved, code, mapping, is_writable, &file);
    if (is_moved && file.start == mapping.start && file.end == mapping.end)
        return space_map(code, file);
    // A JIT that flips its pages between writable and executable maps them again and again.
    if (process->image.generated && all_generated(&process->image, mapping.start, mapping.end))
        return false;
    mapping.offset = mapping.start;
    add_region(replay, process, mapping);
    bool changed = space_map(code, mapping);
    if (is_moved)
        space_map(code, file);
    return changed;
}

static bool map_file(struct replay *replay, struct process *process, struct mapping mapping) {
    struct image *image = &process->image;
    struct module *module = trace_module(replay->trace, mapping.module);
    if (module_is_injected(replay->trace, module))
        return space_map(&image->injected, mapping) || space_find(&image->code, mapping.start);
    if (module->facts.kind == MODULE_FILE && !process->moved.program)
        process->moved.program = mapping.module;
    if (module->facts.kind == MODULE_FILE && !module->first_mapping.range.end &&
        module->facts.recording == replay->recording)
        module->first_mapping =
            (struct first_mapping){{mapping.start, mapping.end}, mapping.offset, process->pid};
    // If the file is not ELF, the process's perf map may name its code.
    if (mapping.module != process->moved.program &&
        module_may_be_foreign(replay->trace, &module->facts))
        add_region(replay, process, mapping);
    note_loaded(replay, process, mapping.module);
    bool changed =
        space_map(&image->code, moved_text_widen(&process->moved, &image->code, mapping));
    return space_unmap(&image->injected, mapping.start, mapping.end) || changed;
}

static void map_code(struct replay *replay, int32_t pid, struct mapping mapping, unsigned traits) {
    struct process *process = process_of(replay, pid);
    // The vdso is the last thing that exec maps, so anything after it is the new program's doing.
    if (process->in_exec && process->has_vdso && mapping.module != GENERATED_CODE)
        finish_exec(process);
    process->has_vdso |= trace_module(replay->trace, mapping.module)->facts.kind == MODULE_VDSO;
    if (mapping.module == GENERATED_CODE
            ? map_generated(replay, process, mapping, traits & MAPPING_WRITABLE)
            : map_file(replay, process, mapping))
        process->image.version = ++replay->last_version;
}

static void map_data(struct replay *replay, int32_t pid, struct mapping data, unsigned traits) {
    struct process *process = process_of(replay, pid);
    struct image *image = &process->image;
    struct mapping file;
    if (traits & MAPPING_ANONYMOUS &&
        moved_text_find(&process->moved, &image->code, data, true, &file))
        return;
    // Generated code that is made writable for a moment is still on other threads' stacks.
    const struct mapping *first = space_find_from(&image->code, data.start);
    if (first && first->module != GENERATED_CODE && space_unmap(&image->code, data.start, data.end))
        image->version = ++replay->last_version;
}

static void map_kernel(struct replay *replay, struct mapping mapping) {
    struct space *code = &replay->kernel.code;
    if (mapping.module ? space_map(code, mapping) : space_unmap(code, mapping.start, mapping.end))
        replay->kernel.version = ++replay->last_version;
}

// The thread as it is now, with its `id` set.
static const struct replay_thread *sampled_thread(struct replay *replay, struct task_ids task) {
    struct replay_thread *thread = thread_of(replay, task);
    struct process *process = thread->process;
    if (process->inherited_jit)
        start_jit(replay, process);
    if (!thread->id || trace_thread(replay->trace, thread->id)->jit != process->image.generated)
        thread->id =
            trace_add_thread(replay->trace, (struct thread){.recording = replay->recording,
                                                            .pid = task.pid,
                                                            .tid = task.tid,
                                                            .comm = thread->comm,
                                                            .jit = process->image.generated});
    return thread;
}

thread_id replay_thread_id(struct replay *replay, struct task_ids task) {
    return sampled_thread(replay, task)->id;
}

bool replay_knows(const struct replay *replay, struct task_ids task) {
    uint64_t number = map_get(&replay->thread_by_tid, (uint32_t)task.tid);
    return number && replay->threads.items[number - 1].process->pid == task.pid;
}

void replay_add_module(struct replay *replay, module_id module) {
    array_push(&replay->modules, module);
}

static struct mapping mapping_of(const struct replay *replay, const struct record *record) {
    struct mapping mapping = record->mapping;
    if (mapping.module)
        mapping.module = replay->modules.items[mapping.module - 1];
    return mapping;
}

void replay_apply(struct replay *replay, const struct record *record) {
    int32_t pid = record->task.pid;
    switch (record->kind) {
    case RECORD_START:
        replay_forget(replay);
        replay->recording = record->recording;
        replay->kernel.version = ++replay->last_version;
        break;
    case RECORD_MAP_CODE:
        map_code(replay, pid, mapping_of(replay, record), record->mapping_traits);
        break;
    case RECORD_MAP_DATA:
        map_data(replay, pid, record->mapping, record->mapping_traits);
        break;
    case RECORD_MAP_KERNEL:
        map_kernel(replay, mapping_of(replay, record));
        break;
    case RECORD_JITDUMP:
        start_jit(replay, process_of(replay, pid))->jitdump = record->text;
        break;
    case RECORD_FORK:
        fork_task(replay, record->task, record->fork.parent, record->fork.inherits, record->time);
        break;
    case RECORD_EXEC:
        exec_process(replay, pid, record->time);
        break;
    case RECORD_RENAME:
        rename_thread(replay, record->task, record->text);
        break;
    case RECORD_EXIT:
        if (pid == record->task.tid)
            exit_process(replay, process_of(replay, pid), record->time);
        break;
    case RECORD_LOSS:
        replay->records_lost = true;
        break;
    default:
        break;
    }
}

// Until exec returns, a sample in the kernel still has the old program's user registers. False if
// the instruction pointer shows that the new program runs.
static bool freeze_mid_exec(const struct process *process, struct raw_sample *raw) {
    struct mapping old, new;
    bool in_old = image_find(&process->replaced, raw->stack.user.ip, &old);
    bool in_new = image_find(&process->image, raw->stack.user.ip, &new);
    if (!raw->stack.kernel.present || (in_new && !in_old))
        return false;
    if (in_old &&
        (!in_new || (old.module == new.module &&old.start - old.offset == new.start - new.offset)))
        raw->user = image_copy(&process->replaced);
    return true;
}

void replay_sample(struct replay *replay, const struct record *record, struct raw_sample *raw) {
    const struct replay_thread *thread = sampled_thread(replay, record->task);
    struct process *process = thread->process;
    // Field by field, since clearing the whole struct first costs as much as the rest.
    raw->sample = (struct sample){.time = record->time,
                                  .count = 1,
                                  .payload = record->sample.payload,
                                  .thread = thread->id,
                                  .cpu = record->sample.cpu,
                                  .has_time = record->sample.has_time};
    raw->stack = *record->sample.stack;
    raw->kernel = raw->user = (struct image){0};
    raw->frames_known = 0;
    raw->is_mid_exec = false;
    raw->records_lost = replay->records_lost;
    if (raw->stack.kernel.present)
        raw->kernel = image_copy(&replay->kernel);
    if (!raw->stack.user.present)
        return;
    raw->is_mid_exec = process->in_exec && freeze_mid_exec(process, raw);
    if (raw->is_mid_exec)
        return;
    if (process->in_exec)
        finish_exec(process);
    raw->user = image_copy(&process->image);
}

void replay_suspended(const struct trace *trace, const struct sample *sample,
                      const struct suspended_unwind *suspended, struct raw_sample *raw) {
    *raw = (struct raw_sample){.sample = *sample,
                               .stack = {.user = {.present = true, .ip = suspended->snapshot.pc},
                                         .snapshot = &suspended->snapshot},
                               .frames_known = suspended->depth};
    if (suspended_unwind_is_of_chain(suspended)) {
        raw->stack.snapshot = NULL;
        raw->stack.link = suspended->snapshot.registers[AARCH64_LINK_REGISTER];
    }
    for (size_t i = 0; i < suspended->mapping_count; i++) {
        struct mapping mapping = suspended->mappings[i];
        bool is_injected = module_is_injected(trace, trace_module(trace, mapping.module));
        space_map(is_injected ? &raw->user.injected : &raw->user.code, mapping);
    }
}
