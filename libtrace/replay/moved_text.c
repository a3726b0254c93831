#include "libtrace/replay/moved_text.h"

#include "libtrace/read/record.h"

enum { HUGE_PAGE = 2 << 20 };

void moved_text_deinit(struct moved_text *moved) {
    space_deinit(&moved->displaced);
    *moved = (struct moved_text){0};
}

struct moved_text moved_text_copy(const struct moved_text *moved) {
    return (struct moved_text){moved->program, space_copy(&moved->displaced)};
}

static struct mapping cut_to(struct mapping file, struct mapping range) {
    uint64_t start = range.start > file.start ? range.start : file.start;
    return (struct mapping){start, range.end < file.end ? range.end : file.end,
                            file.offset + (start - file.start), file.module};
}

static bool is_one_layout(const struct mapping *a, const struct mapping *b) {
    return a->module == b->module && a->start - a->offset == b->start - b->offset;
}

// The part of one file's code that the range starts with, through the pieces that it is in.
static struct mapping code_under(const struct space *code, struct mapping range) {
    enum { MOST_PIECES = 64 };
    const struct mapping *piece = space_find_from(code, range.start);
    if (!piece || piece->start >= range.end || piece->module == GENERATED_CODE)
        return (struct mapping){0};
    struct mapping file = *piece;
    for (int i = 0; i < MOST_PIECES && file.end < range.end &&
                    (piece = space_find(code, file.end)) && is_one_layout(&file, piece);
         i++)
        file.end = piece->end;
    return cut_to(file, range);
}

// A library's code counts as moved if whole huge pages inside it end up read-only.
bool moved_text_find(struct moved_text *moved, const struct space *code, struct mapping anonymous,
                     bool is_writable, struct mapping *file) {
    *file = code_under(code, anonymous);
    if (file->module && file->module == moved->program)
        return true;
    if (!file->module)
        *file = code_under(&moved->displaced, anonymous);
    space_unmap(&moved->displaced, anonymous.start, anonymous.end);
    if (!file->module || file->start != anonymous.start || file->end != anonymous.end ||
        (anonymous.start | anonymous.end) % HUGE_PAGE)
        return false;
    if (is_writable)
        space_map(&moved->displaced, *file);
    return !is_writable;
}

struct mapping moved_text_widen(struct moved_text *moved, const struct space *code,
                                struct mapping file) {
    space_unmap(&moved->displaced, file.start, file.end);
    const struct mapping *hole = space_find(code, file.start - 1);
    if (!hole || hole->module != GENERATED_CODE || hole->end != file.start)
        return file;
    const struct mapping *before = space_find(code, hole->start - 1);
    if (!before || !is_one_layout(before, &file))
        return file;
    return (struct mapping){hole->start, file.end, file.offset - (file.start - hole->start),
                            file.module};
}
