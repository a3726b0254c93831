#include "libtrace/analyze/report.h"

#include "libtrace/analyze/frame_match.h"

// A key of a path is a subject, and whether its frame matches --callers or --callees.
enum { MATCHES = 1, SUBJECT_SHIFT = 1 };

typedef ARRAY(struct report_row) row_list;

void report_init(struct report *report, struct trace *trace, const struct report_options *options) {
    *report = (struct report){.options = options};
    subjects_init(&report->subjects, trace, options->by, options->label);
    report->subjects.by_name_alone = options->by_name_alone;
}

void report_deinit(struct report *report) {
    array_deinit(&report->rows);
    array_deinit(&report->states);
    subjects_deinit(&report->subjects);
    profile_deinit(&report->profile);
    view_deinit(&report->view);
}

static void add_state(struct states *states, const struct sample *sample) {
    *(sample->span == SPAN_BLOCKED     ? &states->blocked
      : sample->span == SPAN_PREEMPTED ? &states->preempted
      : sample->span == SPAN_LOST      ? &states->lost
                                       : &states->running) += sample->period;
}

void report_add(struct report *report, const struct sample *sample) {
    report->is_of_spans |= sample->span;
    if (report->options->by <= BY_LINE) {
        profile_add(&report->profile, sample, 0);
        return;
    }
    struct sample stackless = *sample;
    stackless.stack = 0;
    uint32_t subject = subject_of_sample(&report->subjects, sample);
    profile_add(&report->profile, &stackless, subject);
    if (sample->span)
        add_state(array_at(&report->states, subject), sample);
}

double report_percent(const struct report *report, struct weight weight) {
    return report->all.period ? 100 * (double)weight.period / (double)report->all.period : 0;
}

const struct pattern *report_pattern(const struct report_options *options) {
    return options->callers.text ? &options->callers : &options->callees;
}

static uint32_t key_of_frame(void *context, location_id location, const struct frame *frame,
                             bool inlined) {
    (void)inlined;
    struct report *report = context;
    uint32_t key = subject_of_frame(&report->subjects, &report->view, location, frame)
                   << SUBJECT_SHIFT;
    if (!report_pattern(report->options)->text)
        return key;
    AUTO_ARRAY struct buffer name = {0};
    if (frame)
        view_add_frame_name(&report->view, &name, frame);
    else
        view_add_unnamed(&report->view, &name, location);
    bool matches =
        name_is_matched(report_pattern(report->options), buffer_text(&name)) ||
        frame_is_matched(report_pattern(report->options), report->view.trace, location, frame);
    return key | (matches ? MATCHES : 0);
}

struct tally {
    row_list rows;             // by subject
    ARRAY(size_t) counted_for; // by subject: the last path in its total, so recursion counts once
    size_t path;
};

static inline void count(struct tally *tally, uint32_t subject, struct weight weight,
                         bool is_self) {
    struct report_row *row = array_at(&tally->rows, subject);
    size_t *counted_for = array_at(&tally->counted_for, subject);
    row->subject = subject;
    if (is_self)
        weight_add(&row->self, weight);
    if (*counted_for != tally->path)
        weight_add(&row->total, weight);
    *counted_for = tally->path;
}

// Counts each frame that follows a matching one, or the remark `none` where no frame does. The
// paths for callers run from the leaf, so there too a frame's neighbour is the next one.
static void count_neighbours(struct report *report, struct tally *tally,
                             const struct call_path *path, uint32_t none) {
    bool for_callers = report->options->callers.text, from_leaf = true;
    for (uint32_t i = 0; i < path->depth; i++) {
        bool last = i + 1 == path->depth;
        from_leaf &= path->keys[i] & MATCHES;
        if (!(path->keys[i] & MATCHES) || (!last && (path->keys[i + 1] & MATCHES)))
            continue;
        count(tally, last ? none : path->keys[i + 1] >> SUBJECT_SHIFT, path->weight,
              for_callers ? from_leaf : i + 2 >= path->depth);
    }
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct report *report = context;
    const struct report_row *a = left, *b = right;
    const struct report_options *options = report->options;
    bool has_marks = report->is_of_spans && !python_view_hides_native(options->view.python);
    bool by_self = (options->order == ORDER_DEFAULT ? !has_marks : options->order == ORDER_SELF) &&
                   !options->tree && !report_pattern(report->options)->text;
    if (by_self && a->self.period != b->self.period)
        return COMPARE(b->self.period, a->self.period);
    if (a->total.period != b->total.period)
        return COMPARE(b->total.period, a->total.period);
    int order = subjects_compare(&report->subjects, a->subject, b->subject);
    return order ? order : COMPARE(b->total.samples, a->total.samples);
}

static bool is_shown(const struct report *report, const struct report_row *row) {
    return row->subject && report_percent(report, row->total) >= report->options->threshold;
}

static void make_table(struct report *report, struct tally *tally) {
    ARRAY_EACH(row, &tally->rows)
        if (is_shown(report, row))
            array_push(&report->rows, *row);
    array_sort_with(&report->rows, compare_rows, report);
    array_deinit(&tally->rows);
    array_deinit(&tally->counted_for);
}

static void tabulate_paths(struct report *report, const struct call_paths *paths) {
    struct tally tally = {0};
    uint32_t none = subject_of_remark(&report->subjects,
                                      report->options->callers.text ? "[no caller]" : "[self]");
    ARRAY_EACH(path, &paths->list) {
        tally.path++;
        if (report_pattern(report->options)->text)
            count_neighbours(report, &tally, path, none);
        else
            for (uint32_t i = 0; i < path->depth; i++)
                count(&tally, path->keys[i] >> SUBJECT_SHIFT, path->weight, i + 1 == path->depth);
    }
    make_table(report, &tally);
}

static void tabulate_samples(struct report *report) {
    struct tally tally = {0};
    ARRAY_EACH(row, &report->profile.rows) {
        tally.path++;
        if (row->event == report->event)
            count(&tally, row->group, (struct weight){row->samples, row->period}, true);
    }
    subjects_finish(&report->subjects);
    make_table(report, &tally);
}

// What is left of a path below a node of the tree.
struct branch {
    const uint32_t *next, *end;
    struct weight weight;
    bool at_leaf; // in a tree of callers: the matching frame is the sample's leaf
};

struct node {
    struct report_row row;
    struct branch *branches;
    size_t branch_count;
};

typedef ARRAY(struct node) node_list;

static uint32_t next_subject(const struct branch *branch) {
    return branch->next < branch->end ? *branch->next >> SUBJECT_SHIFT : 0;
}

static int compare_branches(const void *left, const void *right) {
    return COMPARE(next_subject(left), next_subject(right));
}

static int compare_nodes_backwards(const void *left, const void *right, void *context) {
    return compare_rows(&((const struct node *)right)->row, &((const struct node *)left)->row,
                        context);
}

// Pushes a node's children that are over the threshold, the largest last.
static void push_children(struct report *report, struct node parent, uint32_t depth,
                          node_list *todo) {
    struct branch *branch = parent.branches, *end = branch + parent.branch_count;
    size_t agreeing = 1, first = todo->count;
    while (agreeing < parent.branch_count && compare_branches(branch, branch + agreeing) == 0)
        agreeing++;
    if (agreeing < parent.branch_count)
        qsort(branch, parent.branch_count, sizeof *branch, compare_branches);
    while (branch < end) {
        struct node child = {{.subject = next_subject(branch), .depth = depth}, branch, 0};
        for (; branch < end && next_subject(branch) == child.row.subject; branch++) {
            branch->next += child.row.subject != 0;
            weight_add(&child.row.total, branch->weight);
            if (report->options->callers.text ? branch->at_leaf : branch->next == branch->end)
                weight_add(&child.row.self, branch->weight);
            child.branch_count++;
        }
        if (is_shown(report, &child.row))
            array_push(todo, child);
    }
    if (todo->count > first)
        qsort_r(todo->items + first, todo->count - first, sizeof(struct node),
                compare_nodes_backwards, report);
}

static uint32_t first_match(const struct call_path *path) {
    uint32_t at = 0;
    while (at < path->depth && !(path->keys[at] & MATCHES))
        at++;
    return at;
}

static void make_tree(struct report *report, const struct call_paths *paths) {
    AUTO_ARRAY ARRAY(struct branch) branches = {0};
    ARRAY_EACH(path, &paths->list) {
        uint32_t start = report_pattern(report->options)->text ? first_match(path) : 0;
        array_push(&branches, (struct branch){path->keys + start, path->keys + path->depth,
                                              path->weight, start == 0});
    }
    AUTO_ARRAY node_list todo = {0};
    if (branches.count)
        push_children(report, (struct node){{0}, branches.items, branches.count}, 0, &todo);
    while (todo.count) {
        struct node node = todo.items[--todo.count];
        array_push(&report->rows, node.row);
        push_children(report, node, node.row.depth + 1, &todo);
    }
}

static void report_frames(struct report *report) {
    view_init(&report->view, report->subjects.trace, report->options->view);
    struct call_paths paths = {0};
    struct path_keys keys = {key_of_frame, NULL, report, report->options->callers.text != NULL};
    call_paths_add(&paths, &report->profile, report->event, &report->view, &keys);
    ARRAY_EACH(path, &paths.list)
        if (report_pattern(report->options)->text && first_match(path) < path->depth)
            weight_add(&report->matched, path->weight);
    if (report->options->tree)
        make_tree(report, &paths);
    else
        tabulate_paths(report, &paths);
    call_paths_deinit(&paths);
}

static void weigh_hidden(struct report *report) {
    ARRAY_EACH(row, &report->profile.rows)
        if (row->event == report->event && !view_stack(&report->view, row->stack).depth)
            weight_add(&report->hidden, (struct weight){row->samples, row->period});
}

void report_finish(struct report *report, event_id event) {
    report->event = event;
    report->is_of_spans &= event_is_of_spans(report->subjects.trace, event);
    if (report->is_of_spans && report->options->by > BY_LINE)
        array_at(&report->states, report->subjects.list.count);
    ARRAY_EACH(row, &report->profile.rows)
        if (row->event == event)
            weight_add(&report->all, (struct weight){row->samples, row->period});
    if (report->options->by <= BY_LINE)
        report_frames(report);
    else
        tabulate_samples(report);
    if (report->options->by <= BY_LINE && python_view_hides_native(report->options->view.python))
        weigh_hidden(report);
    if (report->options->top && report->rows.count > report->options->top)
        report->rows.count = report->options->top;
}
