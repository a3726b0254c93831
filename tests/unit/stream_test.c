// A random trace is written as a stream and read into another. Their numbers differ, so they are
// compared as text that spells out every field.
#include "formats/stream/reader.h"
#include "formats/stream/writer.h"
#include "tests/lib/unit.h"

#include <inttypes.h>

enum { SEEDS = 40, SAMPLES = 60, MOST_IN_LIST = 4 };

struct maker {
    struct trace *trace;
    uint64_t seed;
    module_id last_jit;
    struct arena arena;
};

static uint32_t below(struct maker *maker, uint64_t limit) {
    return (uint32_t)random_below(&maker->seed, limit);
}

// Mostly at the edges of a varint's lengths, and of 32 and 64 bits.
static uint64_t any_number(struct maker *maker) {
    if (!below(maker, 4))
        return random_below(&maker->seed, UINT64_MAX);
    static const unsigned widths[] = {0, 7, 14, 31, 32, 63};
    uint64_t edge = UINT64_C(1) << widths[below(maker, LENGTH(widths))];
    return edge + below(maker, 4) - 2;
}

static string_id any_name(struct maker *maker) {
    char bytes[200];
    size_t size = 1 + below(maker, below(maker, 8) ? 2 : sizeof bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(1 + below(maker, 255));
    return trace_add_bytes(maker->trace, bytes, size);
}

static string_id any_text(struct maker *maker) {
    return below(maker, 4) ? any_name(maker) : 0;
}

static string_id any_build_id(struct maker *maker) {
    AUTO_FREE char *hex = allocate_format("%040" PRIx64, any_number(maker));
    return below(maker, 2) ? trace_add_text(maker->trace, hex) : 0;
}

static enum reason any_reason(struct maker *maker) {
    return 1 + below(maker, REASON_COUNT - 1);
}

static recording_id any_recording(struct maker *maker) {
    return 1 + below(maker, maker->trace->recordings.count - 1);
}

#define SOME_TIMES(maker) for (size_t left = below(maker, MOST_IN_LIST); left; left--)

static void add_recording(struct maker *maker) {
    recording_id id = trace_add_recording(maker->trace);
    struct recording *recording = trace_recording(maker->trace, id);
    string_id *texts[] = {&recording->host, &recording->kernel_release, &recording->arch,
                          &recording->command_line, &recording->damage};
    uint64_t *numbers[] = {&recording->wall_clock_offset, &recording->saved, &recording->lost,
                           &recording->throttles, &recording->map_timeouts};
    for (size_t i = 0; i < LENGTH(texts); i++)
        *texts[i] = any_text(maker);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        *numbers[i] = any_number(maker);
    recording->monotonic_clock = below(maker, 2);
    recording->searched = below(maker, 2);
    SOME_TIMES(maker)
        trace_set_label(maker->trace, id, any_name(maker), any_text(maker));
}

static void fill_process(struct maker *maker, struct jit_process *process) {
    *process = (struct jit_process){.pid = (int32_t)any_number(maker),
                                    .comm = any_text(maker),
                                    .start_time = any_number(maker),
                                    .end_time = any_number(maker),
                                    .parent = below(maker, 2) ? maker->last_jit : 0,
                                    .jitdump = any_text(maker)};
    SOME_TIMES(maker)
        array_push(&process->regions, (struct address_range){any_number(maker), any_number(maker)});
    SOME_TIMES(maker)
        array_push(&process->loaded_later, any_text(maker));
}

static module_id any_module(struct maker *maker) {
    struct trace *trace = maker->trace;
    module_id next = (module_id)trace->modules.count;
    if (next > 1 && below(maker, 3))
        return 1 + below(maker, next - 1);
    enum module_kind kind = below(maker, MODULE_KIND_COUNT);
    module_id id = trace_add_module(
        trace, (struct module_facts){.kind = kind,
                                     .inode = any_number(maker),
                                     .inode_generation = any_number(maker),
                                     .fixed_bias = any_number(maker),
                                     .path = any_text(maker),
                                     .build_id = kind == MODULE_JIT ? 0 : any_build_id(maker),
                                     .host = any_text(maker),
                                     .kernel_release = any_text(maker),
                                     .anchor = any_text(maker),
                                     .recording = any_recording(maker),
                                     .serial = UINT32_MAX - next});
    struct module *module = trace_module(trace, id);
    module->mapping_time = any_number(maker);
    module->found_build_id = any_build_id(maker);
    module->trust = below(maker, TRUST_COUNT);
    for (size_t part = 0; part < PART_COUNT; part++)
        module->part_file[part] = any_text(maker);
    SOME_TIMES(maker)
        trace_add_attempt(trace, id,
                          (struct attempt){any_text(maker), any_reason(maker), any_text(maker)});
    if (module->process) {
        fill_process(maker, module->process);
        maker->last_jit = id;
    }
    return id;
}

static struct finding any_finding(struct maker *maker) {
    struct frame frames[MOST_IN_LIST];
    size_t count = 0;
    SOME_TIMES(maker)
        frames[count++] =
            (struct frame){any_name(maker), any_text(maker), any_text(maker),
                           (uint32_t)any_number(maker), below(maker, FRAME_KIND_COUNT)};
    return (struct finding){.frames = trace_add_frames(maker->trace, frames, count),
                            .no_name = count ? REASON_NONE : any_reason(maker),
                            .no_lines = below(maker, 2) ? any_reason(maker) : REASON_NONE,
                            .depth = below(maker, LOOKUP_LINES + 1)};
}

// One that was written already may get a better finding here.
static location_id any_location(struct maker *maker) {
    struct trace *trace = maker->trace;
    struct finding finding = any_finding(maker);
    location_id id = below(maker, 2) ? below(maker, trace->locations.count) : 0;
    if (!id) {
        struct location_facts facts = {.offset = any_number(maker),
                                       .module = below(maker, 5) ? any_module(maker) : 0,
                                       .version = (uint32_t)any_number(maker),
                                       .flags = below(maker, 2 * LOCATION_NO_OFFSET)};
        facts.no_module = facts.module ? REASON_NONE : any_reason(maker);
        id = facts.flags & LOCATION_FIXED
                 ? trace_add_fixed_location(trace, facts, finding.frames, finding.no_name)
                 : trace_add_location(trace, facts);
    }
    if (!(trace_location(trace, id)->facts.flags & LOCATION_FIXED))
        trace_improve_finding(trace, id, finding);
    return id;
}

static struct sample any_sample(struct maker *maker) {
    struct trace *trace = maker->trace;
    struct stack_builder builder = {0};
    SOME_TIMES(maker)
        stack_builder_push(&builder, any_location(maker), any_number(maker));
    struct event event = {below(maker, 2) ? any_name(maker) : trace_add_text(trace, "cycles"),
                          below(maker, 4), (uint32_t)any_number(maker), below(maker, 8) == 0};
    struct thread thread = {any_recording(maker),
                            (int32_t)any_number(maker),
                            (int32_t)any_number(maker),
                            any_text(maker),
                            below(maker, 2) ? maker->last_jit : 0,
                            any_text(maker)};
    struct sample sample = {.period = any_number(maker),
                            .count = any_number(maker),
                            .event = trace_add_event(trace, event),
                            .thread = trace_add_thread(trace, thread),
                            .stack = trace_add_stack(trace, &builder, any_reason(maker)),
                            .placement = below(maker, 4) ? trace_add_placement(trace, &builder) : 0,
                            .cpu = (int32_t)any_number(maker),
                            .has_time = below(maker, 4)};
    sample.time = sample.has_time ? any_number(maker) : 0;
    stack_builder_deinit(&builder);
    return sample;
}

static struct suspended_unwind any_snapshot(struct maker *maker) {
    static const uint8_t stack[1 << 16] = {1, 0, 255, 128};
    struct suspended_unwind suspended = {
        .depth = below(maker, 2) * MAX_STACK_DEPTH,
        .snapshot = {.architecture = below(maker, ARCH_COUNT),
                     .pc = any_number(maker),
                     .pc_flags = below(maker, 8) & (LOCATION_RETURN | LOCATION_GUESSED),
                     .known_registers = (uint32_t)any_number(maker),
                     .stack_address = any_number(maker),
                     .stack = stack,
                     .stack_size = below(maker, 2) ? sizeof stack : below(maker, 5),
                     .stack_is_cut = below(maker, 2)}};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        suspended.snapshot.registers[number] =
            suspended.snapshot.known_registers >> number & 1 ? any_number(maker) : 0;
    struct mapping mappings[MOST_IN_LIST];
    SOME_TIMES(maker)
        mappings[suspended.mapping_count++] = (struct mapping){
            UINT64_MAX - left, any_number(maker), any_number(maker), any_module(maker)};
    suspended.mappings =
        arena_copy(&maker->arena, mappings, suspended.mapping_count * sizeof *mappings);
    return suspended;
}

struct description {
    const struct trace *trace;
    struct buffer text;
};

static void say_numbers(struct description *out, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_format(&out->text, "%" PRIx64 "%c", numbers[i], i + 1 < count ? ' ' : '\n');
}

static void say_texts(struct description *out, const string_id *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_format(&out->text, "<%s>", trace_text(out->trace, texts[i]));
}

#define LIST(type, ...) (type[]){__VA_ARGS__}, LENGTH(((type[]){__VA_ARGS__}))
#define NUMBERS(out, ...) say_numbers(out, LIST(uint64_t, __VA_ARGS__))
#define TEXTS(out, ...) say_texts(out, LIST(string_id, __VA_ARGS__))

static void say_module(struct description *out, module_id id) {
    const struct module *module = trace_module(out->trace, id);
    struct module_facts facts = module->facts;
    TEXTS(out, facts.path, facts.build_id, facts.host, facts.kernel_release, facts.anchor,
          module->found_build_id);
    say_texts(out, module->part_file, PART_COUNT);
    NUMBERS(out, facts.kind, facts.inode, facts.inode_generation, facts.recording, facts.serial,
            module->mapping_time, facts.fixed_bias, module->trust);
    ARRAY_EACH(attempt, &module->attempts) {
        TEXTS(out, attempt->place, attempt->detail);
        NUMBERS(out, attempt->outcome);
    }
    const struct jit_process *process = module->process;
    if (!process)
        return;
    TEXTS(out, process->comm, process->jitdump);
    for (size_t i = 0; i < trace_loaded_count(out->trace, process); i++)
        TEXTS(out, trace_loaded(out->trace, process, i));
    NUMBERS(out, (uint32_t)process->pid, process->start_time, process->end_time);
    ARRAY_EACH(region, &process->regions)
        NUMBERS(out, region->start, region->end);
    say_module(out, process->parent);
}

static void say_location(struct description *out, location_id id) {
    struct location_facts facts = trace_location(out->trace, id)->facts;
    struct finding finding = trace_location(out->trace, id)->finding;
    say_module(out, facts.module);
    NUMBERS(out, facts.offset, facts.version, facts.flags, facts.no_module, finding.no_name,
            finding.no_lines, finding.depth);
    struct frames frames = trace_frames(out->trace, finding.frames);
    for (const struct frame *frame = frames.items; frames.count--; frame++) {
        TEXTS(out, frame->function, frame->symbol, frame->file);
        NUMBERS(out, frame->line, frame->kind);
    }
}

static void say_sample(struct description *out, const struct sample *sample) {
    const struct event *event = trace_event(out->trace, sample->event);
    const struct thread *thread = trace_thread(out->trace, sample->thread);
    TEXTS(out, event->name, thread->comm, thread->name);
    NUMBERS(out, event->unit, event->flags, event->snapshot_size, thread->recording,
            (uint32_t)thread->pid, (uint32_t)thread->tid, sample->time, sample->has_time,
            sample->period, sample->count, (uint32_t)sample->cpu,
            trace_stack(out->trace, sample->stack).end);
    say_module(out, thread->jit);
    struct stack_builder builder = {0};
    stack_builder_load(&builder, out->trace, sample->stack, sample->placement);
    say_numbers(out, builder.biases.items, builder.biases.count);
    ARRAY_EACH(location, &builder.locations)
        say_location(out, *location);
    stack_builder_deinit(&builder);
}

static void say_snapshot(struct description *out, const struct suspended_unwind *suspended) {
    const struct snapshot *snapshot = &suspended->snapshot;
    NUMBERS(out, suspended->depth, snapshot->architecture, snapshot->pc, snapshot->pc_flags,
            snapshot->known_registers, snapshot->stack_address, snapshot->stack_is_cut);
    say_numbers(out, snapshot->registers, REGISTER_COUNT);
    buffer_add(&out->text, snapshot->stack, snapshot->stack_size);
    for (size_t i = 0; i < suspended->mapping_count; i++) {
        NUMBERS(out, suspended->mappings[i].start, suspended->mappings[i].end,
                suspended->mappings[i].offset);
        NUMBERS(out, trace_module(out->trace, suspended->mappings[i].module)->facts.serial);
    }
}

// Snapshots are told as they pass, and the rest at the end, when the later facts are in.
static void say_the_rest(struct description *out, const struct sample *samples) {
    for (size_t i = 0; i < SAMPLES; i++)
        say_sample(out, &samples[i]);
    ARRAY_EACH(each, &out->trace->recordings) {
        const struct recording *recording = *each;
        TEXTS(out, recording->host, recording->kernel_release, recording->arch,
              recording->command_line, recording->damage);
        NUMBERS(out, recording->monotonic_clock, recording->searched, recording->wall_clock_offset,
                recording->saved, recording->lost, recording->throttles, recording->map_timeouts);
        ARRAY_EACH(label, &recording->labels)
            TEXTS(out, label->key, label->value);
    }
}

static struct buffer write_random_trace(uint64_t seed, FILE *file) {
    struct maker maker = {.trace = trace_create(), .seed = seed};
    struct description out = {.trace = maker.trace};
    struct pool *pool = pool_create(1 + seed % 2);
    struct stream_writer *writer =
        stream_writer_create(maker.trace, file, pool, (struct stream_claims){0});
    struct sample samples[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        if (!i || !below(&maker, 10))
            add_recording(&maker);
        samples[i] = any_sample(&maker);
        struct suspended_unwind suspended = any_snapshot(&maker);
        bool keeps = !below(&maker, 4);
        if (keeps)
            say_snapshot(&out, &suspended);
        NUMBERS(&out, i);
        stream_writer_add(writer, &samples[i], keeps ? &suspended : NULL);
    }
    stream_writer_finish(writer);
    say_the_rest(&out, samples);
    pool_destroy(pool);
    arena_deinit(&maker.arena);
    trace_destroy(maker.trace);
    return out.text;
}

static struct buffer read_trace(const char *bytes, size_t size) {
    struct input input;
    input_init_memory(&input, "stream", bytes, size);
    struct reader_context context = {.trace = trace_create(), .input = &input};
    struct description out = {.trace = context.trace};
    void *reader = stream_format.open(&context, &(struct error){0});
    struct sample samples[SAMPLES];
    struct record record;
    for (size_t i = 0; i < SAMPLES; i++) {
        assert_true(stream_format.next(reader, &record));
        samples[i] = record.whole.sample;
        if (record.whole.suspended)
            say_snapshot(&out, record.whole.suspended);
        NUMBERS(&out, i);
    }
    assert_false(stream_format.next(reader, &record));
    say_the_rest(&out, samples);
    stream_format.close(reader);
    trace_destroy(context.trace);
    return out.text;
}

TEST(random_traces_survive_the_stream_unchanged) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO_FREE char *bytes = NULL;
        size_t size;
        FILE *file = open_memstream(&bytes, &size);
        AUTO_ARRAY struct buffer written = write_random_trace(seed, file);
        assert_int_equal(fclose(file), 0);
        AUTO_ARRAY struct buffer read = read_trace(bytes, size);
        assert_int_equal(read.count, written.count);
        assert_true(memcmp(read.items, written.items, written.count) == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_traces_survive_the_stream_unchanged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
