// The samples of the events that --event names, whatever the order of the inputs.
//
// Whether "cycles" also means "cycles:u" depends on whether any input has a sample of just
// "cycles". So once a sample of "cycles:u" comes before any such, samples are held in a temporary
// file.
#pragma once

#include "formats/spool.h"
#include "libtrace/analyze/event_choice.h"
#include "libtrace/pipeline/pipeline.h"

// Zeroed, it holds nothing.
struct chosen_samples {
    enum { NONE_HELD, HOLDING, RELEASING } state;
    struct spool spool;
    enum pipeline_step after_release;
    const struct suspended_unwind *suspended; // of the last sample that was given
};

// As pipeline_next. At a pause the held samples are given, since a live reader cannot wait.
enum pipeline_step chosen_samples_next(struct chosen_samples *chosen, struct event_choice *events,
                                       struct pipeline *pipeline, struct sample *sample);
