#include "formats/annotate/annotated.h"

struct entry {
    const struct annotated_function *function;
    const struct annotated_line *line;
    size_t order;
};

static int hottest_first(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    int order = COMPARE(b->line->cost.self, a->line->cost.self);
    order = order ?: COMPARE(b->line->cost.total, a->line->cost.total);
    return order ?: COMPARE(a->order, b->order);
}

// An editor has to open the file, so this form alone follows it to where the user moved it.
static void add_entry(struct buffer *out, const struct annotated *annotated, struct entry entry) {
    const struct source_file *source =
        source_search_find(annotated->sources, entry.function->module, entry.line->file);
    text_add_printable(out, source->has_moved ? source->found : source->path);
    buffer_format(out, ":%u: %.1f%% self, %.1f%% total in ", entry.line->line,
                  annotation_percent(annotated->annotation, entry.line->cost.self),
                  annotation_percent(annotated->annotation, entry.line->cost.total));
    text_add_printable(out, entry.function->name);
    buffer_add_text(out, "\n");
}

void annotated_write_quickfix(const struct annotated *annotated, FILE *out) {
    AUTO_ARRAY ARRAY(struct entry) entries = {0};
    ARRAY_EACH(function, annotated->chosen)
        ARRAY_EACH(line, &(*function)->lines)
            array_push(&entries, (struct entry){*function, line, entries.count});
    array_sort(&entries, hottest_first);
    AUTO_ARRAY struct buffer text = {0};
    ARRAY_EACH(entry, &entries)
        add_entry(&text, annotated, *entry);
    fputs(buffer_text(&text), out);
}
