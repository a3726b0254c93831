#include "libtrace/analyze/diff.h"

#include <math.h>

// A profile has hundreds of functions, so at two deviations a dozen would stand out by chance.
static const double NOISE_DEVIATIONS = 3;

// A count of samples is roughly Poisson: its variance is itself, times the mean period squared.
static double variance(struct weight weight, double scale) {
    double period = (double)weight.period * scale;
    return weight.samples ? period * period / (double)weight.samples : 0;
}

static struct change change_of(const struct diff *diff, const struct weight weights[SIDES]) {
    uint64_t base = diff->whole.total_weight[BEFORE].period;
    double percent = base ? 100 / (double)base : 0;
    double before = (double)weights[BEFORE].period;
    double after = (double)weights[AFTER].period * diff->scale;
    double deviation = sqrt(variance(weights[BEFORE], 1) + variance(weights[AFTER], diff->scale));
    return (struct change){before * percent, after * percent,
                           fabs(after - before) <= NOISE_DEVIATIONS * deviation};
}

static double size_of(struct change change) {
    return fabs(change.after - change.before);
}

static int largest_first(const void *left, const void *right, void *trace) {
    const struct diff_row *a = left, *b = right;
    int order = COMPARE(size_of(b->self), size_of(a->self));
    order = order ? order : COMPARE(size_of(b->total), size_of(a->total));
    return order ? order : strcmp(trace_text(trace, a->name), trace_text(trace, b->name));
}

void diff_init(struct diff *diff, const struct report reports[SIDES], bool normalize) {
    struct trace *trace = reports[BEFORE].subjects.trace;
    *diff = (struct diff){
        .event = reports[BEFORE].event, .scale = 1, .whole.name = trace_add_text(trace, "[all]")};
    struct map numbers = {0};
    for (enum side side = BEFORE; side < SIDES; side++) {
        diff->whole.self_weight[side] = diff->whole.total_weight[side] = reports[side].all;
        ARRAY_EACH(row, &reports[side].rows) {
            string_id name = reports[side].subjects.list.items[row->subject].name;
            uint64_t *number = map_at(&numbers, name);
            *number = *number ? *number : diff->rows.count + 1;
            struct diff_row *both = array_at(&diff->rows, *number - 1);
            both->name = name;
            both->self_weight[side] = row->self;
            both->total_weight[side] = row->total;
        }
    }
    map_deinit(&numbers);
    if (normalize && reports[AFTER].all.period)
        diff->scale = (double)reports[BEFORE].all.period / (double)reports[AFTER].all.period;
    diff->whole.self = diff->whole.total = change_of(diff, diff->whole.total_weight);
    ARRAY_EACH(row, &diff->rows) {
        row->self = change_of(diff, row->self_weight);
        row->total = change_of(diff, row->total_weight);
    }
    array_sort_with(&diff->rows, largest_first, trace);
}

void diff_deinit(struct diff *diff) {
    array_deinit(&diff->rows);
}

static bool has_regressed(const struct diff_row *row, double percent) {
    return !row->self.is_noise && row->self.after - row->self.before > percent;
}

const struct diff_row *diff_regression(const struct diff *diff, double percent) {
    ARRAY_EACH(row, &diff->rows)
        if (has_regressed(row, percent))
            return row;
    return has_regressed(&diff->whole, percent) ? &diff->whole : NULL;
}
