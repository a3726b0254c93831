// The file is 64-bit words: a header, then for each stack a count, a depth and the addresses, then
// a stack of one 0. A copy of /proc/self/maps follows.
#include "formats/pprof/mapped.h"
#include "formats/pprof/reader.h"
#include "formats/pprof/whole.h"
#include "formats/text/span.h"

enum { HEADER_SIZE = 40, MICROSECOND = 1000, LONGEST_PERIOD = 10000000 };

struct gperftools_reader {
    const struct reader_context *context;
    struct buffer bytes;
    struct cursor rest;
    ARRAY(struct profile_mapping) mappings; // in order of address
    struct stack_builder builder;
    recording_id recording;
    struct sample sample;
    uint64_t period, total;
};

// The nanoseconds between samples; 0 if it is no such header.
static uint64_t read_header(struct cursor *bytes) {
    uint64_t words[HEADER_SIZE / sizeof(uint64_t)];
    for (size_t i = 0; i < LENGTH(words); i++)
        words[i] = cursor_u64(bytes);
    bool fits = !bytes->overrun && !words[0] && words[1] == 3 && !words[2] &&
                words[3] <= LONGEST_PERIOD && !words[4];
    return fits ? words[3] * MICROSECOND : 0;
}

static bool recognizes(struct input *input) {
    struct cursor start = input_peek(input, 1);
    if (cursor_u8(&start))
        return false;
    start = input_peek(input, HEADER_SIZE);
    return read_header(&start);
}

// Returns the count, which is 0 at the end.
static uint64_t take_stack(struct cursor *rest, struct cursor *addresses) {
    uint64_t count = cursor_u64(rest), depth = cursor_u64(rest);
    *addresses = cursor_split(rest, depth, sizeof(uint64_t));
    if (depth > MAX_STACK_DEPTH)
        cursor_fail(rest);
    return rest->overrun ? 0 : count;
}

// "55d0c0de1000-55d0c0de2000 r-xp 00001000 00:00 1234 /srv/app"
static void read_mapping(struct gperftools_reader *reader, struct span line) {
    struct profile_mapping mapping = {0};
    struct span range = span_cut_first_word(&line), access = span_cut_first_word(&line),
                offset = span_cut_first_word(&line);
    span_cut_first_word(&line);
    if (!span_cut_number(&range, "-", 16, &mapping.end) || !span_to_hex(range, &mapping.start) ||
        !span_find(access, "x") || !span_to_hex(offset, &mapping.offset) ||
        !span_to_decimal(span_cut_first_word(&line), &mapping.inode))
        return;
    line = span_trim(line);
    mapping.path = trace_add_bytes(reader->context->trace, line.at, line.size);
    array_push(&reader->mappings, mapping);
}

static int by_start(const void *left, const void *right) {
    return COMPARE(((const struct profile_mapping *)left)->start,
                   ((const struct profile_mapping *)right)->start);
}

static void read_mappings(struct gperftools_reader *reader) {
    struct cursor rest = reader->rest, addresses;
    while (take_stack(&rest, &addresses))
        continue;
    struct span text = {rest.overrun ? "" : (const char *)rest.at, rest.left};
    for (const char *end; (end = span_find(text, "\n"));
         text = span_between(end + 1, span_end(text)))
        read_mapping(reader, span_between(text.at, end));
    array_sort(&reader->mappings, by_start);
    if (text.size || !reader->mappings.count)
        reader_note_damage(
            reader->context, reader->recording,
            "cut short before the end of its mappings; let the program exit, or call ProfilerStop");
}

static void close_reader(void *opened) {
    struct gperftools_reader *reader = opened;
    array_deinit(&reader->bytes);
    array_deinit(&reader->mappings);
    stack_builder_deinit(&reader->builder);
    free(reader);
}

static void *open_reader(const struct reader_context *context, struct error *error) {
    struct trace *trace = context->trace;
    struct gperftools_reader *reader = NEW(struct gperftools_reader);
    if (!whole_take(context->input, &reader->bytes, error)) {
        close_reader(reader);
        return NULL;
    }
    reader->context = context;
    reader->rest = cursor_over(reader->bytes.items, reader->bytes.count);
    reader->period = read_header(&reader->rest);
    reader->recording = reader_add_recording(context);
    reader->sample.cpu = NOT_RECORDED;
    reader->sample.event =
        trace_add_event(trace, (struct event){trace_add_text(trace, "cpu"), EVENT_HAS_CALL_CHAINS,
                                              0, UNIT_NANOSECONDS});
    reader->sample.thread = trace_add_thread(
        trace,
        (struct thread){.recording = reader->recording, .pid = NOT_RECORDED, .tid = NOT_RECORDED});
    read_mappings(reader);
    return reader;
}

static int against_mapping(const void *key, const void *item) {
    const struct profile_mapping *mapping = item;
    uint64_t address = *(const uint64_t *)key;
    return address < mapping->start ? -1 : address >= mapping->end;
}

static void push(struct gperftools_reader *reader, uint64_t address, uint32_t flags) {
    static const struct profile_mapping none;
    uint64_t inside = address - (flags & LOCATION_RETURN);
    const struct profile_mapping *mapping =
        reader->mappings.count ? bsearch(&inside, reader->mappings.items, reader->mappings.count,
                                         sizeof none, against_mapping)
                               : NULL;
    struct profile_location location =
        mapped_address(reader->context->trace, reader->recording, mapping ?: &none, address, flags);
    stack_builder_push(&reader->builder, location.id, location.bias);
}

static bool next_sample(void *opened, struct record *record) {
    struct gperftools_reader *reader = opened;
    struct trace *trace = reader->context->trace;
    struct cursor addresses;
    uint64_t count = take_stack(&reader->rest, &addresses);
    bool overflows = count > (INT64_MAX - reader->total) / (reader->period ?: 1);
    if (overflows)
        reader_note_damage(reader->context, reader->recording,
                           "a sample takes the total weight past 2^63");
    if (!count || overflows)
        return false;
    stack_builder_truncate(&reader->builder, 0);
    // The profiler may have the sampled address twice: from the signal, and from its walk.
    for (uint64_t leaf = 0, i = 0; addresses.left; i++) {
        uint64_t address = cursor_u64(&addresses);
        leaf = i ? leaf : address;
        if (i != 1 || address != leaf)
            push(reader, address, i ? LOCATION_RETURN : 0);
    }
    reader->sample.count = count;
    reader->total += reader->sample.period = count * reader->period;
    reader->sample.placement = trace_add_placement(trace, &reader->builder);
    reader->sample.stack = trace_add_stack(trace, &reader->builder, REASON_CHAIN_END);
    *record = (struct record){.kind = RECORD_WHOLE_SAMPLE, .whole.sample = reader->sample};
    return true;
}

const struct input_format gperftools_format = {
    .recognizes = recognizes, .open = open_reader, .next = next_sample, .close = close_reader};
