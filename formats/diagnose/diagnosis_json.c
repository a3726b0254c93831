#include "formats/diagnose/diagnosis_json.h"

#include "formats/diagnose/diagnosis_modules.h"
#include "formats/json/json.h"

static json_t *json_buffer(const struct buffer *text, const struct buffer *more) {
    AUTO_ARRAY struct buffer whole = {0};
    buffer_add(&whole, text->items, text->count);
    if (more && more->count) {
        buffer_add_text(&whole, " ");
        buffer_add(&whole, more->items, more->count);
    }
    return json_text(buffer_text(&whole));
}

static json_t *text_or_null(const struct trace *trace, string_id text) {
    return text ? json_trace_text(trace, text) : json_null();
}

static json_t *finding_object(const struct trace *trace, const struct diagnosis_finding *finding) {
    json_t *object = allocated(json_object());
    json_put(object, "reason", json_text(reason_slug(finding->reason)));
    json_put(object, "module",
             text_or_null(trace, trace_module(trace, finding->module)->facts.path));
    json_put(object, "function", json_trace_text(trace, finding->function));
    json_put(object, "samples", json_count(finding->tally.samples));
    json_put(object, "leaf_samples", json_count(finding->tally.leaf_samples));
    json_put(object, "matters", json_boolean(finding->impact.matters));
    json_put(object, "title", json_buffer(&finding->title, NULL));
    json_put(object, "evidence", json_buffer(&finding->evidence, NULL));
    AUTO_ARRAY struct buffer remedy = {0};
    if (finding->shortcut.count)
        buffer_format(&remedy, SHORTCUT_LEAD " %.*s\n", (int)finding->shortcut.count,
                      finding->shortcut.items);
    diagnosis_add_longer_way(&remedy, finding);
    json_put(object, "remedy", json_buffer(&remedy, &finding->command));
    if (finding->shortcut.count)
        json_put(object, "shortcut", json_buffer(&finding->shortcut, NULL));
    if (finding->command.count)
        json_put(object, "command", json_buffer(&finding->command, NULL));
    return object;
}

static json_t *attempts_array(const struct trace *trace, const struct module *module) {
    json_t *attempts = allocated(json_array());
    ARRAY_EACH(attempt, &module->attempts) {
        json_t *object = allocated(json_object());
        json_put(object, "place", json_text(trace_text(trace, attempt->place)));
        json_put(object, "outcome", json_text(reason_slug(attempt->outcome)));
        json_put(object, "detail", json_trace_text(trace, attempt->detail));
        json_append(attempts, object);
    }
    return attempts;
}

static json_t *module_object(const struct trace *trace, const struct diagnosis_module *row) {
    const struct module *module = row->module;
    json_t *has = allocated(json_object()), *files = allocated(json_object());
    for (enum module_part part = 0; part < PART_COUNT; part++) {
        json_put(has, module_part_names[part], json_boolean(module->part_file[part]));
        json_put(files, module_part_names[part], json_trace_text(trace, module->part_file[part]));
    }
    json_t *object = allocated(json_object());
    json_put(object, "path", json_text(trace_text(trace, module->facts.path)));
    json_put(object, "build_id",
             text_or_null(trace, module_build_id(module) ?: module->facts.build_id));
    if (module->doubt.is_upheld)
        json_put(object, "doubted_build_id", json_trace_text(trace, module->facts.build_id));
    json_put(object, "samples", json_count(row->tally.samples));
    json_put(object, "leaf_samples", json_count(row->tally.leaf_samples));
    json_put(object, "has", has);
    json_put(object, "files", files);
    if (module->trust)
        json_put(object, "matched_by", json_text(trust_names[module->trust]));
    json_put(object, "attempts", attempts_array(trace, module));
    return object;
}

json_t *diagnosis_summary_json(const struct diagnosis *diagnosis, size_t most_findings) {
    const struct trace *trace = diagnosis->trace;
    json_t *findings = allocated(json_array());
    for (size_t i = 0; i < diagnosis->findings.count && i < most_findings; i++)
        json_append(findings, finding_object(trace, diagnosis->findings.items[i]));
    json_t *object = allocated(json_object());
    json_put(object, "event", text_or_null(trace, trace_event(trace, diagnosis->event)->name));
    json_put(object, "unit", diagnosis->unit ? json_text(diagnosis->unit) : NULL);
    json_put(object, "samples", json_count(diagnosis->samples));
    json_put(object, "attributed", json_count(diagnosis->attributed));
    json_put(object, "whole_stacks", json_count(diagnosis->whole_stacks));
    json_put(object, "findings", findings);
    return object;
}

void diagnosis_write_json(const struct diagnosis *diagnosis, FILE *out) {
    json_t *object = diagnosis_summary_json(diagnosis, SIZE_MAX),
           *modules = allocated(json_array());
    ARRAY_EACH(row, &diagnosis->modules)
        json_append(modules, module_object(diagnosis->trace, row));
    json_put(object, "modules", modules);
    json_write(object, out);
}
