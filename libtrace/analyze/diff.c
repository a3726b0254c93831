#include "libtrace/analyze/diff.h"

#include <math.h>

#include "libtrace/model/span.h"

// A profile has hundreds of functions, so at two deviations a dozen would stand out by chance.
static const double NOISE_DEVIATIONS = 3;

// The chance that anything at all is said to have grown when nothing has.
static const double FALSE_ALARMS = 0.025;

static const double LEAST_PERCENT_TESTED = 1;

static const double COARSEST_SPAN = 1e7; // nanoseconds

static void add_amount(struct amount *amount, enum side side, struct weight weight, double scale) {
    weight_add(&amount->weights[side], weight);
    measurements_add(&amount->runs[side], (double)weight.period * scale);
}

static void add_row(struct diff_row *row, enum side side, struct weight self, struct weight total,
                    double scale) {
    add_amount(&row->self, side, self, scale);
    add_amount(&row->total, side, total, scale);
}

void diff_add_run(struct diff *diff, enum side side, const struct report *report,
                  struct weight chosen) {
    double scale =
        diff->options.normalize && report->all.period ? 1 / (double)report->all.period : 1;
    diff->event = diff->event ?: report->event;
    diff->runs[side]++;
    add_row(&diff->whole, side, report->all, report->all, scale);
    add_row(&diff->chosen, side, chosen, chosen, scale);
    ARRAY_EACH(row, &report->rows) {
        string_id name = report->subjects.list.items[row->subject].name;
        uint64_t *number = map_at(&diff->row_numbers, name);
        *number = *number ? *number : diff->rows.count + 1;
        struct diff_row *both = array_at(&diff->rows, *number - 1);
        both->name = name;
        add_row(both, side, row->self, row->total, scale);
    }
}

// A wait is timed and not sampled, so however long it is, it is no coarser than a slow CPU sample.
static double mean_period(const struct diff *diff, struct weight weight) {
    double mean = weight.samples ? (double)weight.period / (double)weight.samples : 0;
    return event_is_of_spans(diff->trace, diff->event) ? fmin(mean, COARSEST_SPAN) : mean;
}

// A count of samples is roughly Poisson: its variance is itself, times the mean period squared.
static double variance(const struct diff *diff, struct weight weight, double scale) {
    return (double)weight.period * mean_period(diff, weight) * scale * scale;
}

static void measure(const struct diff *diff, struct amount *amount) {
    uint64_t base = diff->whole.total.weights[BEFORE].period;
    double percent = base ? 100 / (double)base : 0;
    double before = (double)amount->weights[BEFORE].period,
           after = (double)amount->weights[AFTER].period * diff->scale;
    double deviation = sqrt(variance(diff, amount->weights[BEFORE], 1) +
                            variance(diff, amount->weights[AFTER], diff->scale));
    amount->change = (struct change){before * percent, after * percent,
                                     fabs(after - before) <= NOISE_DEVIATIONS * deviation};
}

// A run is measured no finer than to a sample, even if all agree.
static struct spread spread_on(const struct diff *diff, const struct amount *amount,
                               enum side side) {
    struct weight all = diff->whole.total.weights[side];
    double sample =
        diff->whole.total.runs[side].sum * mean_period(diff, all) / (double)(all.period ?: 1);
    return spread_of(amount->runs[side], diff->runs[side], sample * sample);
}

// Bonferroni's correction: the chance is shared out among all that are tested.
static void test(const struct diff *diff, struct amount *amount, size_t tested) {
    double chance = welch_chance(spread_on(diff, amount, BEFORE), spread_on(diff, amount, AFTER));
    amount->change.is_noise = chance * (double)tested > FALSE_ALARMS;
}

// One that is too small to fail the gate takes no share of that chance. This looks at both sides
// together, so it does not bias the test.
static bool is_large(const struct diff *diff, const struct amount *amount) {
    return amount->change.before + amount->change.after >
           (diff->options.fail_over < 0 ? LEAST_PERCENT_TESTED : diff->options.fail_over);
}

static void test_all(struct diff *diff) {
    size_t large = 1, all = 1 + diff->rows.count;
    ARRAY_EACH(row, &diff->rows)
        large += is_large(diff, &row->self);
    ARRAY_EACH(row, &diff->rows) {
        test(diff, &row->self, is_large(diff, &row->self) ? large : all);
        test(diff, &row->total, is_large(diff, &row->total) ? large : all);
    }
    test(diff, &diff->whole.self, diff->options.watch == WATCH_WHOLE ? 1 : large);
    test(diff, &diff->chosen.self, 1);
}

static double growth_of(const struct amount *amount) {
    return amount->change.after - amount->change.before;
}

static int largest_first(const void *left, const void *right, void *trace) {
    const struct diff_row *a = left, *b = right;
    int order = COMPARE(fabs(growth_of(&b->self)), fabs(growth_of(&a->self)));
    order = order ? order : COMPARE(fabs(growth_of(&b->total)), fabs(growth_of(&a->total)));
    return order ? order : strcmp(trace_text(trace, a->name), trace_text(trace, b->name));
}

void diff_finish(struct diff *diff) {
    const struct weight *all = diff->whole.total.weights;
    diff->whole.name = trace_add_text(diff->trace, "[all]");
    diff->chosen.name = trace_add_text(diff->trace, "[watched]");
    diff->scale = diff->options.normalize && all[AFTER].period
                      ? (double)all[BEFORE].period / (double)all[AFTER].period
                      : (double)diff->runs[BEFORE] / (double)diff->runs[AFTER];
    measure(diff, &diff->whole.self);
    measure(diff, &diff->chosen.self);
    ARRAY_EACH(row, &diff->rows) {
        measure(diff, &row->self);
        measure(diff, &row->total);
    }
    if (diff_has_spread(diff))
        test_all(diff);
    diff->whole.total = diff->whole.self;
    diff->chosen.total = diff->chosen.self;
    array_sort_with(&diff->rows, largest_first, diff->trace);
}

void diff_deinit(struct diff *diff) {
    array_deinit(&diff->rows);
    map_deinit(&diff->row_numbers);
}

static void judge(const struct diff *diff, const struct diff_row *row, struct verdict *worst) {
    struct verdict verdict = {row->self.change.is_noise ? VERDICT_UNDECIDED : VERDICT_REGRESSED,
                              row};
    if (diff->options.fail_over >= 0 && growth_of(&row->self) > diff->options.fail_over &&
        verdict.kind > worst->kind)
        *worst = verdict;
}

struct verdict diff_verdict(const struct diff *diff) {
    struct verdict worst = {VERDICT_PASSED, NULL};
    ARRAY_EACH(row, &diff->rows)
        if (diff->options.watch == WATCH_EACH)
            judge(diff, row, &worst);
    judge(diff, diff->options.watch == WATCH_CHOSEN ? &diff->chosen : &diff->whole, &worst);
    return worst;
}
