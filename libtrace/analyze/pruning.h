// Drops samples by what is in their stacks, and simplifies the stacks. As in pprof, a pattern
// matches a frame by its function, its source file or its module, and also as it is shown.
#pragma once

#include "libtrace/base/pattern.h"
#include "libtrace/model/trace.h"

enum prune_rule { RULE_FOCUS, RULE_IGNORE, RULE_HIDE, RULE_SHOW_FROM, RULE_COUNT };

struct pruning_options {
    struct pattern patterns[RULE_COUNT];
    bool collapse_recursion;
};

// The options outlive the pruning.
struct pruning *pruning_create(struct trace *trace, const struct pruning_options *options);
void pruning_destroy(struct pruning *pruning);

// Gives a sample, whose locations have their findings, its simpler stack. False if it is dropped.
bool pruning_apply(struct pruning *pruning, struct sample *sample);

// Whether the rule's pattern has matched any frame so far.
bool pruning_has_matched(const struct pruning *pruning, enum prune_rule rule);
