// The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package.
#include "libtrace/symbolize/go_table.h"

#include "libtrace/model/limits.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1, ABSENT = UINT32_MAX;

// Words of moduledata. That of the function data has moved from release to release.
enum {
    WORD_NAMES = 1,
    WORD_MAX_PC = 21,
    WORD_TEXT = 22,
    FIRST_DATA_WORD = 38,
    LAST_DATA_WORD = 47
};
enum { INLINE_INDEX_VALUES = 2, INLINE_TREE_DATA = 3, FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

struct function {
    uint64_t start, size;
    const char *name;
    uint32_t sizes, files, lines, inline_indexes; // offsets in `values`; 0 if it has none
    uint32_t unit, inline_tree;
    uint8_t flags;
};

static struct cursor from(struct cursor bytes, uint64_t offset) {
    cursor_take(&bytes, offset);
    return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t index) {
    bytes = from(bytes, 4 * index);
    return cursor_u32(&bytes);
}

static const char *text_at(struct cursor texts, uint64_t offset) {
    texts = from(texts, offset);
    return cursor_string(&texts);
}

static bool read_function(const struct go_table *table, uint64_t index, struct function *function) {
    uint32_t entry = u32_at(table->functions, 2 * index),
             next = u32_at(table->functions, 2 * index + 2);
    struct cursor record = from(table->functions, u32_at(table->functions, 2 * index + 1));
    *function = (struct function){.start = table->text + entry, .size = next - entry};
    bool agrees = cursor_u32(&record) == entry && entry < next;
    function->name = text_at(table->names, cursor_u32(&record));
    cursor_take(&record, 8);
    function->sizes = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint32_t value_count = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    cursor_take(&record, table->is_before_1_20 ? 1 : 5);
    function->flags = cursor_u8(&record);
    cursor_u8(&record);
    uint8_t data_count = cursor_u8(&record);
    function->inline_indexes = u32_at(cursor_split(&record, value_count, 4), INLINE_INDEX_VALUES);
    function->inline_tree =
        data_count > INLINE_TREE_DATA ? u32_at(record, INLINE_TREE_DATA) : ABSENT;
    return agrees && *function->name && !record.overrun;
}

static bool find_function(const struct go_table *table, uint64_t address,
                          struct function *function) {
    uint64_t after = 0;
    for (uint64_t high = table->count; after < high;) {
        uint64_t middle = after + (high - after) / 2;
        if (table->text + u32_at(table->functions, 2 * middle) <= address)
            after = middle + 1;
        else
            high = middle;
    }
    return after && read_function(table, after - 1, function) &&
           address - function->start < function->size;
}

// A list of values is pairs of a change and the number of instructions for which it holds. Returns
// -1 if the list does not reach the offset.
static int32_t value_at(const struct go_table *table, uint32_t list, uint64_t offset) {
    struct cursor pairs = from(table->values, list);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; list && pairs.left;) {
        uint32_t change = (uint32_t)cursor_varint(&pairs);
        if (!change && end)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        uint64_t length = cursor_varint(&pairs);
        if (!length && end)
            break;
        end += length * table->instruction_size;
        if (offset < end)
            return (int32_t)value;
    }
    return -1;
}

// `site` becomes the offset of an instruction that has the line of the call.
static const char *read_inlined_call(const struct go_table *table, const struct function *function,
                                     uint32_t index, uint64_t *site) {
    uint64_t size = table->is_before_1_20 ? 20 : 16, name_at = table->is_before_1_20 ? 12 : 4;
    struct cursor call = from(table->function_data, function->inline_tree + index * size + name_at);
    uint32_t name = cursor_u32(&call);
    *site = cursor_u32(&call);
    bool starts_name = name < table->names.left && (!name || !table->names.at[name - 1]);
    return starts_name && *site < function->size && !call.overrun ? text_at(table->names, name)
                                                                  : "";
}

// Whether the first inlined calls make sense, as they do only with the right function data.
static bool inline_trees_fit(const struct go_table *table) {
    enum { ENOUGH = 16 };
    size_t seen = 0, with_site = 0;
    for (uint64_t i = 0; i < table->count && seen < ENOUGH; i++) {
        struct function function;
        uint64_t site;
        if (!read_function(table, i, &function) || function.inline_tree == ABSENT)
            continue;
        if (!*read_inlined_call(table, &function, 0, &site))
            return false;
        seen++;
        with_site += site != 0;
    }
    return !seen || with_site;
}

// In a position-independent file, a linker may leave pointers for the loader to fill in.
struct pointers {
    const struct elf_file *file;
    size_t size;
    struct cursor relocations;
};

static bool next_relocation(struct cursor *relocations, uint64_t *place, uint64_t *value) {
    *place = cursor_u64(relocations);
    cursor_u64(relocations);
    *value = cursor_u64(relocations);
    return !relocations->overrun;
}

static uint64_t pointer_at(const struct pointers *pointers, uint64_t base, uint64_t word) {
    uint64_t address = base + word * pointers->size, place, value;
    struct cursor bytes = elf_file_bytes_at(pointers->file, address);
    uint64_t stored = cursor_number(&bytes, pointers->size);
    for (struct cursor rest = pointers->relocations;
         !stored && next_relocation(&rest, &place, &value);)
        stored = place == address ? value : 0;
    return stored;
}

static bool starts_table(const struct pointers *pointers, uint64_t address) {
    struct cursor header = elf_file_bytes_at(pointers->file, address);
    uint32_t magic = cursor_u32(&header);
    return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && !cursor_u16(&header) &&
           cursor_u8(&header) && cursor_u8(&header) == pointers->size;
}

static bool read_table(const struct pointers *pointers, uint64_t module, uint64_t address,
                       struct go_table *table) {
    const struct cursor whole = elf_file_bytes_at(pointers->file, address);
    struct cursor header = whole;
    table->is_before_1_20 = cursor_u32(&header) == MAGIC_1_18;
    cursor_u16(&header);
    table->instruction_size = cursor_u8(&header);
    cursor_u8(&header);
    table->count = cursor_number(&header, pointers->size);
    cursor_take(&header, 2 * pointers->size);
    table->names = from(whole, cursor_number(&header, pointers->size));
    table->units = from(whole, cursor_number(&header, pointers->size));
    table->files = from(whole, cursor_number(&header, pointers->size));
    table->values = from(whole, cursor_number(&header, pointers->size));
    table->functions = from(whole, cursor_number(&header, pointers->size));
    if (table->count >= table->functions.left / 8 || !table->names.left ||
        pointer_at(pointers, module, WORD_NAMES) !=
            address + (uint64_t)(table->names.at - whole.at))
        return false;
    table->text = pointer_at(pointers, module, WORD_TEXT);
    // They differ where a linker has put gaps into the text, which the offsets leave out.
    if (pointer_at(pointers, module, WORD_MAX_PC) !=
        table->text + u32_at(table->functions, 2 * table->count))
        return false;
    for (uint64_t word = FIRST_DATA_WORD; word <= LAST_DATA_WORD; word++) {
        table->function_data =
            elf_file_bytes_at(pointers->file, pointer_at(pointers, module, word));
        if (inline_trees_fit(table))
            return true;
    }
    return false;
}

// Only a damaged file has more than one table.
enum { MOST_TRIES = 8 };

// moduledata has no symbol in a stripped file, but its first word points to the table.
static bool search_words(const struct pointers *pointers, uint64_t place, struct cursor words,
                         struct go_table *table) {
    for (int tries = 0; words.left && tries < MOST_TRIES; place += pointers->size) {
        uint64_t value = cursor_number(&words, pointers->size);
        if (starts_table(pointers, value) && ++tries && read_table(pointers, place, value, table))
            return true;
    }
    return false;
}

static bool search_relocations(const struct pointers *pointers, struct go_table *table) {
    struct cursor rest = pointers->relocations;
    uint64_t place, value;
    for (int tries = 0; tries < MOST_TRIES && next_relocation(&rest, &place, &value);)
        if (starts_table(pointers, value) && ++tries && read_table(pointers, place, value, table))
            return true;
    return false;
}

static bool search_data(const struct pointers *pointers, struct go_table *table) {
    const struct elf_file *file = pointers->file;
    const struct elf_section *data =
        elf_file_section(file, ".go.module") ?: elf_file_section(file, ".noptrdata");
    if (data)
        return search_words(pointers, data->header.sh_addr, elf_file_section_bytes(file, data),
                            table);
    const GElf_Phdr *last = NULL;
    ARRAY_EACH(segment, &file->segments)
        last = segment->p_type == PT_LOAD && segment->p_flags & PF_W ? segment : last;
    return last &&
           search_words(pointers, last->p_vaddr, elf_file_bytes_at(file, last->p_vaddr), table);
}

struct go_table go_table_of(const struct elf_file *file) {
    struct go_table table = {0};
    if (!file || !file->is_go || file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return table;
    struct pointers pointers = {file, file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4, {0}};
    const struct elf_section *relocations =
        elf_file_section(file, ".rela.dyn") ?: elf_file_section(file, ".rela");
    pointers.relocations = elf_file_section_bytes(file, pointers.size == 8 ? relocations : NULL);
    return search_data(&pointers, &table) || search_relocations(&pointers, &table)
               ? table
               : (struct go_table){0};
}

bool go_table_symbol(const struct go_table *table, uint64_t address, struct symbol *symbol) {
    struct function function;
    if (!find_function(table, address, &function))
        return false;
    *symbol = (struct symbol){function.name, function.start, function.size};
    return true;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame) {
    struct function function;
    if (!find_function(table, address, &function))
        return false;
    *frame =
        (struct go_frame){function.name, value_at(table, function.sizes, address - function.start),
                          function.flags & FLAG_TOP_FRAME, function.flags & FLAG_WRITES_SP};
    return frame->size >= 0;
}

static bool read_place(const struct go_table *table, const struct function *function,
                       uint64_t offset, struct source_frame *frame) {
    int32_t file = value_at(table, function->files, offset),
            line = value_at(table, function->lines, offset);
    if (file < 0 || line < 0)
        return false;
    frame->file =
        text_at(table->files, u32_at(table->units, (uint64_t)function->unit + (uint32_t)file));
    frame->line = (uint32_t)line;
    return true;
}

bool go_table_add_frames(const struct go_table *table, uint64_t address,
                         struct source_frames *frames) {
    struct function function;
    if (!find_function(table, address, &function))
        return false;
    size_t first = frames->count;
    struct source_frame frame;
    for (uint64_t offset = address - function.start;
         frames->count - first < MAX_INLINE_DEPTH &&
         read_place(table, &function, offset, &frame);) {
        int32_t call =
            function.inline_tree == ABSENT ? -1 : value_at(table, function.inline_indexes, offset);
        frame.function =
            call < 0 ? function.name : read_inlined_call(table, &function, (uint32_t)call, &offset);
        if (!*frame.function)
            break;
        array_push(frames, frame);
        if (call < 0)
            return true;
    }
    frames->count = first;
    return false;
}
