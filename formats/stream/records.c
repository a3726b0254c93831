#include "formats/stream/records.h"

#include <inttypes.h>

enum { KNOWN_LOCATION_FLAGS = 2 * LOCATION_CHAINED - 1, LONGEST_BUILD_ID = 128 };

void stream_records_init(struct stream_records *records, const struct reader_context *context) {
    *records = (struct stream_records){.context = context, .trace = context->trace};
}

void stream_records_deinit(struct stream_records *records) {
    for (size_t tag = 0; tag < TAG_LIMIT; tag++)
        array_deinit(&records->ids[tag]);
    map_deinit(&records->reasons);
    unknown_parts_deinit(&records->unknown);
    stack_builder_deinit(&records->builder);
    array_deinit(&records->frames);
    array_deinit(&records->payload_room);
    array_deinit(&records->suspended_mappings);
    array_deinit(&records->suspended_stack);
}

static void forget_doubt(struct stream_records *records) {
    records->doubted_build_id = 0;
    records->doubt = (struct build_id_doubt){0};
}

void stream_records_restart(struct stream_records *records) {
    forget_doubt(records);
    for (size_t tag = 0; tag < TAG_LIMIT; tag++)
        records->ids[tag].count = 0;
    records->time = 0;
    records->payload = NULL;
}

static inline bool bad(const struct stream_records *records) {
    return records->fields.overrun;
}

static inline void require(struct stream_records *records, bool condition) {
    if (!condition)
        cursor_fail(&records->fields);
}

static inline uint64_t get(struct stream_records *records) {
    return cursor_varint(&records->fields);
}

// For a field that a record may end without.
static uint64_t get_if_there(struct stream_records *records) {
    return records->fields.left ? get(records) : 0;
}

static inline uint32_t get_up_to(struct stream_records *records, uint64_t most) {
    uint64_t value = get(records);
    require(records, value <= most);
    return bad(records) ? 0 : (uint32_t)value;
}

static inline int32_t get_signed(struct stream_records *records) {
    return (int32_t)unzigzag(get_up_to(records, UINT32_MAX));
}

// Every item takes a byte at least, so a count cannot make us loop or allocate beyond the record.
static size_t get_count(struct stream_records *records) {
    return get_up_to(records, records->fields.left);
}

static void note_unknown(struct stream_records *records, const char *what) {
    unknown_parts_add(&records->unknown, "%s in records with tag %" PRIu64, what, records->tag);
}

// A later version may have more flags, and more values in an enumeration.
static inline uint32_t get_flags(struct stream_records *records, uint32_t known) {
    uint64_t flags = get(records);
    if (flags & ~(uint64_t)known)
        note_unknown(records, "flags");
    return (uint32_t)flags & known;
}

static uint32_t get_known(struct stream_records *records, uint32_t count, uint32_t otherwise) {
    uint64_t value = get(records);
    if (value >= count)
        note_unknown(records, "values");
    return value < count ? (uint32_t)value : otherwise;
}

static inline uint32_t get_optional(struct stream_records *records, enum stream_tag tag) {
    uint32_t number = get_up_to(records, records->ids[tag].count);
    return number ? records->ids[tag].items[number - 1] : 0;
}

static inline uint32_t get_required(struct stream_records *records, enum stream_tag tag) {
    uint32_t id = get_optional(records, tag);
    require(records, id);
    return id;
}

static string_id get_string(struct stream_records *records) {
    return get_optional(records, TAG_STRING);
}

// Paths and URLs are made from these.
static string_id get_build_id(struct stream_records *records) {
    string_id id = get_string(records);
    const char *hex = trace_text(records->trace, id);
    size_t length = strspn(hex, "0123456789abcdef");
    require(records, !hex[length] && length % 2 == 0 && length <= LONGEST_BUILD_ID);
    return id;
}

static enum reason get_reason(struct stream_records *records) {
    string_id slug = get_string(records);
    uint64_t *reason = map_at(&records->reasons, slug);
    if (slug && !*reason) {
        const char *text = trace_text(records->trace, slug);
        *reason = reason_from_slug(text);
        if (strcmp(reason_slug((enum reason) * reason), text) != 0)
            unknown_parts_add(&records->unknown, "the reason %s", text);
    }
    return (enum reason) * reason;
}

static uint32_t read_string(struct stream_records *records) {
    require(records, records->fields.left <= MAX_NAME_SIZE);
    struct cursor text = cursor_split(&records->fields, records->fields.left, 1);
    return trace_add_bytes(records->trace, text.at, text.left);
}

static uint32_t read_recording(struct stream_records *records) {
    recording_id id = reader_add_recording(records->context);
    struct recording *recording = trace_recording(records->trace, id);
    recording->host = get_string(records);
    recording->kernel_release = get_string(records);
    recording->arch = get_string(records);
    recording->command_line = get_string(records);
    uint32_t flags =
        get_flags(records, RECORDING_MONOTONIC | RECORDING_SEARCHED | RECORDING_HAS_SPANS);
    recording->has_spans = flags & RECORDING_HAS_SPANS;
    recording->monotonic_clock = flags & RECORDING_MONOTONIC;
    recording->searched = flags & RECORDING_SEARCHED;
    recording->wall_clock_offset = get(records);
    for (size_t count = get_up_to(records, MAX_LABELS); count && !bad(records); count--) {
        string_id key = get_string(records);
        trace_set_label(records->trace, id, key, get_string(records));
    }
    recording->saved = get_if_there(records);
    recording->spans_from = get_if_there(records);
    return id;
}

static uint32_t read_event(struct stream_records *records) {
    struct event event = {.name = get_required(records, TAG_STRING)};
    event.flags = get_flags(records, UINT32_MAX); // passed on, known or not
    event.snapshot_size = get_up_to(records, UINT32_MAX);
    return bad(records) ? 0 : trace_add_event(records->trace, event);
}

static uint32_t read_unit(struct stream_records *records) {
    struct event event = {.name = get_required(records, TAG_STRING)};
    event.unit = get_known(records, UNIT_LIMIT, UNIT_COUNT);
    return bad(records) ? 0 : trace_add_event(records->trace, event);
}

static uint32_t read_doubt(struct stream_records *records) {
    records->doubted_build_id = get_build_id(records);
    records->doubt = (struct build_id_doubt){records->doubted_build_id, get(records)};
    return 0;
}

static struct first_mapping get_first_mapping(struct stream_records *records) {
    struct first_mapping first = {0};
    if (!records->fields.left)
        return first;
    first.pid = get_signed(records);
    first.range.start = get(records);
    first.range.end = first.range.start + get(records);
    first.offset = get(records);
    return first;
}

static uint32_t read_module(struct stream_records *records) {
    struct module_facts facts = {.kind = get_known(records, MODULE_KIND_COUNT, MODULE_IMPORTED)};
    facts.path = get_string(records);
    facts.build_id = get_build_id(records);
    facts.inode = get(records);
    facts.inode_generation = get(records);
    facts.host = get_string(records);
    facts.kernel_release = get_string(records);
    facts.anchor = get_string(records);
    facts.recording = get_optional(records, TAG_RECORDING);
    facts.serial = get_up_to(records, UINT32_MAX);
    require(records, facts.kind != MODULE_JIT || (facts.recording && !facts.build_id));
    uint64_t mapping_time = get(records);
    facts.fixed_bias = get_if_there(records);
    struct first_mapping first = get_first_mapping(records);
    struct build_id_doubt doubt = records->doubt;
    require(records, facts.kind == MODULE_FILE || !(doubt.is_upheld || doubt.unchecked_ctime));
    facts.build_id = records->doubted_build_id ?: facts.build_id;
    forget_doubt(records);
    if (bad(records))
        return 0;
    module_id id = trace_add_doubted_module(records->trace, facts, doubt);
    struct module *module = trace_module(records->trace, id);
    if (module->facts.recording == facts.recording) {
        module->mapping_time = mapping_time;
        module->first_mapping = first;
    }
    return id;
}

static frames_id get_frames(struct stream_records *records) {
    records->frames.count = 0;
    for (size_t count = get_up_to(records, MAX_INLINE_DEPTH); count && !bad(records); count--) {
        struct frame frame = {.function = get_required(records, TAG_STRING)};
        frame.symbol = get_string(records);
        frame.file = get_string(records);
        frame.line = get_up_to(records, UINT32_MAX);
        frame.kind = get_known(records, FRAME_KIND_COUNT, FRAME_JIT);
        array_push(&records->frames, frame);
    }
    return trace_add_frames(records->trace, records->frames.items, records->frames.count);
}

static struct finding get_finding(struct stream_records *records) {
    struct finding finding = {.depth = get_known(records, LOOKUP_LINES + 1, LOOKUP_LINES)};
    finding.no_name = get_reason(records);
    finding.no_lines = get_reason(records);
    finding.frames = get_frames(records);
    if (records->fields.left) {
        finding.skips_caller = get_flags(records, 1);
        finding.ambiguity = get_reason(records);
        finding.other_names = finding.ambiguity ? get_frames(records) : 0;
    }
    if (records->fields.left)
        finding.function_start = get_up_to(records, UINT32_MAX);
    require(records, !finding.frames != !finding.no_name && (finding.frames || !finding.ambiguity));
    return finding;
}

static uint32_t read_location(struct stream_records *records) {
    struct location_facts facts = {.module = get_optional(records, TAG_MODULE)};
    facts.offset = get(records);
    facts.version = get_up_to(records, UINT32_MAX);
    facts.flags = get_flags(records, KNOWN_LOCATION_FLAGS);
    facts.no_module = get_reason(records);
    struct finding finding = get_finding(records);
    require(records, facts.module || facts.no_module || (facts.flags & LOCATION_FIXED));
    if (bad(records))
        return 0;
    location_id id =
        facts.flags & LOCATION_FIXED
            ? trace_add_fixed_location(records->trace, facts, finding.frames, finding.no_name)
            : trace_add_location(records->trace, facts);
    trace_improve_finding(records->trace, id, finding);
    if (facts.flags & LOCATION_FIXED)
        trace_keep_doubts(records->trace, id, finding);
    return id;
}

static uint32_t read_later_finding(struct stream_records *records) {
    location_id id = get_required(records, TAG_LOCATION);
    struct finding finding = get_finding(records);
    if (!bad(records))
        trace_improve_finding(records->trace, id, finding);
    return 0;
}

static uint32_t read_stack(struct stream_records *records) {
    enum reason end = get_reason(records);
    require(records, end);
    size_t depth = get_up_to(records, MAX_STACK_DEPTH);
    array_reserve(&records->builder.locations, depth + 1);
    records->builder.locations.count = depth;
    for (size_t i = 0; i < depth; i++)
        records->builder.locations.items[i] = get_required(records, TAG_LOCATION);
    return bad(records) ? 0 : trace_add_stack(records->trace, &records->builder, end);
}

static uint32_t read_placement(struct stream_records *records) {
    records->builder.biases.count = 0;
    for (size_t count = get_up_to(records, MAX_STACK_DEPTH); count && !bad(records); count--)
        array_push(&records->builder.biases, get(records));
    return interner_add(&records->trace->placements, records->builder.biases.items,
                        records->builder.biases.count * sizeof(uint64_t));
}

static module_id get_jit_module(struct stream_records *records) {
    module_id id = get_optional(records, TAG_MODULE);
    require(records, !id || trace_module(records->trace, id)->process);
    return bad(records) ? 0 : id;
}

static uint32_t read_thread(struct stream_records *records) {
    struct thread thread = {.recording = get_required(records, TAG_RECORDING)};
    thread.pid = get_signed(records);
    thread.tid = get_signed(records);
    thread.comm = get_string(records);
    thread.jit = get_jit_module(records);
    thread.name = records->fields.left ? get_string(records) : 0;
    return bad(records) ? 0 : trace_add_thread(records->trace, thread);
}

static uint32_t read_layout(struct stream_records *records) {
    struct layout layout = {.event = get_required(records, TAG_STRING)};
    layout.format = get_string(records);
    layout.long_size = get_up_to(records, sizeof(uint64_t));
    layout.prefix_size = get_up_to(records, MAX_PAYLOAD_SIZE);
    layout.field_count = get_up_to(records, MAX_FIELDS);
    struct field fields[MAX_FIELDS];
    for (struct field *field = fields; field < fields + layout.field_count; field++) {
        field->name = get_required(records, TAG_STRING);
        field->kind = get_known(records, FIELD_KIND_COUNT, FIELD_UNSIGNED);
        field->flags = get_flags(records, 2 * FIELD_IN_PREFIX - 1);
        field->offset = get_up_to(records, MAX_PAYLOAD_SIZE);
        field->size = get_up_to(records, MAX_PAYLOAD_SIZE);
        field->number_size = get_up_to(records, sizeof(uint64_t));
        require(records, __builtin_popcount(field->number_size) == 1);
    }
    return bad(records) ? 0 : trace_add_layout(records->trace, &layout, fields);
}

static uint32_t read_payload(struct stream_records *records) {
    layout_id layout = get_required(records, TAG_LAYOUT);
    struct cursor bytes = cursor_split(&records->fields, get_up_to(records, MAX_PAYLOAD_SIZE), 1);
    if (records->context->wants_fields)
        records->payload =
            payload_build(&records->payload_room, layout, bytes, cursor_over(NULL, 0));
    return 0;
}

// Returns the sum of the time steps, with this one.
static uint64_t get_sample(struct stream_records *records, event_id event) {
    struct sample *sample = &records->sample;
    *sample = (struct sample){.event = event, .thread = get_required(records, TAG_THREAD)};
    sample->stack = get_required(records, TAG_STACK);
    sample->placement = get_optional(records, TAG_PLACEMENT);
    sample->has_time = get_flags(records, 1);
    uint64_t time = records->time + (uint64_t)unzigzag(get(records));
    sample->time = sample->has_time ? time : 0;
    sample->cpu = get_signed(records);
    sample->period = get(records);
    sample->count = get(records);
    if (records->fields.left)
        sample->span = (uint8_t)get_known(records, SPAN_KIND_COUNT, SPAN_LOST);
    return time;
}

static uint32_t read_sample(struct stream_records *records) {
    records->time = get_sample(records, get_required(records, TAG_EVENT));
    records->sample.payload = records->payload;
    records->payload = NULL;
    return 0;
}

static uint32_t read_span(struct stream_records *records) {
    get_sample(records, 0);
    require(records, records->sample.span);
    return 0;
}

static void get_mappings(struct stream_records *records) {
    records->suspended_mappings.count = 0;
    for (size_t count = get_count(records); count && !bad(records); count--) {
        struct mapping mapping = {.module = get_required(records, TAG_MODULE)};
        mapping.start = get(records);
        mapping.end = mapping.start + get(records);
        mapping.offset = get(records);
        array_push(&records->suspended_mappings, mapping);
    }
    records->suspended.mappings = records->suspended_mappings.items;
    records->suspended.mapping_count = mappings_sort_distinct(records->suspended_mappings.items,
                                                              records->suspended_mappings.count);
}

static uint32_t read_snapshot(struct stream_records *records) {
    records->suspended = (struct suspended_unwind){.depth = get_up_to(records, MAX_STACK_DEPTH)};
    struct snapshot *snapshot = &records->suspended.snapshot;
    snapshot->architecture = get_known(records, ARCH_COUNT, ARCH_OTHER);
    snapshot->pc = get(records);
    snapshot->pc_flags = get_flags(records, LOCATION_RETURN | LOCATION_GUESSED | LOCATION_CHAINED);
    snapshot->known_registers = get_up_to(records, UINT32_MAX);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (snapshot->known_registers >> number & 1)
            snapshot->registers[number] = get(records);
    get_mappings(records);
    snapshot->stack_address = get(records);
    uint32_t flags = get_flags(records, SNAPSHOT_CUT | SNAPSHOT_PRECISE);
    snapshot->stack_is_cut = flags & SNAPSHOT_CUT;
    snapshot->is_precise = flags & SNAPSHOT_PRECISE;
    // Its sample may be in the next block.
    struct cursor stack = cursor_split(&records->fields, get(records), 1);
    records->suspended_stack.count = 0;
    buffer_add(&records->suspended_stack, stack.at, stack.left);
    snapshot->stack = (const uint8_t *)records->suspended_stack.items;
    snapshot->stack_size = stack.left;
    return 0;
}

static uint32_t read_process(struct stream_records *records) {
    module_id id = get_jit_module(records);
    require(records, id);
    if (bad(records))
        return 0;
    struct jit_process *process = trace_module(records->trace, id)->process;
    process->pid = get_signed(records);
    process->comm = get_string(records);
    process->start_time = get(records);
    process->end_time = get(records);
    module_id parent = get_jit_module(records);
    require(records, parent < id);
    process->parent = bad(records) ? 0 : parent;
    process->jitdump = get_string(records);
    process->regions.count = process->loaded_later.count = 0;
    for (size_t count = get_count(records); count && !bad(records); count--) {
        uint64_t start = get(records);
        array_push(&process->regions, (struct address_range){start, start + get(records)});
    }
    AUTO_ARRAY ARRAY(string_id) paths = {0};
    for (size_t count = get_count(records); count && !bad(records); count--)
        array_push(&paths, get_string(records));
    process->first_loaded =
        interner_add(&records->trace->path_lists, paths.items, paths.count * sizeof *paths.items);
    return 0;
}

// Several streams may tell of one module. What any of them found stands.
static uint32_t read_search(struct stream_records *records) {
    module_id id = get_required(records, TAG_MODULE);
    string_id build_id = get_build_id(records);
    enum trust trust = get_known(records, TRUST_COUNT, TRUST_NONE);
    if (bad(records))
        return 0;
    struct module *module = trace_module(records->trace, id);
    module->found_build_id = module->found_build_id ? module->found_build_id : build_id;
    module->trust = module->trust ? module->trust : trust;
    for (size_t part = 0, count = get_count(records); part < count; part++) {
        string_id file = get_string(records);
        if (part >= PART_COUNT)
            note_unknown(records, "fields");
        else if (!module->part_file[part])
            module->part_file[part] = file;
    }
    for (size_t count = get_count(records); count && !bad(records); count--) {
        struct attempt attempt = {.place = get_string(records)};
        attempt.outcome = get_reason(records);
        attempt.detail = get_string(records);
        trace_add_attempt(records->trace, id, attempt);
    }
    uint64_t member_offset = get_if_there(records);
    if (member_offset) {
        module->member_offset = member_offset;
        module->found_build_id = get_build_id(records);
    }
    if (records->fields.left) {
        module->release = get_string(records);
        module->package = get_string(records);
    }
    return 0;
}

static uint32_t read_totals(struct stream_records *records) {
    recording_id id = get_required(records, TAG_RECORDING);
    if (bad(records))
        return 0;
    struct recording *recording = trace_recording(records->trace, id);
    recording->lost = get(records);
    recording->throttles = get(records);
    recording->map_timeouts = get(records);
    recording->damage = get_string(records);
    recording->lived = get_if_there(records);
    recording->ran = get_if_there(records);
    return 0;
}

static uint32_t read_end(struct stream_records *records) {
    records->inputs_were_whole = records->fields.left && get_flags(records, 1);
    return 0;
}

bool stream_records_read(struct stream_records *records, uint64_t tag, struct cursor fields) {
    // Each returns the id of what it defines.
    static uint32_t (*const readers[TAG_LIMIT])(struct stream_records *) = {
        [TAG_STRING] = read_string,
        [TAG_RECORDING] = read_recording,
        [TAG_EVENT] = read_event,
        [TAG_MODULE] = read_module,
        [TAG_LOCATION] = read_location,
        [TAG_STACK] = read_stack,
        [TAG_PLACEMENT] = read_placement,
        [TAG_THREAD] = read_thread,
        [TAG_SAMPLE] = read_sample,
        [TAG_SNAPSHOT] = read_snapshot,
        [TAG_FINDING] = read_later_finding,
        [TAG_PROCESS] = read_process,
        [TAG_SEARCH] = read_search,
        [TAG_TOTALS] = read_totals,
        [TAG_END] = read_end,
        [TAG_DOUBT] = read_doubt,
        [TAG_UNIT] = read_unit,
        [TAG_LAYOUT] = read_layout,
        [TAG_PAYLOAD] = read_payload,
        [TAG_SPAN] = read_span,
        [TAG_SPAN_SNAPSHOT] = read_snapshot,
    };
    if (tag >= TAG_LIMIT || !readers[tag]) {
        unknown_parts_add(&records->unknown, "records with tag %" PRIu64, tag);
        return true;
    }
    records->tag = tag;
    records->fields = fields;
    uint32_t id = readers[tag](records);
    if (records->fields.left && !bad(records))
        note_unknown(records, "fields");
    if (tag_defines(tag))
        array_push(&records->ids[tag], id);
    return !bad(records);
}
