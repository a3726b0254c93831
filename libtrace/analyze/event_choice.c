#include "libtrace/analyze/event_choice.h"

void event_choice_deinit(struct event_choice *choice) {
    array_deinit(&choice->has_exact);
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

static bool may_mean(const char *wanted, const char *name) {
    const char *pmu_end = strchr(name, '/');
    return strcmp(name, wanted) == 0 || is_variant(name, wanted) ||
           (pmu_end && is_variant(pmu_end + 1, wanted));
}

static enum event_verdict judge(const struct event_choice *choice, const char *name) {
    enum event_verdict verdict = choice->names.count ? EVENT_EXCLUDED : EVENT_INCLUDED;
    for (size_t i = 0; i < choice->names.count; i++) {
        if (strcmp(name, choice->names.items[i]) == 0)
            return EVENT_INCLUDED;
        if (may_mean(choice->names.items[i], name) &&
            !(i < choice->has_exact.count && choice->has_exact.items[i]))
            verdict = EVENT_UNLESS_EXACT;
    }
    return verdict;
}

enum event_verdict event_choice_see(struct event_choice *choice, const struct trace *trace,
                                    event_id event) {
    if (*array_at(&choice->verdicts, event))
        return choice->verdicts.items[event];
    const char *name = trace_event_name(trace, event);
    for (size_t i = 0; i < choice->names.count; i++) {
        if (strcmp(name, choice->names.items[i]) == 0 && !*array_at(&choice->has_exact, i)) {
            choice->has_exact.items[i] = true;
            choice->verdicts.count = 0;
        }
    }
    return *array_at(&choice->verdicts, event) = (uint8_t)judge(choice, name);
}

bool event_choice_includes(const struct event_choice *choice, const struct trace *trace,
                           event_id event) {
    return judge(choice, trace_event_name(trace, event)) != EVENT_EXCLUDED;
}

bool event_choice_passes_over(const struct event_choice *choice, const struct trace *trace,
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
        while (event < trace->events.count && !may_mean(*name, trace_event_name(trace, event)))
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
