// Compares two profiles by function name, so that two builds of a program compare. Each side is the
// mean of one or more runs.
#pragma once

#include "libtrace/analyze/report.h"
#include "libtrace/analyze/welch.h"

enum side { BEFORE, AFTER, SIDES };

// In percent of all of BEFORE.
struct change {
    double before, after;
    bool is_noise; // chance alone could well make a difference this large
};

struct amount {
    struct weight weights[SIDES]; // of all runs together
    struct measurements runs[SIDES];
    struct change change;
};

struct diff_row {
    string_id name;
    struct amount self, total;
};

// What fails the gate if it grows.
enum watch { WATCH_EACH, WATCH_WHOLE, WATCH_CHOSEN };

struct diff_options {
    bool normalize;
    enum watch watch;
    double fail_over; // in percent; negative for no gate
};

// Zeroed but for the first two, it has no runs.
struct diff {
    struct trace *trace;
    struct diff_options options;

    ARRAY(struct diff_row) rows; // the largest change in self first
    struct diff_row whole, chosen;
    event_id event; // of BEFORE
    size_t runs[SIDES];
    double scale; // what AFTER's periods are multiplied by

    struct map row_numbers;
};

// The report is finished, by function name alone, and whole. `chosen` is the weight of the chosen
// functions.
void diff_add_run(struct diff *diff, enum side side, const struct report *report,
                  struct weight chosen);
void diff_finish(struct diff *diff);
void diff_deinit(struct diff *diff);

// Whether noise is judged by the spread between runs, and not by that of sampling.
static inline bool diff_has_spread(const struct diff *diff) {
    return diff->runs[BEFORE] > 1 && diff->runs[AFTER] > 1;
}

struct verdict {
    enum {
        VERDICT_PASSED,
        VERDICT_UNDECIDED,
        VERDICT_REGRESSED
    } kind;                     // undecided: over the limit, but within noise
    const struct diff_row *row; // the one that has grown most, unless it passed
};

struct verdict diff_verdict(const struct diff *diff);
