#include "libtrace/analyze/selection.h"

#include <ctype.h>
#include <fnmatch.h>

enum verdict { UNDECIDED, INCLUDED, EXCLUDED };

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

bool selection_init(struct selection *selection, const struct selection_options *options,
                    struct error *error) {
    *selection = (struct selection){.options = options};
    if (options->time && !time_window_init(&selection->window, options->time))
        return error_set(error, "--time takes FROM-TO, such as 1.5-3 or 10%%-50%%, not '%s'",
                         options->time);
    ARRAY_EACH(field, &options->fields)
        if (!strchr(*field, '=') || **field == '=')
            return error_set(error, "--field takes NAME=VALUE, not '%s'", *field);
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
    time_window_deinit(&selection->window);
    array_deinit(&selection->field_names);
    array_deinit(&selection->text);
}

bool selection_observe(struct selection *selection, const struct trace *trace,
                       const struct sample *sample, struct error *error) {
    if (selection->cpus.count && sample->cpu == NOT_RECORDED && !sample->span)
        return error_set(error, "--cpu: the input has samples without a CPU; record with "
                                "perf record --sample-cpu");
    if (!selection->options->time)
        return true;
    if (!sample->has_time && sample->event)
        return error_set(error, "--time: the input has samples without a time");
    if (sample->has_time)
        time_window_observe(&selection->window, trace, sample);
    selection->has_dropped_sums |= !sample->has_time;
    return true;
}

bool selection_needs_end(const struct selection *selection) {
    return selection->window.needs_end;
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

// A number may be given in decimal or in hex, whichever way it is shown. A text may be a glob.
static bool has_value(struct buffer *text, struct field_value value, const char *wanted) {
    if (field_is_number(value.field)) {
        const char *digits = wanted + (*wanted == '-');
        char *end;
        uint64_t number = strtoull(wanted, &end, text_starts_with(digits, "0x") ? 16 : 10);
        return isdigit((unsigned char)*digits) && !*end && number == field_take_number(&value);
    }
    text->count = 0;
    field_add_text(text, value);
    return strcmp(wanted, buffer_text(text)) == 0 ||
           (value.field->kind == FIELD_TEXT && fnmatch(wanted, buffer_text(text), 0) == 0);
}

static bool has_fields(struct selection *selection, struct trace *trace,
                       const struct payload *payload) {
    const struct text_list *fields = &selection->options->fields;
    __typeof__(&selection->field_names) names = &selection->field_names;
    for (size_t i = names->count; i < fields->count; i++)
        array_push(names, trace_add_bytes(trace, fields->items[i], strcspn(fields->items[i], "=")));
    ARRAY_EACH(name, names) {
        struct field_value value;
        bool is_listed = false, is_there = field_find(trace, payload, *name, &value);
        for (size_t i = 0; is_there && i < names->count; i++)
            is_listed |= names->items[i] == *name &&
                         has_value(&selection->text, value, strchrnul(fields->items[i], '=') + 1);
        if (!is_listed)
            return false;
    }
    return true;
}

static bool in_kernel(const struct trace *trace, stack_id id) {
    struct stack stack = stack_without_state(trace, trace_stack(trace, id));
    return stack.depth && trace_location_kind(trace, stack.locations[0]) == FRAME_KERNEL;
}

bool selection_apply(struct selection *selection, struct trace *trace, struct sample *sample) {
    const struct selection_options *options = selection->options;
    return includes_thread(selection, trace, sample->thread) &&
           in_ranges(&selection->cpus, sample->cpu) &&
           has_fields(selection, trace, sample->payload) &&
           (!options->time ||
            (sample->has_time && time_window_clip(&selection->window, trace, sample))) &&
           (options->user == options->kernel || options->kernel == in_kernel(trace, sample->stack));
}
