#include "libtrace/diagnose/diagnosis.h"

#include "libtrace/diagnose/diagnosis_count.h"
#include "libtrace/diagnose/explain.h"
#include "libtrace/diagnose/figures.h"

void diagnosis_init(struct diagnosis *diagnosis, const struct trace *trace) {
    *diagnosis = (struct diagnosis){.trace = trace};
}

void diagnosis_deinit(struct diagnosis *diagnosis) {
    ARRAY_EACH(finding, &diagnosis->findings) {
        array_deinit(&(*finding)->title);
        array_deinit(&(*finding)->evidence);
        array_deinit(&(*finding)->remedy);
        array_deinit(&(*finding)->command);
        array_deinit(&(*finding)->shortcut);
        free(*finding);
    }
    ARRAY_EACH(cause, &diagnosis->causes)
        array_deinit(&cause->findings);
    array_deinit(&diagnosis->findings);
    array_deinit(&diagnosis->causes);
    array_deinit(&diagnosis->modules);
    profile_deinit(&diagnosis->profile);
    array_deinit(&diagnosis->first_threads);
    map_deinit(&diagnosis->recording_samples);
    array_deinit(&diagnosis->languages);
    python_gaps_deinit(&diagnosis->python);
}

void diagnosis_add(struct diagnosis *diagnosis, const struct sample *sample) {
    profile_add(&diagnosis->profile, sample, 0);
    if (diagnosis->first_threads.count < diagnosis->profile.rows.count)
        array_push(&diagnosis->first_threads, sample->thread);
    recording_id recording = trace_thread(diagnosis->trace, sample->thread)->recording;
    *map_at(&diagnosis->recording_samples, map_key(sample->event, recording)) += sample->count;
    python_gaps_add(&diagnosis->python, diagnosis->trace, sample);
}

// What each kind of loss weighs beside a sample whose leaf has no name. Those under 0.01 never
// outrank unnamed leaves that matter, even if they are in every stack.
static const double python_weight = 0.25, cut_weight = 0.2, caller_weight = 0.009,
                    doubt_weight = 0.005, lines_weight = 0.002;

// The shares from which a loss matters.
static const double serious_share = 0.01, mild_share = 0.1, never = 2, always = 0;

static struct impact weigh(enum impact_scope scope, uint64_t part, uint64_t whole, double weight,
                           double threshold) {
    double share = whole ? (double)part / (double)whole : 0;
    return (struct impact){scope, part, whole, share * weight, share >= threshold};
}

static struct impact weigh_unnamed(const struct tally *tally, uint64_t all, double as_caller) {
    struct impact leaves = weigh(IMPACT_LEAVES, tally->leaf_samples, all, 1, serious_share);
    struct impact callers =
        weigh(IMPACT_CALLERS, tally->caller_samples, all, as_caller, serious_share);
    leaves.weight = callers.weight = leaves.weight + callers.weight;
    callers.part = tally->samples;
    return leaves.matters || (leaves.part && !callers.matters) ? leaves : callers;
}

// Lines are not expected of the kernel or the vdso.
static struct impact weigh_lines(const struct module *module, const struct tally *tally,
                                 uint64_t all) {
    bool expected = !module_is_kernel(module) && module->facts.kind != MODULE_VDSO;
    if (!tally->leaf_samples)
        return weigh(IMPACT_CALLERS, tally->samples, all, 0, never);
    return weigh(IMPACT_LEAVES, tally->leaf_samples, all, lines_weight,
                 expected ? mild_share : never);
}

static struct impact impact_of(const struct diagnosis *diagnosis,
                               const struct diagnosis_finding *finding, const struct tally *tally) {
    uint64_t all = diagnosis->samples;
    switch (finding->reason) {
    case REASON_TRUNCATED:
        return (struct impact){.weight = 2, .matters = true};
    case REASON_THROTTLED:
        return (struct impact){.weight = caller_weight, .matters = true};
    case REASON_KERNEL_EXCLUDED:
        return (struct impact){.matters = true};
    case REASON_MOSTLY_WAITING:
        return (struct impact){.weight = caller_weight * 2, .matters = true};
    case REASON_SAMPLES_LOST:
        return weigh(IMPACT_SAMPLES, tally->samples, all + tally->samples, 1, always);
    case REASON_PYTHON_FRAMES_MISSING:
        return weigh(IMPACT_SAMPLES, tally->samples, all, python_weight, serious_share);
    case REASON_INTERPRETED_FRAMES_MISSING:
        return weigh(IMPACT_SAMPLES, tally->samples, all, cut_weight, mild_share);
    case REASON_NO_CALL_CHAINS:
        return weigh(IMPACT_SAMPLES, tally->samples, all, caller_weight, always);
    case REASON_WORKERS_APART:
        return weigh(IMPACT_SAMPLES, tally->samples, all, caller_weight, mild_share);
    case REASON_CHAIN_END:
    case REASON_MID_EXEC:
    case REASON_CALLER_MISSING:
        return weigh(IMPACT_SAMPLES, tally->samples, all, doubt_weight, mild_share);
    case REASON_CODE_FOLDED:
    case REASON_JIT_MAP_REUSED:
        return weigh(IMPACT_SAMPLES, tally->samples, all, doubt_weight,
                     tally->leaf_samples ? serious_share : mild_share);
    case REASON_MAPPING_LOST:
        return weigh_unnamed(tally, all, cut_weight);
    default:
        break;
    }
    if (reason_cuts_stack(finding->reason))
        return weigh(IMPACT_SAMPLES, tally->samples, all, cut_weight, serious_share);
    if (reason_lacks_python_line(finding->reason))
        return weigh(IMPACT_SAMPLES, tally->samples, all, caller_weight, mild_share);
    if (reason_info(finding->reason)->family == FAMILY_LINE)
        return weigh_lines(trace_module(diagnosis->trace, finding->module), tally, all);
    return weigh_unnamed(tally, all, caller_weight);
}

static int compare_impacts(const struct impact *a, const struct impact *b) {
    if (a->matters != b->matters)
        return COMPARE(b->matters, a->matters);
    return COMPARE(b->weight, a->weight) ?: COMPARE(b->part, a->part);
}

static int compare_texts(const struct buffer *a, const struct buffer *b) {
    size_t common = a->count < b->count ? a->count : b->count;
    return (common ? memcmp(a->items, b->items, common) : 0) ?: COMPARE(a->count, b->count);
}

static int compare_findings(const struct diagnosis_finding *a, const struct diagnosis_finding *b) {
    return compare_impacts(&a->impact, &b->impact)
               ?: strcmp(reason_slug(a->reason), reason_slug(b->reason))
                      ?: compare_texts(&a->title, &b->title)
                             ?: compare_texts(&a->evidence, &b->evidence);
}

static int worst_finding_first(const void *a, const void *b) {
    return compare_findings(*(const struct diagnosis_finding *const *)a,
                            *(const struct diagnosis_finding *const *)b);
}

static int worst_cause_first(const void *left, const void *right) {
    const struct diagnosis_cause *a = left, *b = right;
    return compare_impacts(&a->impact, &b->impact)
               ?: compare_findings(a->findings.items[0], b->findings.items[0]);
}

static int hottest_module_first(const void *left, const void *right, void *trace) {
    const struct diagnosis_module *a = left, *b = right;
    int by_samples = COMPARE(b->tally.leaf_samples, a->tally.leaf_samples)
                         ?: COMPARE(b->tally.samples, a->tally.samples);
    int by_path =
        strcmp(trace_text(trace, a->module->facts.path), trace_text(trace, b->module->facts.path));
    int by_build = strcmp(trace_text(trace, module_build_id(a->module)),
                          trace_text(trace, module_build_id(b->module)));
    return by_samples ? by_samples : by_path ? by_path : by_build;
}

void diagnosis_finish(struct diagnosis *diagnosis, event_id event) {
    diagnosis->event = event;
    diagnosis_count(diagnosis);
    ARRAY_EACH(finding, &diagnosis->findings) {
        (*finding)->impact = impact_of(diagnosis, *finding, &(*finding)->tally);
        explain(diagnosis, *finding);
    }
    array_sort(&diagnosis->findings, worst_finding_first);
    ARRAY_EACH(finding, &diagnosis->findings) {
        struct diagnosis_cause *cause = &diagnosis->causes.items[(*finding)->cause];
        if (!cause->findings.count)
            cause->impact = impact_of(diagnosis, *finding, &cause->tally);
        array_push(&cause->findings, *finding);
    }
    array_sort(&diagnosis->causes, worst_cause_first);
    array_sort_with(&diagnosis->modules, hottest_module_first, diagnosis->trace);
}

void diagnosis_add_summary(struct buffer *out, const struct diagnosis *diagnosis) {
    if (diagnosis->samples) {
        diagnosis_add_share(out, diagnosis->attributed, diagnosis->samples);
        buffer_add_text(out, " of ");
        diagnosis_add_count(out, diagnosis->samples);
        bool is_one = diagnosis->samples == 1;
        buffer_format(out, " %s %s a named leaf function; ",
                      diagnosis->unit
                          ?: is_one ? "sample"
                                    : "samples",
                      is_one ? "has" : "have");
        diagnosis_add_share(out, diagnosis->whole_stacks, diagnosis->samples);
        buffer_add_text(out, " have a whole stack.");
    } else {
        buffer_add_text(out, "There are no samples.");
    }
}

void diagnosis_add_longer_way(struct buffer *out, const struct diagnosis_finding *finding) {
    if (finding->shortcut.count)
        buffer_add_text(out, "With perf itself: ");
    buffer_add(out, finding->remedy.items, finding->remedy.count);
}
