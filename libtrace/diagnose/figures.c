#include "libtrace/diagnose/figures.h"

#include <inttypes.h>

void diagnosis_add_count(struct buffer *out, uint64_t count) {
    uint64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    buffer_add_decimal(out, count / unit);
    while ((unit /= 1000))
        buffer_format(out, ",%03" PRIu64, count / unit % 1000);
}

void diagnosis_add_share(struct buffer *out, uint64_t part, uint64_t whole) {
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part && percent < 0.1)
        buffer_add_text(out, "<0.1%");
    else
        buffer_format(out, "%.1f%%", part < whole && percent > 99.9 ? 99.9 : percent);
}
