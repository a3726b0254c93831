#include "formats/report/diff_writer.h"

#include <inttypes.h>

#include "formats/json/json.h"
#include "formats/report/fit.h"

static size_t rows_shown(const struct diff *diff, size_t top) {
    return top && top < diff->rows.count ? top : diff->rows.count;
}

static void add_difference(struct buffer *text, struct change change) {
    buffer_format(text, "  %+8.2f%%%c", change.after - change.before, change.is_noise ? '~' : ' ');
}

static void add_text_row(struct buffer *text, const struct trace *trace, const struct diff_row *row,
                         unsigned columns) {
    buffer_format(text, "%7.2f%%  %7.2f%%", row->self.change.before, row->self.change.after);
    add_difference(text, row->self.change);
    add_difference(text, row->total.change);
    buffer_add_text(text, "  ");
    fit_add_name(text, trace_text(trace, row->name), 0, columns);
    buffer_add_text(text, "\n");
}

static void add_side(struct buffer *text, const struct diff *diff, enum side side) {
    buffer_format(text, "%" PRIu64 "%s", diff->whole.total.weights[side].samples,
                  side == BEFORE ? " samples" : "");
    if (diff->runs[BEFORE] + diff->runs[AFTER] > SIDES)
        buffer_format(text, " in %zu run%s", diff->runs[side], plural(diff->runs[side]));
    buffer_add_text(text, side == BEFORE ? " before, " : " after");
}

void diff_write_text(const struct diff *diff, size_t top, unsigned columns, FILE *out) {
    const struct trace *trace = diff->trace;
    AUTO_ARRAY struct buffer text = {0};
    add_side(&text, diff, BEFORE);
    add_side(&text, diff, AFTER);
    buffer_format(&text,
                  "%s.\nFigures are in percent of all before; ~ marks what %s could explain.\n\n"
                  "  Before     After       Self       Total   Function\n",
                  diff->scale == 1          ? ""
                  : diff->options.normalize ? ", scaled to the same total"
                                            : ", scaled to as many runs",
                  diff_has_spread(diff) ? "the runs' spread" : "sampling noise");
    add_text_row(&text, trace, &diff->whole, columns);
    if (diff->options.watch == WATCH_CHOSEN)
        add_text_row(&text, trace, &diff->chosen, columns);
    size_t shown = rows_shown(diff, top);
    for (size_t i = 0; i < shown; i++)
        add_text_row(&text, trace, &diff->rows.items[i], columns);
    if (shown < diff->rows.count)
        buffer_format(&text, "\n%zu more with smaller changes; --top 0 lists all.\n",
                      diff->rows.count - shown);
    fwrite(text.items, 1, text.count, out);
}

static json_t *change_object(const struct amount *amount) {
    const struct weight *weights = amount->weights;
    struct change change = amount->change;
    json_t *object = allocated(json_object());
    json_put(object, "before", json_count(weights[BEFORE].samples));
    json_put(object, "after", json_count(weights[AFTER].samples));
    json_put(object, "before_period", json_count(weights[BEFORE].period));
    json_put(object, "after_period", json_count(weights[AFTER].period));
    json_put(object, "before_percent", json_percent(change.before));
    json_put(object, "after_percent", json_percent(change.after));
    json_put(object, "change_percent", json_percent(change.after - change.before));
    json_put(object, "noise", json_boolean(change.is_noise));
    return object;
}

void diff_write_json(const struct diff *diff, size_t top, FILE *out) {
    static const char *const verdicts[] = {"passed", "undecided", "regressed"};
    const struct trace *trace = diff->trace;
    struct verdict verdict = diff_verdict(diff);
    json_t *rows = allocated(json_array());
    for (size_t i = 0; i < rows_shown(diff, top); i++) {
        const struct diff_row *row = &diff->rows.items[i];
        json_append(rows,
                    json_pack("{s:o,s:o,s:o}", "name", json_text(trace_text(trace, row->name)),
                              "self", change_object(&row->self), "total",
                              change_object(&row->total)));
    }
    json_t *object = allocated(json_object());
    json_put(object, "event", json_text(trace_event_name(trace, diff->event)));
    json_put(object, "scale", allocated(json_real(diff->scale)));
    json_put(object, "all", change_object(&diff->whole.total));
    json_put(object, "before_runs", json_count(diff->runs[BEFORE]));
    json_put(object, "after_runs", json_count(diff->runs[AFTER]));
    json_put(object, "watched",
             diff->options.watch == WATCH_CHOSEN ? change_object(&diff->chosen.total) : NULL);
    json_put(object, "verdict",
             diff->options.fail_over >= 0 ? json_text(verdicts[verdict.kind]) : NULL);
    json_put(object, "grown", verdict.row ? json_trace_text(trace, verdict.row->name) : NULL);
    json_put(object, "rows", rows);
    json_write(object, out);
}

struct folded_pair {
    const char *stack;
    uint64_t weights[SIDES];
};

static int compare_stacks(const void *left, const void *right) {
    return strcmp(((const struct folded_pair *)left)->stack,
                  ((const struct folded_pair *)right)->stack);
}

void diff_write_folded(const struct fold folds[SIDES], double scale, FILE *out) {
    struct interner stacks = {0};
    AUTO_ARRAY ARRAY(struct folded_pair) pairs = {0};
    AUTO_ARRAY struct buffer text = {0};
    for (enum side side = BEFORE; side < SIDES; side++) {
        ARRAY_EACH(line, &folds[side].lines.list) {
            text.count = 0;
            for (uint32_t i = 0; i < line->depth; i++) {
                buffer_add_text(&text, interner_bytes(&folds[side].names, line->keys[i]));
                array_push(&text, i + 1 < line->depth ? ';' : ' ');
            }
            uint32_t id = interner_add(&stacks, text.items, text.count);
            if (!pairs.count || id > pairs.count)
                array_push(&pairs, (struct folded_pair){.stack = interner_bytes(&stacks, id)});
            pairs.items[id - 1].weights[side] = fold_weight(&folds[side], line);
        }
    }
    array_sort(&pairs, compare_stacks);
    ARRAY_EACH(pair, &pairs)
        fprintf(out, "%s%" PRIu64 " %.0Lf\n", pair->stack, pair->weights[BEFORE],
                (long double)pair->weights[AFTER] * scale);
    interner_deinit(&stacks);
}
