#include "libtrace/analyze/pruning.h"

#include "libtrace/analyze/frame_match.h"
#include "libtrace/analyze/view.h"

// The rules that match something are bits, with one more to say that this has been worked out.
enum { KNOWN = 1 << RULE_COUNT };

enum verdict { UNDECIDED, DROPPED, UNCHANGED, CHANGED };

// A frame of the stack at hand, or a location that has none.
struct entry {
    uint32_t position; // of its location in the stack
    const struct frame *frame;
};

struct pruning {
    struct trace *trace;
    const struct pruning_options *options;
    unsigned given, matched;
    ARRAY(uint8_t) text_rules, display_rules, location_rules, verdicts;
    struct interner displays;      // frames, and the modules of locations without any
    ARRAY(uint8_t) in_interpreter; // by location: 0 until it is asked, then 1 + the answer
    struct map results;            // stack and placement -> the new ones
    struct stack_builder old, new;
    ARRAY(struct entry) entries;
    ARRAY(struct frame) frames;
};

struct pruning *pruning_create(struct trace *trace, const struct pruning_options *options) {
    struct pruning *pruning = NEW(struct pruning);
    pruning->trace = trace;
    pruning->options = options;
    for (enum prune_rule rule = 0; rule < RULE_COUNT; rule++)
        pruning->given |= options->patterns[rule].text ? 1U << rule : 0;
    return pruning;
}

void pruning_destroy(struct pruning *pruning) {
    array_deinit(&pruning->text_rules);
    array_deinit(&pruning->display_rules);
    interner_deinit(&pruning->displays);
    array_deinit(&pruning->location_rules);
    array_deinit(&pruning->verdicts);
    array_deinit(&pruning->in_interpreter);
    map_deinit(&pruning->results);
    stack_builder_deinit(&pruning->old);
    stack_builder_deinit(&pruning->new);
    array_deinit(&pruning->entries);
    array_deinit(&pruning->frames);
    free(pruning);
}

bool pruning_has_matched(const struct pruning *pruning, enum prune_rule rule) {
    return pruning->matched >> rule & 1;
}

static unsigned rules_of_text(struct pruning *pruning, string_id text) {
    uint8_t *rules = array_at(&pruning->text_rules, text);
    for (enum prune_rule rule = 0; text && !(*rules & KNOWN) && rule < RULE_COUNT; rule++)
        if (name_is_matched(&pruning->options->patterns[rule], trace_text(pruning->trace, text)))
            *rules |= (uint8_t)(1U << rule);
    return *rules |= KNOWN;
}

// As it is shown. Many locations have the same frame, and a pattern is slow.
static unsigned rules_of_display(struct pruning *pruning, module_id module, location_id location,
                                 const struct frame *frame) {
    const uint32_t unnamed[] = {module,
                                trace_location(pruning->trace, location)->finding.function_start};
    uint32_t number = frame ? interner_add(&pruning->displays, frame, sizeof *frame)
                            : interner_add(&pruning->displays, unnamed, sizeof unnamed);
    uint8_t *rules = array_at(&pruning->display_rules, number);
    for (enum prune_rule rule = 0; !(*rules & KNOWN) && rule < RULE_COUNT; rule++)
        if (pruning->given & 1U << rule &&
            frame_is_matched(&pruning->options->patterns[rule], pruning->trace, location, frame))
            *rules |= (uint8_t)(1U << rule);
    return *rules |= KNOWN;
}

static unsigned rules_of_frame(struct pruning *pruning, location_id location,
                               const struct frame *frame) {
    module_id module = trace_location(pruning->trace, location)->facts.module;
    unsigned rules = rules_of_text(pruning, trace_module(pruning->trace, module)->facts.path);
    return rules | rules_of_display(pruning, module, location, frame) |
           (frame ? rules_of_text(pruning, frame->file) : 0);
}

static struct frames frames_of(const struct pruning *pruning, location_id location) {
    return trace_location_frames(pruning->trace, location);
}

static unsigned rules_of_location(struct pruning *pruning, location_id location) {
    uint8_t *rules = array_at(&pruning->location_rules, location);
    if (!*rules) {
        struct frames frames = frames_of(pruning, location);
        *rules = frames.count ? 0 : (uint8_t)rules_of_frame(pruning, location, NULL);
        for (size_t i = 0; i < frames.count; i++)
            *rules |= (uint8_t)rules_of_frame(pruning, location, &frames.items[i]);
    }
    return *rules;
}

static enum verdict judge(struct pruning *pruning, stack_id id) {
    struct stack stack = trace_stack(pruning->trace, id);
    unsigned rules = 0, required = pruning->given & (1U << RULE_FOCUS | 1U << RULE_SHOW_FROM);
    for (size_t i = 0; i < stack.depth; i++)
        rules |= rules_of_location(pruning, stack.locations[i]);
    pruning->matched |= rules;
    if ((rules & required) != required || (rules & 1U << RULE_IGNORE))
        return DROPPED;
    bool changes =
        pruning->options->collapse_recursion || (rules & (1U << RULE_HIDE | 1U << RULE_SHOW_FROM));
    return changes ? CHANGED : UNCHANGED;
}

static bool same_function(const struct frame *a, const struct frame *b) {
    return a && b && a->function == b->function && a->symbol == b->symbol &&
           (a->kind != FRAME_PYTHON || a->file == b->file);
}

static bool is_in_interpreter(struct pruning *pruning, struct entry entry) {
    location_id location = pruning->old.locations.items[entry.position];
    uint8_t *known = array_at(&pruning->in_interpreter, location);
    if (!*known)
        *known = location_is_in_interpreter(pruning->trace, location) ? 2 : 1;
    return *known == 2;
}

// Whether the frame calls its own function. Python does that through the interpreter, whose frames
// are then taken off the entries, unless they are among the first `kept`.
static bool collapse(struct pruning *pruning, const struct frame *frame, size_t kept) {
    size_t count = pruning->entries.count;
    while (frame && frame->kind == FRAME_PYTHON && count > kept &&
           is_in_interpreter(pruning, pruning->entries.items[count - 1]))
        count--;
    if (!count || !same_function(pruning->entries.items[count - 1].frame, frame))
        return false;
    pruning->entries.count = count;
    return true;
}

// Lists the frames that stay, leaf first.
static void choose_entries(struct pruning *pruning) {
    __typeof__(&pruning->entries) entries = &pruning->entries;
    size_t shown = 0;
    entries->count = 0;
    for (uint32_t position = 0; position < pruning->old.locations.count; position++) {
        location_id location = pruning->old.locations.items[position];
        struct frames frames = frames_of(pruning, location);
        bool may_match = rules_of_location(pruning, location) != KNOWN;
        for (size_t i = 0; i < frames.count || !i; i++) {
            const struct frame *frame = frames.count ? &frames.items[i] : NULL;
            unsigned rules = may_match ? rules_of_frame(pruning, location, frame) : 0;
            if (rules & 1U << RULE_HIDE)
                continue;
            if (!pruning->options->collapse_recursion || !collapse(pruning, frame, shown))
                array_push(entries, (struct entry){position, frame});
            if (rules & 1U << RULE_SHOW_FROM)
                shown = entries->count;
        }
    }
    if (pruning->given & 1U << RULE_SHOW_FROM)
        entries->count = shown;
}

// A location that loses some of its frames becomes one whose frames are given.
static void push_location(struct pruning *pruning, const struct entry *entries, size_t count) {
    location_id location = pruning->old.locations.items[entries->position];
    if (count < frames_of(pruning, location).count) {
        pruning->frames.count = 0;
        for (size_t i = 0; i < count; i++)
            array_push(&pruning->frames, *entries[i].frame);
        struct location whole = *trace_location(pruning->trace, location);
        location = trace_add_fixed_location(
            pruning->trace, whole.facts,
            trace_add_frames(pruning->trace, pruning->frames.items, count), REASON_NONE);
        trace_keep_doubts(pruning->trace, location, whole.finding);
    }
    stack_builder_push(&pruning->new, location, pruning->old.biases.items[entries->position]);
}

static uint64_t rewrite(struct pruning *pruning, const struct sample *sample) {
    struct trace *trace = pruning->trace;
    stack_builder_load(&pruning->old, trace, sample->stack, sample->placement);
    choose_entries(pruning);
    stack_builder_truncate(&pruning->new, 0);
    const struct entry *entries = pruning->entries.items;
    bool same = true;
    for (size_t start = 0, end = 0; start < pruning->entries.count; start = end) {
        while (end < pruning->entries.count && entries[end].position == entries[start].position)
            end++;
        push_location(pruning, entries + start, end - start);
        size_t last = pruning->new.locations.count - 1;
        same &= pruning->new.locations.items[last] == pruning->old.locations.items[last];
    }
    if (same && pruning->new.locations.count == pruning->old.locations.count)
        return map_key(sample->stack, sample->placement);
    if (!pruning->entries.count)
        return 0;
    return map_key(trace_add_stack(trace, &pruning->new, trace_stack_end(trace, sample->stack)),
                   sample->placement ? trace_add_placement(trace, &pruning->new) : 0);
}

bool pruning_apply(struct pruning *pruning, struct sample *sample) {
    if (!pruning->given && !pruning->options->collapse_recursion)
        return true;
    uint8_t *verdict = array_at(&pruning->verdicts, sample->stack);
    if (*verdict == UNDECIDED)
        *verdict = (uint8_t)judge(pruning, sample->stack);
    if (*verdict != CHANGED)
        return *verdict == UNCHANGED;
    uint64_t *result = map_at(&pruning->results, map_key(sample->stack, sample->placement));
    if (!*result && !(*result = rewrite(pruning, sample))) {
        *verdict = DROPPED;
        return false;
    }
    sample->stack = (stack_id)(*result >> 32);
    sample->placement = (placement_id)*result;
    return true;
}
