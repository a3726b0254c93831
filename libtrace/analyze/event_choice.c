#include "libtrace/analyze/event_choice.h"

enum verdict { UNDECIDED, INCLUDED, EXCLUDED };

void event_choice_deinit(struct event_choice *choice) {
    array_deinit(&choice->verdicts);
}

// A tracepoint's name has a colon too, but not only modifiers after it.
static bool is_variant(const char *name, const char *wanted) {
    if (!text_starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    return *rest == '/' || *rest == ',' ||
           (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWebR")]);
}

static bool means(const struct trace *trace, const char *wanted, event_id event) {
    string_id exact = interner_find(&trace->strings, wanted, strlen(wanted));
    if (exact && map_get(&trace->event_by_name, exact))
        return trace_event(trace, event)->name == exact;
    const char *name = trace_event_name(trace, event), *pmu_end = strchr(name, '/');
    return is_variant(name, wanted) || (pmu_end && is_variant(pmu_end + 1, wanted));
}

bool event_choice_includes(struct event_choice *choice, const struct trace *trace, event_id event) {
    if (!choice->names.count)
        return true;
    uint8_t *verdict = array_at(&choice->verdicts, event);
    if (*verdict == UNDECIDED) {
        *verdict = EXCLUDED;
        ARRAY_EACH(name, &choice->names)
            *verdict = means(trace, *name, event) ? INCLUDED : *verdict;
    }
    return *verdict == INCLUDED;
}

bool event_choice_passes_over(struct event_choice *choice, const struct trace *trace,
                              event_id event) {
    ARRAY_EACH(name, &choice->names)
        if (is_variant(trace_event_name(trace, event), *name))
            return !event_choice_includes(choice, trace, event);
    return false;
}

event_id event_choice_sum(struct event_choice *choice, event_id event) {
    if (choice->names.count && !choice->sum)
        choice->sum = event;
    return choice->sum ? choice->sum : event;
}

const char *event_choice_absent(const struct event_choice *choice, const struct trace *trace) {
    ARRAY_EACH(name, &choice->names) {
        event_id event = 1;
        while (event < trace->events.count && !means(trace, *name, event))
            event++;
        if (event == trace->events.count)
            return *name;
    }
    return NULL;
}

void event_list_add(struct buffer *list, const struct trace *trace, event_id event) {
    enum { LONG_ENOUGH = 200 };
    if (list->count < LONG_ENOUGH)
        buffer_format(list, "%s%s", list->count ? ", " : "", trace_event_name(trace, event));
    else if (!text_ends_with(buffer_text(list), "..."))
        buffer_add_text(list, ", ...");
}
