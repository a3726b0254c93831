#include "libtrace/diagnose/attribution.h"

static void rank(struct attribution *attribution, struct attribution_gap gap) {
    for (size_t i = 0; i < ATTRIBUTION_GAPS; i++) {
        struct attribution_gap ranked = attribution->gaps[i];
        if (gap.samples > ranked.samples) {
            attribution->gaps[i] = gap;
            gap = ranked;
        }
    }
}

struct attribution attribution_measure(const struct trace *trace, const uint64_t *stack_samples,
                                       size_t stack_limit) {
    struct attribution attribution = {0};
    struct map numbers = {0};
    AUTO_ARRAY ARRAY(struct attribution_gap) gaps = {0};
    for (stack_id id = 1; id < stack_limit; id++) {
        struct stack stack = stack_without_state(trace, trace_stack(trace, id));
        if (!stack.depth)
            continue;
        attribution.samples += stack_samples[id];
        const struct location *leaf = trace_location(trace, stack.locations[0]);
        if (leaf->finding.frames) {
            attribution.attributed += stack_samples[id];
            continue;
        }
        string_id path = trace_module(trace, leaf->facts.module)->facts.path;
        uint64_t *number = map_at(&numbers, map_key(leaf->finding.no_name, path));
        if (!*number) {
            array_push(&gaps,
                       (struct attribution_gap){leaf->finding.no_name, leaf->facts.module, 0});
            *number = gaps.count;
        }
        array_at(&gaps, *number - 1)->samples += stack_samples[id];
    }
    ARRAY_EACH(gap, &gaps)
        rank(&attribution, *gap);
    map_deinit(&numbers);
    return attribution;
}

double attribution_share_in_doubt(const struct trace *trace, const uint64_t *stack_samples,
                                  size_t stack_limit, enum reason ambiguity) {
    bool any = false;
    ARRAY_EACH(location, &trace->locations)
        any |= location->finding.ambiguity == ambiguity;
    double all = 0, doubtful = 0;
    for (stack_id id = 1; any && id < stack_limit; id++) {
        struct stack stack = trace_stack(trace, id);
        size_t sure = 0;
        while (sure < stack.depth &&
               trace_location(trace, stack.locations[sure])->finding.ambiguity != ambiguity)
            sure++;
        all += (double)stack_samples[id];
        doubtful += sure < stack.depth ? (double)stack_samples[id] : 0;
    }
    return all > 0 ? doubtful / all : 0;
}
