#include "libtrace/annotate/annotation_choice.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "libtrace/analyze/frame_match.h"

enum { MOST_OFFERED = 5, MOST_COMPARED = 120, OWN_PYTHON_FRACTION = 5 };

static const char *const criterion_names[CRITERION_COUNT] = {"function", "file", "module"};

bool function_choice_compile(struct function_choice *choice, struct error *error) {
    array_reserve(&choice->expressions, choice->patterns[BY_FUNCTION].count);
    ARRAY_EACH(text, &choice->patterns[BY_FUNCTION]) {
        if (!pattern_init(&choice->expressions.items[choice->expressions.count], *text, error))
            return error_prefix(error, "--function '%s' is not a regular expression", *text);
        choice->expressions.count++;
    }
    return true;
}

void function_choice_deinit(struct function_choice *choice) {
    ARRAY_EACH(expression, &choice->expressions)
        pattern_deinit(expression);
    array_deinit(&choice->expressions);
}

bool function_choice_has_patterns(const struct function_choice *choice) {
    return choice->patterns[BY_FUNCTION].count || choice->patterns[BY_FILE].count ||
           choice->patterns[BY_MODULE].count;
}

// A glob may match the whole path, or what follows any slash.
static bool path_matches(const struct text_list *globs, const char *path) {
    ARRAY_EACH(glob, globs)
        for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/'))
            if (fnmatch(*glob, tail, 0) == 0 || (*tail == '/' && fnmatch(*glob, tail + 1, 0) == 0))
                return true;
    return false;
}

static bool name_matches(const struct function_choice *choice,
                         const struct annotated_function *function) {
    ARRAY_EACH(expression, &choice->expressions)
        if (name_is_matched(expression, function->name) ||
            (strchr(expression->text, ' ') &&
             name_with_place_is_matched(expression, function->name, function->file, 0,
                                        function->kind)))
            return true;
    return false;
}

static bool meets(const struct function_choice *choice, enum criterion criterion,
                  const struct annotated_function *function) {
    const struct text_list *patterns = &choice->patterns[criterion];
    if (!patterns->count)
        return true;
    if (criterion == BY_FUNCTION)
        return name_matches(choice, function);
    if (criterion == BY_MODULE)
        return path_matches(patterns, function->module_path) ||
               path_matches(patterns, function->module_name);
    const char *file = function->file;
    ARRAY_EACH(line, &function->lines) {
        if (line->file != file && path_matches(patterns, line->file))
            return true;
        file = line->file;
    }
    return path_matches(patterns, function->file);
}

// The fewest edits that make the pattern a part of the name, whatever the case.
static size_t distance(const char *pattern, const char *name) {
    size_t length = strnlen(pattern, MOST_COMPARED), edits[MOST_COMPARED + 1], best = length;
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    for (; *name; name++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            bool differs = tolower((unsigned char)pattern[i - 1]) != tolower((unsigned char)*name);
            size_t fewest = MIN(diagonal + differs, MIN(edits[i], edits[i - 1]) + 1);
            diagonal = edits[i];
            edits[i] = fewest;
        }
        best = MIN(best, edits[length]);
    }
    return best;
}

struct offer {
    const char *name;
    size_t distance, rank;
};

static int nearest_first(const void *left, const void *right) {
    const struct offer *a = left, *b = right;
    return COMPARE(a->distance, b->distance) ?: COMPARE(a->rank, b->rank);
}

static void add_nearest(struct buffer *out, const struct annotation *annotation,
                        enum criterion criterion, const char *pattern) {
    AUTO_ARRAY ARRAY(struct offer) offers = {0};
    struct interner seen = {0};
    if (criterion != BY_FUNCTION)
        pattern = text_base_name(pattern);
    ARRAY_EACH(function, &annotation->functions) {
        const char *name = criterion == BY_FUNCTION ? function->name
                           : criterion == BY_FILE   ? text_base_name(function->file)
                                                    : function->module_name;
        if (interner_add(&seen, name, strlen(name)) > offers.count)
            array_push(&offers, (struct offer){name, distance(pattern, name), offers.count});
    }
    interner_deinit(&seen);
    array_sort(&offers, nearest_first);
    for (size_t i = 0; i < offers.count && i < MOST_OFFERED; i++)
        buffer_format(out, "%s%.*s", i ? ", " : "; the nearest: ", MOST_COMPARED,
                      offers.items[i].name);
}

static bool explain(const struct function_choice *choice, const struct annotation *annotation,
                    const size_t *matches, struct error *error) {
    for (enum criterion criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        if (matches[criterion] || !choice->patterns[criterion].count)
            continue;
        const char *pattern = choice->patterns[criterion].items[0];
        AUTO_ARRAY struct buffer nearest = {0};
        add_nearest(&nearest, annotation, criterion, pattern);
        if (criterion == BY_FILE && !nearest.count)
            buffer_add_text(&nearest, "; no sample has a source file, and trace-diagnose says why");
        return error_set(error, "no sampled %s matches '%s'%s", criterion_names[criterion], pattern,
                         buffer_text(&nearest));
    }
    return error_set(error, "no sampled function matches all of --function, --file and --module, "
                            "though each matches some; leave one out");
}

bool function_choice_apply(const struct function_choice *choice,
                           const struct annotation *annotation, struct chosen_functions *chosen,
                           struct error *error) {
    bool has_patterns = function_choice_has_patterns(choice);
    size_t matches[CRITERION_COUNT] = {0};
    ARRAY_EACH(function, &annotation->functions) {
        bool is_wanted = function->cost.self || has_patterns || choice->with_callers;
        for (enum criterion criterion = 0; criterion < CRITERION_COUNT; criterion++) {
            bool is_met = meets(choice, criterion, function);
            matches[criterion] += is_met;
            is_wanted &= is_met;
        }
        if (is_wanted && choice->top && chosen->count == choice->top)
            chosen->left_out++;
        else if (is_wanted)
            array_push(chosen, function);
    }
    return chosen->count || !has_patterns || explain(choice, annotation, matches, error);
}

bool profile_suits_own_python(const struct trace *trace, const struct profile *profile,
                              event_id event) {
    AUTO_ARRAY ARRAY(uint8_t) verdicts = {
        0}; // by location: 0 until it is asked, then 1 + the answer
    uint64_t all = 0, own = 0;
    ARRAY_EACH(row, &profile->rows) {
        if (row->event != event)
            continue;
        struct stack stack = trace_stack(trace, row->stack);
        bool is_own = false;
        for (size_t i = 0; i < stack.depth && !is_own; i++) {
            location_id id = stack.locations[i];
            uint8_t *verdict = array_at(&verdicts, id);
            if (!*verdict)
                *verdict = location_is_in_own_python(trace, id) &&
                                   trace_location_frames(trace, id).items[0].line
                               ? 2
                               : 1;
            is_own = *verdict == 2;
        }
        all += row->samples;
        own += is_own ? row->samples : 0;
    }
    return own && own >= all / OWN_PYTHON_FRACTION;
}
