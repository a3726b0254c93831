// The second half of a diagnosis: the words of a finding. Whatever the explain_ function for its
// reason leaves empty comes from reason.def and the module's attempts.
#pragma once

#include "libtrace/diagnose/advice.h"

void explain(const struct diagnosis *diagnosis, struct diagnosis_finding *finding);

void explain_interpreter(struct subject *subject);
void explain_file(struct subject *subject);
void explain_generated_code(struct subject *subject);
void explain_cut_stack(struct subject *subject);
void explain_workers(struct subject *subject);
void explain_doubt(struct subject *subject);
void explain_recording(struct subject *subject);
void explain_waiting(struct subject *subject);
void explain_python(struct subject *subject);
void explain_python_lines(struct subject *subject);

// The remedy for a file that lacks symbols or debug info.
void advise_debug_info(struct subject *subject);
