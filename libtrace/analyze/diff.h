// Compares two profiles by function name, so that two builds of a program compare.
#pragma once

#include "libtrace/analyze/report.h"

enum side { BEFORE, AFTER, SIDES };

// In percent of all of BEFORE.
struct change {
    double before, after;
    bool is_noise; // sampling alone could well make a difference this large
};

struct diff_row {
    string_id name;
    struct weight self_weight[SIDES], total_weight[SIDES];
    struct change self, total;
};

struct diff {
    ARRAY(struct diff_row) rows; // the largest change in self first
    struct diff_row whole;
    event_id event; // of BEFORE
    double scale;   // what AFTER's periods are multiplied by
};

// The reports are finished, by function name alone, whole, and of one trace.
void diff_init(struct diff *diff, const struct report reports[SIDES], bool normalize);
void diff_deinit(struct diff *diff);

// The row, or the whole, whose self has grown most, if that is more than both `percent` and noise.
const struct diff_row *diff_regression(const struct diff *diff, double percent);
