#include "libtrace/analyze/welch.h"

#include <math.h>

struct spread spread_of(struct measurements all, size_t count, double least) {
    double mean = all.sum / (double)count;
    return (struct spread){mean, fmax((all.squares - all.sum * mean) / (double)(count - 1), least),
                           count};
}

// The upper tail of Student's distribution, by the finite series for whole degrees of freedom.
static double student_tail(double t, unsigned degrees) {
    double angle = atan(t / sqrt(degrees)), cosine = cos(angle);
    double term = degrees % 2 ? cosine : 1, sum = 0;
    for (unsigned power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    double inside = degrees % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
    return fmax(0, (1 - inside) / 2);
}

double welch_chance(struct spread a, struct spread b) {
    double of_a = a.variance / (double)a.count, of_b = b.variance / (double)b.count,
           both = of_a + of_b;
    if (both <= 0)
        return a.mean == b.mean ? 0.5 : 0;
    double degrees =
        both * both / (of_a * of_a / (double)(a.count - 1) + of_b * of_b / (double)(b.count - 1));
    // Rounding down errs on the side of caution; the small term keeps a whole number from slipping.
    return student_tail(fabs(a.mean - b.mean) / sqrt(both), (unsigned)fmax(1, degrees + 1e-9));
}
