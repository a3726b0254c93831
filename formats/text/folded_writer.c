// Lines share long prefixes, which makes sorting them as text slow. So the names, which are few,
// are sorted as text, and the lines as sequences of their names' ranks.
#include "formats/text/folded_writer.h"

enum { WRITE_SIZE = 1 << 16 };

// A name with what follows it in a line: ';', or for the last one a space and the weight.
struct piece {
    const char *text;
    uint32_t *rank;
};

struct sorted_line {
    const struct call_path *line;
    const uint32_t *frames;
    uint32_t last_index, last_rank;
    uint32_t key; // its rank at the position being sorted
};

struct sorter {
    const struct fold *fold;
    struct sorted_line *lines;
    uint32_t *inner_ranks, *last_ranks; // by name
    bool *weight_decides;               // by name
    ARRAY(struct piece) pieces;
    struct arena texts;
};

static int compare_pieces(const void *left, const void *right) {
    return strcmp(((const struct piece *)left)->text, ((const struct piece *)right)->text);
}

static void add_piece(struct sorter *sorter, uint32_t name, char after, const uint64_t *weight,
                      uint32_t *rank) {
    size_t size = interner_size(&sorter->fold->names, name),
           room = size + sizeof " 18446744073709551615";
    char *text = memcpy(arena_allocate(&sorter->texts, room),
                        interner_bytes(&sorter->fold->names, name), size);
    text[size] = after;
    text[size + 1] = '\0';
    if (weight)
        snprintf(text + size + 1, room - size - 1, "%llu", (unsigned long long)*weight);
    array_push(&sorter->pieces, (struct piece){text, rank});
}

// Where a name goes on from another after a space, as "f (a.py)" does from "f", the order of a line
// that ends with the shorter one depends on its weight.
static void find_where_weight_decides(struct sorter *sorter) {
    enum { LONGEST_CHECKED = 4096 };
    const struct interner *names = &sorter->fold->names;
    for (uint32_t id = 1; id < interner_limit(names); id++) {
        const char *name = interner_bytes(names, id);
        for (const char *at = name; (at = strchr(at, ' ')) && at - name < LONGEST_CHECKED; at++)
            sorter->weight_decides[interner_find(names, name, (size_t)(at - name))] = true;
    }
}

static void rank_names(struct sorter *sorter) {
    const struct fold *fold = sorter->fold;
    find_where_weight_decides(sorter);
    for (uint32_t id = 1; id < interner_limit(&fold->names); id++) {
        add_piece(sorter, id, ';', NULL, &sorter->inner_ranks[id]);
        add_piece(sorter, id, ' ', NULL, &sorter->last_ranks[id]);
    }
    for (size_t i = 0; i < fold->lines.list.count; i++) {
        const struct call_path *line = &fold->lines.list.items[i];
        sorter->lines[i] =
            (struct sorted_line){.line = line, .frames = line->keys, .last_index = line->depth - 1};
        uint32_t last = line->keys[line->depth - 1];
        uint64_t weight = fold_weight(fold, line);
        if (sorter->weight_decides[last])
            add_piece(sorter, last, ' ', &weight, &sorter->lines[i].last_rank);
    }
    array_sort(&sorter->pieces, compare_pieces);
    for (uint32_t i = 0; i < sorter->pieces.count; i++)
        *sorter->pieces.items[i].rank = i + 1;
    for (struct sorted_line *line = sorter->lines; line < sorter->lines + fold->lines.list.count;
         line++)
        if (!line->last_rank)
            line->last_rank = sorter->last_ranks[line->frames[line->last_index]];
}

static void swap(struct sorted_line *a, struct sorted_line *b) {
    struct sorted_line held = *a;
    *a = *b;
    *b = held;
}

struct range {
    size_t start, end;
    uint32_t position; // its lines agree up to here
    bool has_keys;
};

// A three-way quicksort on one position after another. Lines are distinct, so two that agree at a
// position both go on after it.
static void sort_lines(struct sorter *sorter) {
    struct sorted_line *lines = sorter->lines;
    AUTO_ARRAY ARRAY(struct range) todo = {0};
    array_push(&todo, (struct range){0, sorter->fold->lines.list.count, 0, false});
    for (uint64_t chance = 1; todo.count;) {
        struct range range = todo.items[--todo.count];
        if (range.end - range.start < 2)
            continue;
        for (size_t i = range.start; i < range.end && !range.has_keys; i++)
            lines[i].key = range.position < lines[i].last_index
                               ? sorter->inner_ranks[lines[i].frames[range.position]]
                               : lines[i].last_rank;
        chance = chance * 6364136223846793005U + 1;
        uint32_t pivot =
            lines[range.start + ((chance >> 32) * (range.end - range.start) >> 32)].key;
        size_t low = range.start, high = range.end;
        for (size_t i = low; i < high;) {
            if (lines[i].key == pivot)
                i++;
            else if (lines[i].key < pivot)
                swap(&lines[i++], &lines[low++]);
            else
                swap(&lines[i], &lines[--high]);
        }
        array_push(&todo, (struct range){range.start, low, range.position, true});
        array_push(&todo, (struct range){high, range.end, range.position, true});
        array_push(&todo, (struct range){low, high, range.position + 1, false});
    }
}

// Each line starts from the text of the one before, as far as their frames agree.
static void write_lines(const struct sorter *sorter, FILE *out) {
    const struct interner *names = &sorter->fold->names;
    AUTO_ARRAY struct buffer text = {0};
    AUTO_ARRAY struct buffer pending = {0};
    AUTO_ARRAY ARRAY(size_t) starts = {0};
    const struct sorted_line *previous = NULL;
    for (size_t index = 0; index < sorter->fold->lines.list.count; index++) {
        const struct sorted_line *line = &sorter->lines[index];
        uint32_t shared = 0;
        while (previous && shared < previous->last_index && shared < line->last_index &&
               previous->frames[shared] == line->frames[shared])
            shared++;
        (void)array_at(&starts, line->last_index);
        text.count = shared ? starts.items[shared] : 0;
        for (uint32_t i = shared; i <= line->last_index; i++) {
            starts.items[i] = text.count;
            buffer_add(&text, interner_bytes(names, line->frames[i]),
                       interner_size(names, line->frames[i]));
            array_push(&text, i < line->last_index ? ';' : ' ');
        }
        buffer_add(&pending, text.items, text.count);
        buffer_add_decimal(&pending, fold_weight(sorter->fold, line->line));
        array_push(&pending, '\n');
        if (pending.count >= WRITE_SIZE || index + 1 == sorter->fold->lines.list.count) {
            fwrite(pending.items, 1, pending.count, out);
            pending.count = 0;
        }
        previous = line;
    }
}

void folded_write(const struct fold *fold, FILE *out) {
    size_t names = interner_limit(&fold->names);
    struct sorter sorter = {.fold = fold,
                            .lines = allocate_zeroed(fold->lines.list.count, sizeof *sorter.lines),
                            .inner_ranks = allocate_zeroed(names, sizeof(uint32_t)),
                            .last_ranks = allocate_zeroed(names, sizeof(uint32_t)),
                            .weight_decides = allocate_zeroed(names, sizeof(bool))};
    rank_names(&sorter);
    sort_lines(&sorter);
    write_lines(&sorter, out);
    free(sorter.lines);
    free(sorter.inner_ranks);
    free(sorter.last_ranks);
    free(sorter.weight_decides);
    array_deinit(&sorter.pieces);
    arena_deinit(&sorter.texts);
}
