// Welch's t-test: whether two sets of measurements have different means.
#pragma once

#include <stddef.h>

// Zeroed, it has none.
struct measurements {
    double sum, squares;
};

static inline void measurements_add(struct measurements *all, double value) {
    all->sum += value;
    all->squares += value * value;
}

struct spread {
    double mean, variance;
    size_t count;
};

// Of `count` values, two or more; those that were not added are 0. The variance is at least
// `least`.
struct spread spread_of(struct measurements all, size_t count, double least);

// The chance of a difference this large or larger in its direction, if the true means were equal.
double welch_chance(struct spread a, struct spread b);
