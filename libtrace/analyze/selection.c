#include "libtrace/analyze/selection.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

enum verdict { UNDECIDED, INCLUDED, EXCLUDED };

struct time_span {
    uint64_t first, last;
    bool started;
};

static bool parse_number(const char **text, uint64_t *number) {
    char *end;
    bool has_digit = isdigit((unsigned char)**text);
    *number = strtoull(*text, &end, 10);
    *text = end;
    return has_digit;
}

static bool parse_list(const char *text, number_ranges *ranges) {
    do {
        struct number_range range;
        if (!parse_number(&text, &range.first))
            return false;
        range.last = range.first;
        if (*text == '-') {
            text++;
            if (!parse_number(&text, &range.last) || range.last < range.first)
                return false;
        }
        array_push(ranges, range);
    } while (*text++ == ',');
    return !text[-1];
}

static bool parse_lists(const char *option, const struct text_list *lists, number_ranges *ranges,
                        struct error *error) {
    ARRAY_EACH(list, lists)
        if (!parse_list(*list, ranges))
            return error_set(error, "%s takes numbers such as 1,4-7, not '%s'", option, *list);
    return true;
}

// Leaves a bound that is not there as it is.
static void parse_bound(const char **text, struct time_bound *bound) {
    if (!isdigit((unsigned char)**text) && **text != '.')
        return;
    char *end;
    bound->amount = strtod(*text, &end);
    bound->in_percent = *end == '%';
    *text = end + (*end == '%' || *end == 's');
}

static bool parse_time(struct selection *selection, const char *text) {
    parse_bound(&text, &selection->from);
    if (*text++ != '-')
        return false;
    parse_bound(&text, &selection->to);
    bool comparable = selection->from.in_percent == selection->to.in_percent;
    return !*text && (!comparable || selection->from.amount <= selection->to.amount);
}

bool selection_init(struct selection *selection, const struct selection_options *options,
                    struct error *error) {
    *selection = (struct selection){.options = options, .to.amount = INFINITY};
    if (options->time && !parse_time(selection, options->time))
        return error_set(error, "--time takes FROM-TO, such as 1.5-3 or 10%%-50%%, not '%s'",
                         options->time);
    if (options->user && options->kernel)
        return error_set(error, "--user and --kernel exclude each other");
    return parse_lists("--pid", &options->pids, &selection->pids, error) &&
           parse_lists("--tid", &options->tids, &selection->tids, error) &&
           parse_lists("--cpu", &options->cpus, &selection->cpus, error);
}

void selection_deinit(struct selection *selection) {
    array_deinit(&selection->pids);
    array_deinit(&selection->tids);
    array_deinit(&selection->cpus);
    array_deinit(&selection->thread_verdicts);
    array_deinit(&selection->spans);
}

bool selection_observe(struct selection *selection, const struct trace *trace,
                       const struct sample *sample, struct error *error) {
    if (selection->cpus.count && sample->cpu == NOT_RECORDED)
        return error_set(error, "--cpu: the input has samples without a CPU; record with "
                                "perf record --sample-cpu");
    if (!selection->options->time)
        return true;
    if (!sample->has_time)
        return error_set(error, "--time: the input has samples without a time");
    struct time_span *span =
        array_at(&selection->spans, trace_thread(trace, sample->thread)->recording);
    if (!span->started)
        *span = (struct time_span){sample->time, sample->time, true};
    if (sample->time > span->last)
        span->last = sample->time;
    return true;
}

bool selection_needs_end(const struct selection *selection) {
    return selection->from.in_percent || selection->to.in_percent;
}

static bool in_ranges(const number_ranges *ranges, int32_t number) {
    ARRAY_EACH(range, ranges)
        if (number >= 0 && (uint64_t)number >= range->first && (uint64_t)number <= range->last)
            return true;
    return !ranges->count;
}

static bool has_comm(const struct text_list *comms, const char *comm) {
    ARRAY_EACH(wanted, comms)
        if (strcmp(*wanted, comm) == 0 || fnmatch(*wanted, comm, 0) == 0)
            return true;
    return !comms->count;
}

static bool has_labels(const struct text_list *labels, const struct trace *trace,
                       recording_id recording) {
    ARRAY_EACH(label, labels) {
        AUTO_FREE char *key = allocated(strndup(*label, strcspn(*label, "=")));
        AUTO_FREE char *actual =
            allocate_format("%s=%s", key, trace_text(trace, trace_label(trace, recording, key)));
        bool listed = false;
        ARRAY_EACH(other, labels)
            listed |= strcmp(*other, actual) == 0;
        if (!listed)
            return false;
    }
    return true;
}

static bool includes_thread(struct selection *selection, const struct trace *trace, thread_id id) {
    uint8_t *verdict = array_at(&selection->thread_verdicts, id);
    if (*verdict == UNDECIDED) {
        const struct thread *thread = trace_thread(trace, id);
        bool included =
            in_ranges(&selection->pids, thread->pid) && in_ranges(&selection->tids, thread->tid) &&
            (has_comm(&selection->options->comms, trace_text(trace, thread->comm)) ||
             has_comm(&selection->options->comms, trace_text(trace, thread_title(thread)))) &&
            has_labels(&selection->options->labels, trace, thread->recording);
        *verdict = included ? INCLUDED : EXCLUDED;
    }
    return *verdict == INCLUDED;
}

static double nanoseconds(struct time_bound bound, const struct time_span *span) {
    // One more than the span, so that 100% takes in the last sample.
    return round(bound.amount *
                 (bound.in_percent ? ((double)(span->last - span->first) + 1) / 100 : 1e9));
}

static bool includes_time(const struct selection *selection, const struct trace *trace,
                          const struct sample *sample) {
    const struct time_span *span =
        &selection->spans.items[trace_thread(trace, sample->thread)->recording];
    double since = sample->time > span->first ? (double)(sample->time - span->first) : 0;
    return since >= nanoseconds(selection->from, span) && since < nanoseconds(selection->to, span);
}

static bool in_kernel(const struct trace *trace, stack_id id) {
    struct stack stack = trace_stack(trace, id);
    return stack.depth && trace_location_kind(trace, stack.locations[0]) == FRAME_KERNEL;
}

bool selection_includes(struct selection *selection, const struct trace *trace,
                        const struct sample *sample) {
    const struct selection_options *options = selection->options;
    return includes_thread(selection, trace, sample->thread) &&
           in_ranges(&selection->cpus, sample->cpu) &&
           (!options->time || includes_time(selection, trace, sample)) &&
           (options->user == options->kernel || options->kernel == in_kernel(trace, sample->stack));
}
