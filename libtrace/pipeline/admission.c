#include "libtrace/pipeline/admission.h"

void admission_init(struct admission *admission, struct trace *trace,
                    const struct pipeline_options *options) {
    *admission = (struct admission){.trace = trace,
                                    .options = options,
                                    .field = trace_add_text(trace, options->field),
                                    .weight = trace_add_text(trace, options->weight)};
}

bool admission_has_fields(const struct admission *admission, const struct payload *payload) {
    struct field_value value;
    return (!admission->field || field_find(admission->trace, payload, admission->field, &value)) &&
           (!admission->weight ||
            (field_find(admission->trace, payload, admission->weight, &value) &&
             field_is_number(value.field)));
}

static void weigh(struct admission *admission, struct sample *sample) {
    struct field_value value;
    if (!field_find(admission->trace, sample->payload, admission->weight, &value))
        return;
    sample->period = field_take_number(&value);
    if (value.field->kind != FIELD_SIGNED || (int64_t)sample->period >= 0)
        return;
    sample->period = 0;
    if (!admission->has_told_of_negative)
        listener_notice(&admission->options->search.listener,
                        "samples whose %s is negative weigh nothing", admission->options->weight);
    admission->has_told_of_negative = true;
}

static event_id derived_event(struct admission *admission) {
    if (!admission->derived) {
        const char *name = admission->options->spans == SPANS_AS_WAIT ? WAIT_EVENT : WALL_EVENT;
        admission->derived = trace_add_event(
            admission->trace, (struct event){.name = trace_add_text(admission->trace, name),
                                             .unit = UNIT_NANOSECONDS});
    }
    return admission->derived;
}

bool admission_admit(struct admission *admission, struct sample *sample) {
    if (admission->weight)
        weigh(admission, sample);
    if (!sample->span)
        return true;
    enum span_use use = admission->options->spans;
    // A stream of `wall` has the waits too, but one of `wait` lacks the rest.
    if ((use == SPANS_AS_WAIT && span_is_wait(sample->span)) ||
        (use == SPANS_AS_WALL && !sample->event))
        sample->event = derived_event(admission);
    return sample->event || use == SPANS_PASSED;
}

void admission_update(struct admission *admission) {
    struct trace *trace = admission->trace;
    if (admission->options->spans < SPANS_AS_WAIT)
        return;
    // The last recording may not have got as far as saying.
    for (size_t id = admission->recordings_seen; id < trace->recordings.count; id++)
        if (trace->recordings.items[id]->has_spans)
            derived_event(admission);
    admission->recordings_seen = trace->recordings.count - 1;
    // Its stacks are those of the other events, and so is the advice about them.
    while (admission->derived && admission->events_seen < trace->events.count) {
        struct event other = trace->events.items[admission->events_seen++];
        other.name = trace_event(trace, admission->derived)->name;
        other.flags &= EVENT_HAS_CALL_CHAINS | EVENT_EXCLUDES_KERNEL;
        trace_add_event(trace, other);
    }
}
