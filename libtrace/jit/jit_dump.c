#include "libtrace/jit/jit_dump.h"

#include "libtrace/base/map.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_CYCLE_CLOCK = 1 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES, RECORD_CLOSE, RECORD_UNWINDING };
enum { LINE_FIELDS_SIZE = 16, RECORD_ALIGNMENT = 8, ELF_HEADER_SIZE = 0x40 };

struct parser {
    struct jit_dump *dump;
    uint32_t pid;
    struct map body_by_index;    // position in `bodies` + 1
    struct map table_by_address; // position in `tables` + 1, until the load that it is for
    ARRAY(struct cursor) tables; // each a count and its lines
    uint64_t lowest_line_offset;
    struct cursor eh_frame; // until the next load, which it is for
};

static struct cursor take_text(struct cursor *record) {
    const char *text = cursor_string(record);
    return cursor_over(text, strlen(text));
}

static bool is_garbled(struct cursor text) {
    for (size_t i = 0; i < text.left; i++)
        if (text.at[i] < ' ')
            return true;
    return false;
}

// With a `name_size`, every file name takes that much room and is ignored.
static bool take_lines(struct jit_dump *dump, struct cursor table, struct jit_dump_body *body,
                       size_t name_size) {
    dump->lines.count = body->first_line;
    struct cursor file = {0};
    for (uint64_t count = cursor_u64(&table); count; count--) {
        struct jit_dump_line line = {.offset = cursor_u64(&table) - body->extent.start};
        line.line = cursor_u32(&table);
        cursor_u32(&table); // the discriminator
        struct cursor name = name_size ? cursor_split(&table, name_size, 1) : take_text(&table);
        if (table.overrun || line.offset > body->code.left + ELF_HEADER_SIZE)
            return false;
        bool repeated = name.left == 1 && name.at[0] == 0xff;
        if (!name_size && !repeated)
            file = is_garbled(name) ? (struct cursor){0} : name;
        line.file = file;
        line.order = dump->lines.count;
        array_push(&dump->lines, line);
    }
    return true;
}

// Node 20 writes some file names from freed memory: the right number of bytes, with NULs among
// them. The lines can still be had when the names have one length, which the padding blurs.
static bool take_garbled_lines(struct jit_dump *dump, struct cursor table,
                               struct jit_dump_body *body) {
    struct cursor lines = table;
    uint64_t count = cursor_u64(&lines);
    for (size_t size = count ? lines.left / count : 0;
         size > LINE_FIELDS_SIZE && lines.left - size * count < RECORD_ALIGNMENT; size--)
        if (take_lines(dump, table, body, size - LINE_FIELDS_SIZE))
            return true;
    return false;
}

static int compare_lines(const void *left, const void *right) {
    const struct jit_dump_line *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->order, b->order);
}

static void attach_lines(struct parser *parser, struct jit_dump_body *body) {
    struct jit_dump *dump = parser->dump;
    uint64_t position = map_get(&parser->table_by_address, body->extent.start);
    if (!position || position > parser->tables.count)
        return;
    *map_at(&parser->table_by_address, body->extent.start) = 0;
    struct cursor table = parser->tables.items[position - 1];
    body->first_line = dump->lines.count;
    if (!take_lines(dump, table, body, 0) && !take_garbled_lines(dump, table, body))
        dump->lines.count = body->first_line;
    body->line_count = dump->lines.count - body->first_line;
    if (!body->line_count)
        return;
    struct jit_dump_line *lines = dump->lines.items + body->first_line;
    qsort(lines, body->line_count, sizeof *lines, compare_lines);
    if (lines->offset < parser->lowest_line_offset)
        parser->lowest_line_offset = lines->offset;
}

static void add_body(struct jit_dump *dump, struct jit_dump_body body) {
    body.order = dump->bodies.count;
    array_push(&dump->bodies, body);
}

// A forked child that writes to the file that it inherited speaks of another address space.
static bool take_writer(struct parser *parser, struct cursor *record) {
    uint32_t pid = cursor_u32(record);
    cursor_take(record, sizeof(uint32_t) + sizeof(uint64_t)); // tid and vma
    if (!parser->dump->bodies.count)
        parser->pid = pid;
    return pid == parser->pid;
}

static void take_load(struct parser *parser, struct cursor record, uint64_t time) {
    bool own = take_writer(parser, &record);
    uint64_t start = cursor_u64(&record), size = cursor_u64(&record), index = cursor_u64(&record);
    struct jit_dump_body body = {time, {start, start + size}, .name = take_text(&record)};
    body.code = cursor_split(&record, size, 1);
    body.eh_frame = parser->eh_frame;
    parser->eh_frame = cursor_over(NULL, 0);
    if (!own || record.overrun || body.extent.end <= start)
        return;
    attach_lines(parser, &body);
    add_body(parser->dump, body);
    *map_at(&parser->body_by_index, index) = parser->dump->bodies.count;
}

static void take_move(struct parser *parser, struct cursor record, uint64_t time) {
    bool own = take_writer(parser, &record);
    cursor_u64(&record); // the old address
    uint64_t start = cursor_u64(&record), size = cursor_u64(&record);
    uint64_t *position = map_at(&parser->body_by_index, cursor_u64(&record));
    if (!own || record.overrun || !*position || start + size <= start)
        return;
    struct jit_dump_body body = parser->dump->bodies.items[*position - 1];
    add_body(parser->dump, (struct jit_dump_body){.time = time, .extent = body.extent});
    body.time = time;
    body.extent = (struct address_range){start, start + size};
    if (body.code.left > size)
        body.code.left = size;
    add_body(parser->dump, body);
    *position = parser->dump->bodies.count;
}

// The specification has .eh_frame_hdr first, but perf and every writer have it last.
static void take_unwinding(struct parser *parser, struct cursor record) {
    uint64_t size = cursor_u64(&record), header_size = cursor_u64(&record);
    cursor_u64(&record); // how much of it is mapped
    parser->eh_frame = cursor_split(&record, size - header_size, 1);
}

static bool starts_with_load(struct cursor bytes, uint32_t pid) {
    uint32_t type = cursor_u32(&bytes), size = cursor_u32(&bytes);
    cursor_u64(&bytes);
    struct cursor record = cursor_split(&bytes, (uint64_t)size - RECORD_HEADER_SIZE, 1);
    if (type != RECORD_LOAD || cursor_u32(&record) != pid)
        return false;
    cursor_u32(&record);
    uint64_t vma = cursor_u64(&record);
    return vma && vma == cursor_u64(&record);
}

// A child of CPython 3.13.0 flushes the parent's buffer a second time, from the middle of a record.
static struct cursor after_damage(struct parser *parser, struct cursor bytes) {
    parser->dump->cut = true;
    parser->eh_frame = cursor_over(NULL, 0);
    map_deinit(&parser->table_by_address);
    parser->table_by_address = (struct map){0};
    do
        cursor_take(&bytes, 1);
    while (bytes.left && !starts_with_load(bytes, parser->pid));
    return bytes;
}

static void take_records(struct parser *parser, struct cursor bytes) {
    while (bytes.left && parser->dump->bodies.count < JIT_RANGES_MAX - 1) {
        struct cursor start = bytes;
        uint32_t type = cursor_u32(&bytes), size = cursor_u32(&bytes);
        uint64_t time = cursor_u64(&bytes);
        struct cursor record = cursor_split(&bytes, (uint64_t)size - RECORD_HEADER_SIZE, 1);
        if (bytes.overrun) {
            bytes = after_damage(parser, start);
        } else if (type == RECORD_LOAD) {
            take_load(parser, record, time);
        } else if (type == RECORD_MOVE) {
            take_move(parser, record, time);
        } else if (type == RECORD_UNWINDING) {
            take_unwinding(parser, record);
        } else if (type == RECORD_LINES) {
            *map_at(&parser->table_by_address, cursor_u64(&record)) = parser->tables.count + 1;
            array_push(&parser->tables, record);
        }
    }
}

static int compare_bodies(const void *left, const void *right) {
    const struct jit_dump_body *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

bool jit_dump_parse(struct cursor bytes, struct jit_dump *dump, struct error *error) {
    if (!bytes.left)
        return true; // its writer has not flushed it yet
    struct cursor header = bytes;
    if (cursor_u32(&header) != MAGIC)
        return error_set(error, "not a little-endian jitdump");
    cursor_u32(&header); // the version
    uint32_t header_size = cursor_u32(&header);
    cursor_take(&header, 3 * sizeof(uint32_t) + sizeof(uint64_t)); // machine, padding, pid, time
    dump->cycle_clock = cursor_u64(&header) & FLAG_CYCLE_CLOCK;
    if (header_size < HEADER_SIZE || !cursor_take(&bytes, header_size))
        return error_set(error, "the jitdump's header is damaged");

    struct parser parser = {.dump = dump, .lowest_line_offset = UINT64_MAX};
    take_records(&parser, bytes);
    map_deinit(&parser.body_by_index);
    map_deinit(&parser.table_by_address);
    array_deinit(&parser.tables);

    // V8 and LLVM add the size of the ELF header that perf inject puts before the code, and other
    // writers do not. Only with the former does the earliest line of all start exactly there.
    if (parser.lowest_line_offset == ELF_HEADER_SIZE)
        dump->line_shift = ELF_HEADER_SIZE;
    array_sort(&dump->bodies, compare_bodies);
    ARRAY_EACH(body, &dump->bodies)
        array_push(&dump->extents.ranges, body->extent);
    jit_ranges_index(&dump->extents);
    return true;
}

void jit_dump_deinit(struct jit_dump *dump) {
    array_deinit(&dump->bodies);
    array_deinit(&dump->lines);
    jit_ranges_deinit(&dump->extents);
}

uint32_t jit_dump_count_at(const struct jit_dump *dump, uint64_t time) {
    size_t low = 0, high = dump->bodies.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dump->bodies.items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

const struct jit_dump_line *jit_dump_line_at(const struct jit_dump *dump, uint32_t number,
                                             uint64_t address) {
    const struct jit_dump_body *body = jit_dump_body(dump, number);
    uint64_t offset = address - body->extent.start + dump->line_shift;
    size_t low = body->first_line, high = low + body->line_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dump->lines.items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > body->first_line ? &dump->lines.items[low - 1] : NULL;
}
