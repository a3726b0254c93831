#include "tools/cli/chosen.h"

#include "tools/cli/message.h"

static void hold(struct chosen_samples *chosen, const struct sample *sample) {
    struct error error;
    if (chosen->state == NONE_HELD && !spool_init(&chosen->spool, &error))
        fail("%s, or give --event the event's whole name", error.message);
    chosen->state = HOLDING;
    spool_add(&chosen->spool, sample, chosen->suspended);
}

// False when all have been given.
static bool release(struct chosen_samples *chosen, struct event_choice *events,
                    const struct trace *trace, struct sample *sample) {
    while (spool_next(&chosen->spool, sample, &chosen->suspended))
        if (event_choice_see(events, trace, sample->event) != EVENT_EXCLUDED)
            return true;
    struct error error;
    if (!spool_deinit(&chosen->spool, &error))
        fail("%s", error.message);
    chosen->state = NONE_HELD;
    return false;
}

enum pipeline_step chosen_samples_next(struct chosen_samples *chosen, struct event_choice *events,
                                       struct pipeline *pipeline, struct sample *sample) {
    const struct trace *trace = pipeline_trace(pipeline);
    while (chosen->state != RELEASING) {
        enum pipeline_step step = pipeline_next(pipeline, sample);
        if (step != PIPELINE_SAMPLE) {
            if (chosen->state == NONE_HELD)
                return step;
            spool_rewind(&chosen->spool);
            chosen->state = RELEASING;
            chosen->after_release = step;
            break;
        }
        chosen->suspended = pipeline_suspended(pipeline);
        enum event_verdict verdict = event_choice_see(events, trace, sample->event);
        if (verdict == EVENT_INCLUDED && chosen->state == NONE_HELD)
            return PIPELINE_SAMPLE;
        if (verdict != EVENT_EXCLUDED)
            hold(chosen, sample);
    }
    return release(chosen, events, trace, sample) ? PIPELINE_SAMPLE : chosen->after_release;
}
