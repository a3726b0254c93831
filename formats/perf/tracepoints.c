// A format is the text of /sys/kernel/tracing/events/SYSTEM/NAME/format. Its list of fields is read
// here, since libtraceevent is not on every machine and trusts its input.
#include "formats/perf/tracepoints.h"

#include <ctype.h>

#include "libtrace/base/text.h"

enum { LONGEST_LINE = 512 };

void tracepoints_deinit(struct tracepoints *tracepoints) {
    array_deinit(&tracepoints->list);
    map_deinit(&tracepoints->by_id);
}

const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id) {
    uint64_t number = map_get(&tracepoints->by_id, id);
    return number ? &tracepoints->list.items[number - 1] : NULL;
}

// Copies the next line, cut to fit, and steps over it.
static bool take_line(const char **text, char line[LONGEST_LINE]) {
    size_t length = strcspn(*text, "\n"), kept = length < LONGEST_LINE ? length : LONGEST_LINE - 1;
    if (!**text)
        return false;
    memcpy(line, *text, kept);
    line[kept] = '\0';
    *text += length + ((*text)[length] == '\n');
    return true;
}

static void read_system(struct tracepoints *tracepoints, struct trace *trace, const char *system,
                        uint32_t long_size, struct cursor *data) {
    for (uint32_t count = cursor_u32(data); count && !data->overrun; count--) {
        struct cursor bytes = cursor_split(data, cursor_u64(data), 1);
        string_id format = trace_add_bytes(trace, bytes.at, bytes.left);
        const char *text = trace_text(trace, format);
        char name[LONGEST_LINE], id[LONGEST_LINE];
        if (!take_line(&text, name) || !text_starts_with(name, "name: ") || !take_line(&text, id) ||
            !text_starts_with(id, "ID: ")) {
            cursor_fail(data);
            return;
        }
        AUTO_FREE char *whole =
            allocate_format("%.*s:%s", LONGEST_LINE, system, name + strlen("name: "));
        array_push(&tracepoints->list,
                   (struct tracepoint){trace_add_text(trace, whole), format, long_size});
        *map_at(&tracepoints->by_id, strtoull(id + strlen("ID: "), NULL, 10)) =
            tracepoints->list.count;
    }
}

bool tracepoints_read(struct tracepoints *tracepoints, struct trace *trace, struct cursor data) {
    // The version follows the magic at once.
    if (!text_starts_with(cursor_string(&data), "\x17\x08\x44tracing"))
        return false;
    bool is_big_endian = cursor_u8(&data);
    uint32_t long_size = cursor_u8(&data);
    if (is_big_endian || (long_size != 4 && long_size != 8))
        return false;
    cursor_u32(&data);
    // header_page and header_event describe ftrace's own buffers.
    for (int header = 0; header < 2; header++) {
        cursor_string(&data);
        cursor_take(&data, cursor_u64(&data));
    }
    read_system(tracepoints, trace, "ftrace", long_size, &data);
    for (uint32_t count = cursor_u32(&data); count && !data.overrun; count--)
        read_system(tracepoints, trace, cursor_string(&data), long_size, &data);
    return !data.overrun;
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *type, const char *word) {
    for (const char *at = type; (at = strstr(at, word)); at++)
        if ((at == type || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
            return true;
    return false;
}

// For an array whose length the format does not give. One of an unknown type is read as bytes.
static uint32_t size_of_type(const char *type, uint32_t long_size) {
    if (strstr(type, "64") || strstr(type, "long long"))
        return 8;
    if (strchr(type, '*') || has_word(type, "long"))
        return long_size;
    if (strstr(type, "16") || has_word(type, "short"))
        return 2;
    return strstr(type, "32") || has_word(type, "int") ? 4 : 1;
}

// A declaration is like "char comm[16]", "const char * buf" or "__data_loc u64[] counts".
static bool read_declaration(struct trace *trace, char *type, uint32_t long_size,
                             struct field *field) {
    size_t end = strlen(type);
    char *bracket = strchr(type, '[');
    unsigned long length = bracket ? strtoul(bracket + 1, NULL, 10) : 0;
    if (bracket && type[end - 1] == ']')
        end = (size_t)(bracket - type);
    size_t start = end;
    while (start && is_in_word(type[start - 1]))
        start--;
    field->name = trace_add_bytes(trace, type + start, end - start);
    field->flags = text_starts_with(type + start, "common_") ? FIELD_COMMON : 0;
    type[start] = '\0';
    if (has_word(type, "__data_loc") || has_word(type, "__rel_loc"))
        field->flags |= FIELD_INDIRECT | (has_word(type, "__rel_loc") ? FIELD_RELATIVE : 0);
    bool is_array = bracket || field->flags & FIELD_INDIRECT;
    uint32_t size = !is_array                                    ? field->size
                    : length && !(field->flags & FIELD_INDIRECT) ? (uint32_t)(field->size / length)
                                                                 : size_of_type(type, long_size);
    bool is_number = size == 1 || size == 2 || size == 4 || size == 8;
    field->number_size = is_number ? size : 1;
    if (strchr(type, '*'))
        field->kind = FIELD_ADDRESS;
    else if ((is_array || !field->size) && has_word(type, "char") && !has_word(type, "unsigned"))
        field->kind = FIELD_TEXT;
    field->flags |= (is_array || !is_number) && field->kind != FIELD_TEXT ? FIELD_ARRAY : 0;
    return field->name;
}

// False if the line lacks the key, or a number of 16 bits after it.
static bool read_number(const char *line, const char *key, uint32_t *number) {
    const char *at = strstr(line, key);
    if (!at || !isdigit((unsigned char)at[strlen(key)]))
        return false;
    unsigned long value = strtoul(at + strlen(key), NULL, 10);
    *number = (uint32_t)value;
    return value <= UINT16_MAX;
}

bool tracepoint_read_fields(struct trace *trace, const char *format, uint32_t long_size,
                            size_t most, field_list *fields) {
    for (char line[LONGEST_LINE]; take_line(&format, line);) {
        char *start = line + strspn(line, " \t"), *end = strchr(start, ';');
        if (text_starts_with(start, "print fmt:"))
            break;
        if (!text_starts_with(start, "field:"))
            continue;
        struct field field = {0};
        uint32_t is_signed = 0;
        if (!end || !read_number(end, "offset:", &field.offset) ||
            !read_number(end, "size:", &field.size) || fields->count == most)
            return false;
        field.kind =
            read_number(end, "signed:", &is_signed) && is_signed ? FIELD_SIGNED : FIELD_UNSIGNED;
        *end = '\0';
        if (!read_declaration(trace, start + strlen("field:"), long_size, &field))
            return false;
        array_push(fields, field);
    }
    return true;
}
