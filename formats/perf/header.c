#include "formats/perf/header.h"

#include "formats/magic/magic.h"
#include "formats/perf/abi.h"
#include "libtrace/base/shell.h"
#include "libtrace/read/reader.h"

enum {
    FEATURE_BITS_OFFSET = 72,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    EVENT_UPDATE_NAME = 2,
};

void perf_header_deinit(struct perf_header *header) {
    map_deinit(&header->target.threads);
}

enum perf_container perf_container(struct cursor head, struct error *error) {
    const uint8_t *magic = cursor_take(&head, MAGIC_SIZE);
    if (!magic)
        return PERF_NOT;
    if (memcmp(magic, PERF_MAGIC, MAGIC_SIZE) == 0)
        return cursor_u64(&head) == PIPE_HEADER_SIZE ? PERF_PIPE : PERF_FILE;
    if (memcmp(magic, "2ELIFREP", MAGIC_SIZE) == 0)
        error_set(error,
                  "a big-endian perf.data, which is not supported; convert it with perf script");
    else if (memcmp(magic, "PERFFILE", MAGIC_SIZE) == 0)
        error_set(error,
                  "a version 1 perf.data, which is not supported; convert it with perf script");
    else
        return PERF_NOT;
    return PERF_REFUSED;
}

// Reads an offset and a size, and returns that part of the file.
static struct cursor read_section(struct cursor *cursor, struct cursor file) {
    uint64_t offset = cursor_u64(cursor);
    struct cursor section = cursor_range(file, offset, cursor_u64(cursor));
    section.overrun |= cursor->overrun;
    return section;
}

bool perf_header_read_events(struct perf_events *events, struct cursor file,
                             struct perf_section *data, struct error *error) {
    struct cursor header =
        cursor_range(file, PIPE_HEADER_SIZE, FILE_HEADER_SIZE - PIPE_HEADER_SIZE);
    uint64_t entry_size = cursor_u64(&header);
    struct cursor attrs = read_section(&header, file);
    data->start = cursor_u64(&header);
    uint64_t size = cursor_u64(&header);
    if (attrs.overrun || data->start > file.left)
        return error_set(error, "truncated or damaged in its header, before any sample");
    if (entry_size <= SECTION_SIZE || !attrs.left || data->start < FILE_HEADER_SIZE ||
        __builtin_add_overflow(data->start, size, &data->end))
        return error_set(error, "its header is damaged");
    // perf writes the size when it ends, unless it is killed.
    if (!size)
        data->end = UINT64_MAX;
    for (size_t id_bytes = 0; attrs.left;) {
        struct cursor attr = cursor_split(&attrs, entry_size - SECTION_SIZE, 1);
        struct cursor ids = read_section(&attrs, file);
        // Events that all claim the same ids would take quadratic time.
        id_bytes += ids.left;
        ids.overrun |= id_bytes > file.left;
        if (!perf_events_add(events, attr, ids, error))
            return false;
    }
    return true;
}

static string_id read_string(struct trace *trace, struct cursor *cursor) {
    struct cursor text = cursor_split(cursor, cursor_u32(cursor), 1);
    return trace_add_bytes(trace, text.at, text.left);
}

static string_id read_command_line(struct trace *trace, struct cursor *feature) {
    AUTO_ARRAY struct buffer line = {0};
    for (uint32_t count = cursor_u32(feature); count && !feature->overrun; count--)
        shell_add_stored_word(&line, trace_text(trace, read_string(trace, feature)));
    return trace_add_bytes(trace, line.items, line.count);
}

static void read_build_ids(struct perf_header *header, struct cursor *feature) {
    while (feature->left) {
        cursor_u32(feature);
        uint16_t misc = cursor_u16(feature);
        uint64_t size = (uint64_t)cursor_u16(feature) - RECORD_HEADER_SIZE;
        if (!perf_modules_add_build_id(header->modules, misc, cursor_split(feature, size, 1)))
            cursor_fail(feature);
    }
}

static void read_event_names(struct perf_header *header, struct cursor *feature) {
    uint32_t count = cursor_u32(feature), attr_size = cursor_u32(feature);
    for (uint32_t index = 0; index < count && !feature->overrun; index++) {
        cursor_take(feature, attr_size);
        uint32_t id_count = cursor_u32(feature);
        string_id name = read_string(header->trace, feature);
        struct cursor ids = cursor_split(feature, id_count, 8);
        struct perf_event *event = perf_events_find(header->events, cursor_u64(&ids));
        if (!event && index < header->events->list.count)
            event = &header->events->list.items[index];
        if (event)
            event->name = name;
    }
}

static bool read_feature(struct perf_header *header, uint64_t number, struct cursor feature) {
    struct trace *trace = header->trace;
    struct recording *recording = trace_recording(trace, header->recording);
    // perf leaves a feature empty when it could not find the facts.
    if (!feature.left)
        return !feature.overrun;
    switch (number) {
    case FEATURE_TRACING_DATA:
        return tracepoints_read(&header->events->tracepoints, trace, feature);
    case FEATURE_CPU_COUNTS:
        cursor_u32(&feature);
        header->target.online_cpus = cursor_u32(&feature);
        break;
    case FEATURE_BUILD_ID:
        read_build_ids(header, &feature);
        break;
    case FEATURE_HOSTNAME:
        reader_set_host(trace, header->recording, read_string(trace, &feature));
        break;
    case FEATURE_OS_RELEASE:
        recording->kernel_release = read_string(trace, &feature);
        break;
    case FEATURE_ARCH:
        recording->arch = read_string(trace, &feature);
        break;
    case FEATURE_COMMAND_LINE:
        recording->command_line = read_command_line(trace, &feature);
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(header, &feature);
        break;
    case FEATURE_CLOCK_DATA:
        cursor_u64(&feature);
        recording->wall_clock_offset = cursor_u64(&feature);
        recording->wall_clock_offset -= cursor_u64(&feature);
        break;
    default:
        break;
    }
    return !feature.overrun;
}

bool perf_header_read_features(struct perf_header *header, struct cursor file,
                               struct perf_section data, struct error *error) {
    struct cursor bits = cursor_range(file, FEATURE_BITS_OFFSET, FEATURE_LIMIT / 8);
    struct cursor table = file;
    cursor_take(&table, data.end);
    bool whole = true;
    for (unsigned number = 0; number < FEATURE_LIMIT; number++) {
        struct cursor byte = cursor_range(bits, number / 8, 1);
        if (!(cursor_u8(&byte) >> number % 8 & 1))
            continue;
        header->in_directory |= number == FEATURE_DIR_FORMAT;
        struct cursor feature = read_section(&table, file);
        whole &= read_feature(header, number, feature);
        if (feature.left && (uint64_t)(feature.at - file.at) + feature.left > header->file_end)
            header->file_end = (uint64_t)(feature.at - file.at) + feature.left;
    }
    if (file.left - table.left > header->file_end)
        header->file_end = file.left - table.left;
    if (data.end == UINT64_MAX)
        return error_set(error, "truncated: perf record was killed, or is still running");
    return whole || error_set(error, "truncated or damaged after its samples, where its build IDs "
                                     "and event names are");
}

static void name_by_config(struct perf_header *header, struct cursor body) {
    uint64_t config = cursor_u64(&body);
    string_id name = trace_add_bytes(header->trace, body.at, body.left);
    ARRAY_EACH(event, &header->events->list)
        if (event->type == TYPE_TRACEPOINT && event->config == config)
            event->name = name;
}

static void update_event(struct perf_header *header, struct cursor body) {
    uint64_t kind = cursor_u64(&body);
    struct perf_event *event = perf_events_find(header->events, cursor_u64(&body));
    if (event && kind == EVENT_UPDATE_NAME)
        event->name = trace_add_bytes(header->trace, body.at, body.left);
}

static void read_thread_map(struct perf_target *target, struct cursor body) {
    enum { COMM_SIZE = 16 };
    target->kind = TARGET_THREADS;
    for (uint64_t count = cursor_u64(&body); count && !body.overrun; count--) {
        int32_t tid = (int32_t)cursor_u64(&body);
        cursor_take(&body, COMM_SIZE);
        *map_at(&target->threads, (uint32_t)tid) = true;
        target->kind = tid == -1 ? TARGET_SYSTEM : target->kind;
    }
}

// perf writes a list, a mask or a range, whichever is shortest.
static uint32_t count_cpus(struct cursor body) {
    enum { AS_LIST, AS_MASK, AS_RANGE };
    uint16_t form = cursor_u16(&body), count = cursor_u16(&body);
    if (form == AS_LIST)
        return count;
    uint16_t first = cursor_u16(&body);
    if (form == AS_RANGE)
        return cursor_u16(&body) + 1U - first;
    // In a mask, that was the size of a word, and words of 8 bytes have 4 bytes of padding first.
    cursor_take(&body, first == 8 ? 4 : 0);
    uint32_t cpus = 0;
    for (struct cursor mask = cursor_split(&body, count, first); form == AS_MASK && mask.left;)
        cpus += (uint32_t)__builtin_popcount(cursor_u8(&mask));
    return cpus;
}

bool perf_header_read_record(struct perf_header *header, const struct perf_record *record,
                             struct error *error) {
    struct cursor body = record->body;
    switch (record->type) {
    case PERF_RECORD_HEADER_ATTR: {
        struct cursor attr = perf_attr_split(&body);
        return perf_events_add(header->events, attr, body, error);
    }
    case PERF_RECORD_HEADER_FEATURE: {
        uint64_t number = cursor_u64(&body);
        return read_feature(header, number, body) ||
               error_set(error, "damaged in the description of the recording");
    }
    case PERF_RECORD_HEADER_BUILD_ID:
        return perf_modules_add_build_id(header->modules, record->misc, body) ||
               error_set(error, "damaged in the record of a build ID");
    case PERF_RECORD_HEADER_TRACING_DATA:
        return !body.left || tracepoints_read(&header->events->tracepoints, header->trace, body) ||
               error_set(error, "damaged in the formats of its tracepoints");
    case PERF_RECORD_THREAD_MAP:
        read_thread_map(&header->target, body);
        return true;
    case PERF_RECORD_CPU_MAP:
        header->target.cpus = count_cpus(body);
        return true;
    case PERF_RECORD_HEADER_EVENT_TYPE:
        name_by_config(header, body);
        return true;
    case PERF_RECORD_EVENT_UPDATE:
        update_event(header, body);
        return true;
    default:
        return true;
    }
}
