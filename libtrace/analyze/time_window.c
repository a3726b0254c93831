#include "libtrace/analyze/time_window.h"

#include <ctype.h>
#include <math.h>

#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/text.h"

// perf prints microseconds, unless it is asked for more.
enum { PERF_DECIMALS = 6 };

struct timeline {
    uint64_t first, last;
    bool is_started;
};

// Samples count from the first of them. Spans count from where they start, which is before that.
struct timelines {
    struct timeline samples, spans;
    uint64_t timestamp_unit; // nanoseconds in a unit of the bounds, if they are timestamps; else 0
    bool is_settled;
};

static void parse_bound(const char **text, struct time_bound *bound) {
    if (!isdigit((unsigned char)**text) && **text != '.')
        return;
    char *end;
    bound->amount = strtold(*text, &end);
    const char *point = *text + strspn(*text, "0123456789");
    bound->decimals = *point == '.' ? strspn(point + 1, "0123456789") : 0;
    bound->unit = *end == '%'                   ? BOUND_PERCENT
                  : text_starts_with(end, "ns") ? BOUND_NANOSECONDS
                                                : BOUND_SECONDS;
    *text = end + (bound->unit == BOUND_NANOSECONDS ? 2 : *end == '%' || *end == 's');
}

static bool has_unit(const struct time_window *window, unsigned unit) {
    return window->from.unit == unit || window->to.unit == unit;
}

bool time_window_init(struct time_window *window, const char *text) {
    *window = (struct time_window){0};
    parse_bound(&text, &window->from);
    window->has_comma = *text == ',';
    if (*text != '-' && !window->has_comma)
        return false;
    text++;
    parse_bound(&text, &window->to);
    window->needs_end = has_unit(window, BOUND_PERCENT);
    if (window->needs_end && (window->has_comma || has_unit(window, BOUND_NANOSECONDS)))
        return false;
    bool are_alike = (window->from.unit == BOUND_PERCENT) == (window->to.unit == BOUND_PERCENT);
    return !*text && (!are_alike || !window->to.unit || window->from.amount <= window->to.amount);
}

void time_window_deinit(struct time_window *window) {
    array_deinit(&window->recordings);
}

static const struct time_bound *first_bound(const struct time_window *window) {
    return window->from.unit ? &window->from : &window->to;
}

// The unit in which the bounds look like timestamps of a recording that starts then, or 0.
static uint64_t likely_unit(const struct time_window *window, uint64_t first) {
    const struct time_bound *bound = first_bound(window);
    if (has_unit(window, BOUND_NANOSECONDS))
        return 1;
    if (has_unit(window, BOUND_PERCENT))
        return 0;
    if (!bound->decimals && bound->amount > 0 && bound->amount * 2 >= first)
        return 1;
    bool is_perfs = bound->decimals >= PERF_DECIMALS && bound->amount * 2 * SECOND >= first;
    return window->has_comma || is_perfs ? SECOND : 0;
}

static bool is_surely_timestamps(const struct time_window *window) {
    return window->has_comma || has_unit(window, BOUND_NANOSECONDS);
}

static void extend(struct timeline *line, uint64_t first, uint64_t last) {
    if (!line->is_started)
        *line = (struct timeline){.first = first, .last = first, .is_started = true};
    line->last = last > line->last ? last : line->last;
}

static uint64_t end_of(const struct sample *sample) {
    uint64_t length = sample->span > SPAN_SAMPLED ? sample->period : 0;
    return length > UINT64_MAX - sample->time ? UINT64_MAX : sample->time + length;
}

void time_window_observe(struct time_window *window, const struct trace *trace,
                         const struct sample *sample) {
    recording_id id = trace_thread(trace, sample->thread)->recording;
    struct timelines *lines = array_at(&window->recordings, id);
    if (!lines->spans.is_started) {
        uint64_t start = trace_recording(trace, id)->spans_from ?: sample->time;
        extend(&lines->spans, start, start);
        lines->timestamp_unit = likely_unit(window, start);
        window->needs_end |= lines->timestamp_unit && !is_surely_timestamps(window);
    }
    extend(&lines->spans, 0, end_of(sample));
    if (!sample->span)
        extend(&lines->samples, sample->time, sample->time);
}

static long double resolve(struct time_bound bound, const struct timelines *lines,
                           const struct timeline *line) {
    if (lines->timestamp_unit)
        return roundl(bound.amount * lines->timestamp_unit);
    // One more than the length, so that 100% takes in the last sample.
    long double length = (long double)(line->last - line->first) + 1;
    return line->first +
           roundl(bound.amount * (bound.unit == BOUND_PERCENT ? length / 100 : SECOND));
}

// A bound that is within the recording's length counts from its start, whatever it looks like.
static void settle_meaning(const struct time_window *window, struct timelines *lines) {
    if (!is_surely_timestamps(window) &&
        first_bound(window)->amount * SECOND <= lines->spans.last - lines->spans.first)
        lines->timestamp_unit = 0;
}

bool time_window_clip(struct time_window *window, struct trace *trace, struct sample *sample) {
    recording_id id = trace_thread(trace, sample->thread)->recording;
    struct timelines *lines = array_at(&window->recordings, id);
    struct recording *recording = trace_recording(trace, id);
    if (!lines->is_settled) {
        lines->is_settled = true;
        settle_meaning(window, lines);
        long double start = window->from.unit ? resolve(window->from, lines, &lines->spans) : 0;
        if (recording->spans_from && start > recording->spans_from && start < UINT64_MAX)
            recording->spans_from = (uint64_t)start;
    }
    const struct timeline *line = sample->span ? &lines->spans : &lines->samples;
    long double from = window->from.unit ? resolve(window->from, lines, line) : 0;
    long double to = window->to.unit ? resolve(window->to, lines, line) : INFINITY;
    uint64_t end = end_of(sample);
    if (end == sample->time) {
        uint64_t time =
            lines->timestamp_unit || sample->time > line->first ? sample->time : line->first;
        return time >= from && (time < to || (lines->timestamp_unit && time == to));
    }
    if (end <= from || sample->time >= to || from >= to)
        return false;
    sample->time = sample->time < from ? (uint64_t)from : sample->time;
    sample->period = (end > to ? (uint64_t)to : end) - sample->time;
    return true;
}
