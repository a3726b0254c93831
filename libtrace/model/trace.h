// A trace: everything that samples refer to. The samples themselves pass by one at a time.
// One thread at a time may use it. In each array, item 0 is blank and stands for "none".
#pragma once

#include "libtrace/base/interner.h"
#include "libtrace/base/map.h"
#include "libtrace/model/limits.h"
#include "libtrace/model/location_table.h"
#include "libtrace/model/module.h"
#include "libtrace/model/sample.h"
#include "libtrace/model/stack.h"

struct trace {
    ARRAY(struct recording *) recordings;
    ARRAY(struct event) events;
    ARRAY(struct module *) modules;
    ARRAY(struct location) locations;
    struct interner strings, threads, frames, stacks, placements, path_lists, layouts;
    // The stacks that the samples of each recording had, in the order of the samples.
    ARRAY(struct stack_use {
        recording_id recording;
        stack_id stack;
    }) stack_uses;
    // Whether this run has passed over anything in its inputs, as damaged or as not known. Damage
    // that a stream only tells of does not count.
    bool lacks_input;

    // For the model's own use.
    struct map event_by_name;
    ARRAY(stack_id) corrected_stacks; // by stack: see trace_correct_stack
    ARRAY(recording_id) last_user_by_stack;
    struct interner module_keys, attempt_keys, fixed_keys;
    ARRAY(module_id) module_by_key;
    ARRAY(location_id) fixed_by_key;
    struct location_table location_table;
    ARRAY(uint64_t) run_biases;
};

struct trace *trace_create(void);
void trace_destroy(struct trace *trace);

// NULL counts as "". Text is cut at a NUL, and at MAX_NAME_SIZE.
string_id trace_add_text(struct trace *trace, const char *text);
string_id trace_add_bytes(struct trace *trace, const void *bytes, size_t size);

// Texts, threads, frames, stacks, recordings and modules stay where they are for the trace's life.
// A pointer to a location or an event holds only until the next one is added.

static inline const char *trace_text(const struct trace *trace, string_id id) {
    return interner_bytes(&trace->strings, id);
}

static inline struct recording *trace_recording(const struct trace *trace, recording_id id) {
    return trace->recordings.items[id];
}

static inline const struct event *trace_event(const struct trace *trace, event_id id) {
    return &trace->events.items[id];
}

static inline const char *trace_event_name(const struct trace *trace, event_id id) {
    return trace_text(trace, trace_event(trace, id)->name);
}

// `id` is not 0: every sample has a thread.
static inline const struct thread *trace_thread(const struct trace *trace, thread_id id) {
    return interner_bytes(&trace->threads, id);
}

static inline struct module *trace_module(const struct trace *trace, module_id id) {
    return trace->modules.items[id];
}

static inline const struct location *trace_location(const struct trace *trace, location_id id) {
    return &trace->locations.items[id];
}

static inline struct frames trace_frames(const struct trace *trace, frames_id id) {
    return (struct frames){interner_bytes(&trace->frames, id),
                           interner_size(&trace->frames, id) / sizeof(struct frame)};
}

static inline struct frames trace_location_frames(const struct trace *trace, location_id id) {
    return trace_frames(trace, trace_location(trace, id)->finding.frames);
}

// The function that the location's other frames were inlined into; 0 if it has no name.
static inline string_id trace_outer_function(const struct trace *trace, location_id id) {
    struct frames frames = trace_location_frames(trace, id);
    return frames.count ? frames.items[frames.count - 1].function : 0;
}

// The stack that trace_correct_stack put in the place of this one, or else this one.
static inline stack_id trace_corrected_stack(const struct trace *trace, stack_id id) {
    return id < trace->corrected_stacks.count ? trace->corrected_stacks.items[id] ?: id : id;
}

// `id` is not 0: every sample has a stack, if only an empty one.
static inline struct stack trace_stack(const struct trace *trace, stack_id id) {
    id = trace_corrected_stack(trace, id);
    const location_id *words = interner_bytes(&trace->stacks, id);
    size_t depth = interner_size(&trace->stacks, id) / sizeof *words - 1;
    return (struct stack){words, depth, (enum reason)words[depth]};
}

// The files that a process had mapped as code, in two parts: see struct jit_process. Those that it
// got through a fork are listed with its `parent`, if it has one.
static inline size_t trace_first_loaded_count(const struct trace *trace,
                                              const struct jit_process *process) {
    return interner_size(&trace->path_lists, process->first_loaded) / sizeof(string_id);
}

static inline size_t trace_loaded_count(const struct trace *trace,
                                        const struct jit_process *process) {
    return trace_first_loaded_count(trace, process) + process->loaded_later.count;
}

static inline string_id trace_loaded(const struct trace *trace, const struct jit_process *process,
                                     size_t index) {
    size_t first = trace_first_loaded_count(trace, process);
    return index < first ? ((const string_id *)interner_bytes(&trace->path_lists,
                                                              process->first_loaded))[index]
                         : process->loaded_later.items[index - first];
}

// Keeps `stack_uses` up to date.
static inline void trace_note_sample(struct trace *trace, const struct sample *sample) {
    recording_id recording = trace_thread(trace, sample->thread)->recording;
    recording_id *last = array_at(&trace->last_user_by_stack, sample->stack);
    if (*last != recording)
        array_push(&trace->stack_uses, (struct stack_use){recording, sample->stack});
    *last = recording;
}
