#include "formats/report/report_writer.h"

#include <inttypes.h>

#include "formats/json/json.h"
#include "formats/report/fit.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/text.h"

enum { WIDEST_PLACE = 24 };

static const struct {
    const char *name, *title;
} kinds[] = {
    [BY_FUNCTION] = {"function", "Function"},
    [BY_MODULE] = {"module", "Module"},
    [BY_FILE] = {"file", "File"},
    [BY_LINE] = {"line", "Line"},
    [BY_THREAD] = {"thread", "Thread"},
    [BY_PROCESS] = {"process", "Process"},
    [BY_CPU] = {"cpu", "CPU"},
    [BY_LABEL] = {"label", "Label"},
    [BY_FIELD] = {"field", "Field"},
};

static const char *text_of(const struct report *report, string_id text) {
    return trace_text(report->subjects.trace, text);
}

static const struct subject *subject_of(const struct report *report, const struct report_row *row) {
    return &report->subjects.list.items[row->subject];
}

static bool has_states(const struct report *report) {
    return report->is_of_spans && report->subjects.kind > BY_LINE;
}

static const struct states *states_of(const struct report *report, const struct report_row *row) {
    return has_states(report) ? &report->states.items[row->subject] : NULL;
}

static double seconds(uint64_t nanoseconds) {
    return (double)nanoseconds / SECOND;
}

static void add_title(const struct report *report, struct buffer *line) {
    const struct report_options *options = report->options;
    buffer_format(line, "%" PRIu64 " samples", report->all.samples);
    if (report->event &&
        strcmp(trace_event_name(report->subjects.trace, report->event), "samples") != 0) {
        buffer_add_text(line, " of ");
        text_add_printable(line, trace_event_name(report->subjects.trace, report->event));
    }
    if (report->is_of_spans)
        buffer_format(line, ", %.3f seconds in all", seconds(report->all.period));
    else if (options->weight)
        buffer_format(line, ", weighed by %s, %" PRIu64 " in all", options->weight,
                      report->all.period);
    const char *pattern = report_pattern(options)->text;
    if (pattern) {
        buffer_format(line, "; %.2f%% are in '", report_percent(report, report->matched));
        text_add_printable(line, pattern);
        buffer_add_text(line, options->callers.text ? "', called from:" : "', which calls:");
    }
}

// What stands in the column before the name: a function's module, or a thread's host.
static void add_place(const struct report *report, const struct subject *subject,
                      struct buffer *line) {
    const char *place = text_of(report, subject->host);
    if (report->subjects.kind == BY_FUNCTION)
        place = text_base_name(text_of(report, subject->module));
    char shown[WIDEST_PLACE + 1];
    if (snprintf(shown, sizeof shown, "%s", place) > WIDEST_PLACE)
        memset(shown + WIDEST_PLACE - 3, '.', 3);
    text_add_printable(line, shown);
}

static int place_width(const struct report *report) {
    AUTO_ARRAY struct buffer place = {0};
    size_t width = 0;
    ARRAY_EACH(row, &report->rows) {
        place.count = 0;
        add_place(report, subject_of(report, row), &place);
        if (place.count > width && place.count <= WIDEST_PLACE)
            width = place.count;
    }
    return (int)(width && width < strlen("Module") ? strlen("Module") : width);
}

static bool has_lost_time(const struct report *report) {
    ARRAY_EACH(states, &report->states)
        if (states->lost)
            return true;
    return false;
}

// The columns after the shares: their titles if `row` is NULL.
static void add_amounts(const struct report *report, const struct report_row *row, bool with_lost,
                        struct buffer *line) {
    const struct report_options *options = report->options;
    bool counts_total = options->tree || report->matched.samples;
    if (!row)
        buffer_add_text(line, report->is_of_spans ? "  Total s"
                              : options->weight   ? "      Weight"
                                                  : "  Samples");
    else if (report->is_of_spans)
        buffer_format(line, " %8.3f", seconds(row->total.period));
    else if (options->weight)
        buffer_format(line, " %11" PRIu64, (counts_total ? row->total : row->self).period);
    else
        buffer_format(line, " %8" PRIu64, (counts_total ? row->total : row->self).samples);
    const struct states *states = row ? states_of(report, row) : NULL;
    if (states)
        buffer_format(line, "  %9.3f  %9.3f  %9.3f", seconds(states->running),
                      seconds(states->blocked), seconds(states->preempted));
    else if (has_states(report))
        buffer_add_text(line, "    Running    Blocked  Preempted");
    if (with_lost && states)
        buffer_format(line, "  %9.3f", seconds(states->lost));
    else if (with_lost)
        buffer_add_text(line, "       Lost");
}

// Names come last, as they can be of any length.
static void write_text(const struct report *report, FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    AUTO_ARRAY struct buffer place = {0};
    enum subject_kind kind = report->subjects.kind;
    int width = place_width(report);
    const char *gap = width ? "  " : "", *place_title = kind == BY_FUNCTION ? "Module" : "Host";
    add_title(report, &line);
    bool with_lost = has_states(report) && has_lost_time(report);
    buffer_add_text(&line, "\n\n   Self    Total ");
    add_amounts(report, NULL, with_lost, &line);
    buffer_format(&line, "  %-*s%s%s", width, width ? place_title : "", gap, kinds[kind].title);
    table_write_line(&line, out);
    ARRAY_EACH(row, &report->rows) {
        const struct subject *subject = subject_of(report, row);
        place.count = 0;
        add_place(report, subject, &place);
        buffer_format(&line, "%6.2f%%  %6.2f%% ", report_percent(report, row->self),
                      report_percent(report, row->total));
        add_amounts(report, row, with_lost, &line);
        buffer_format(&line, "  %-*s%s", width, buffer_text(&place), place.count ? "  " : gap);
        fit_add_indent(&line, row->depth, report->options->view.columns);
        bool by_path = kind == BY_MODULE && subject->module;
        fit_add_name(&line, text_of(report, by_path ? subject->module : subject->name), 0,
                     report->options->view.columns);
        table_write_line(&line, out);
    }
}

static void write_tsv(const struct report *report, FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    fputs(
        "self\ttotal\tself_period\ttotal_period\tself_percent\ttotal_percent\tdepth\tname\tmodule\thost",
        out);
    fputs(has_states(report) ? "\trunning_ns\tblocked_ns\tpreempted_ns\tlost_ns\n" : "\n", out);
    ARRAY_EACH(row, &report->rows) {
        const struct subject *subject = subject_of(report, row);
        buffer_format(&line, "%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%.2f\t%.2f\t%u",
                      row->self.samples, row->total.samples, row->self.period, row->total.period,
                      report_percent(report, row->self), report_percent(report, row->total),
                      row->depth);
        const string_id texts[] = {subject->name, subject->module, subject->host};
        for (size_t i = 0; i < LENGTH(texts); i++)
            table_add_cell(&line, text_of(report, texts[i]));
        const struct states *states = states_of(report, row);
        if (states)
            buffer_format(&line, "	%" PRIu64 "	%" PRIu64 "	%" PRIu64 "	%" PRIu64,
                          states->running, states->blocked, states->preempted, states->lost);
        table_write_line(&line, out);
    }
}

const char *report_kind_title(enum subject_kind kind) {
    return kinds[kind].title;
}

json_t *report_subject_object(const struct trace *trace, const struct subject *subject) {
    json_t *object = allocated(json_object());
    json_put(object, "name", json_trace_text(trace, subject->name));
    json_put(object, "module", json_trace_text(trace, subject->module));
    json_put(object, "unknown", subject->unknown ? json_text(reason_slug(subject->unknown)) : NULL);
    json_put(object, "host", json_trace_text(trace, subject->host));
    json_put(object, "pid", json_if_recorded(subject->pid));
    json_put(object, "tid", json_if_recorded(subject->tid));
    json_put(object, "cpu", json_if_recorded(subject->cpu));
    return object;
}

void report_put_amounts(json_t *object, const struct report *report, const struct report_row *row) {
    json_put(object, "self", json_count(row->self.samples));
    json_put(object, "total", json_count(row->total.samples));
    json_put(object, "self_period", json_count(row->self.period));
    json_put(object, "total_period", json_count(row->total.period));
    json_put(object, "self_percent", json_percent(report_percent(report, row->self)));
    json_put(object, "total_percent", json_percent(report_percent(report, row->total)));
}

static json_t *row_object(const struct report *report, const struct report_row *row) {
    json_t *object = report_subject_object(report->subjects.trace, subject_of(report, row));
    json_put(object, "depth", report->options->tree ? json_count(row->depth) : NULL);
    report_put_amounts(object, report, row);
    const struct states *states = states_of(report, row);
    if (states) {
        json_put(object, "running_ns", json_count(states->running));
        json_put(object, "blocked_ns", json_count(states->blocked));
        json_put(object, "preempted_ns", json_count(states->preempted));
        json_put(object, "lost_ns", json_count(states->lost));
    }
    return object;
}

static void write_json(const struct report *report, FILE *out) {
    json_t *object = allocated(json_object()), *rows = allocated(json_array());
    json_put(object, "event",
             report->event ? json_text(trace_event_name(report->subjects.trace, report->event))
                           : NULL);
    json_put(object, "samples", json_count(report->all.samples));
    json_put(object, "period", json_count(report->all.period));
    json_put(object, "by", json_text(kinds[report->subjects.kind].name));
    ARRAY_EACH(row, &report->rows)
        json_append(rows, row_object(report, row));
    json_put(object, "rows", rows);
    json_write(object, out);
}

void report_write(const struct report *report, enum report_format format, FILE *out) {
    static void (*const writers[])(const struct report *, FILE *) = {
        [REPORT_TEXT] = write_text, [REPORT_TSV] = write_tsv, [REPORT_JSON] = write_json};
    writers[format](report, out);
}
