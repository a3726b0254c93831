#include "tools/cli/address_notes.h"

#include "tools/cli/message.h"

enum { LACKS_NOTHING, LACKS_DETAIL, LACKS_NAME };

void address_notes_deinit(struct address_notes *notes) {
    array_deinit(&notes->modules);
    array_deinit(&notes->due);
}

void address_notes_add(struct address_notes *notes, module_id module, location_id id) {
    const struct location *location =
        id ? trace_location(addresses_trace(notes->addresses), id) : NULL;
    // Programs that talk to addr2line send one of these to mark the end of an answer.
    if (!module || (location && location->facts.offset + 1 <= 1))
        return;
    struct finding finding = location ? location->finding : (struct finding){0};
    enum reason reason = finding_gravest_reason(finding);
    // A file that was built with -g has no lines for _start either, and nothing helps.
    if (reason == REASON_NO_DEBUG_INFO &&
        trace_module(addresses_trace(notes->addresses), module)->part_file[PART_LINES])
        return;
    unsigned gravity = !finding.frames ? LACKS_NAME : reason ? LACKS_DETAIL : LACKS_NOTHING;
    struct module_note *note = array_at(&notes->modules, module);
    if (gravity <= note->due)
        return;
    if (note->due == note->said)
        array_push(&notes->due, module);
    note->due = gravity;
    note->reason = reason;
}

static void add_title(struct buffer *out, const struct trace *trace, const struct module *module) {
    const char *path = trace_text(trace, module->facts.path),
               *id = trace_text(trace, module->facts.build_id);
    if (module->facts.kind == MODULE_KERNEL)
        buffer_format(out, "the kernel%s%s", module->facts.kernel_release ? " " : "",
                      trace_text(trace, module->facts.kernel_release));
    else
        buffer_add_text(out, module_is_kernel(module) ? text_base_name(path) : path);
    if (*id)
        buffer_format(out, out->count ? " (build ID %s)" : "build ID %s", id);
}

static void say(struct address_notes *notes, module_id id, enum reason reason) {
    const struct trace *trace = addresses_trace(notes->addresses);
    const struct module *module = trace_module(trace, id);
    AUTO_ARRAY struct buffer title = {0};
    add_title(&title, trace, module);
    bool has_file = addresses_file(notes->addresses, id);
    bool saw_other_build = false;
    ARRAY_EACH(attempt, &module->attempts)
        saw_other_build |= attempt->outcome == REASON_OTHER_BUILD;
    if (!has_file && (!reason || module_is_kernel(module) || saw_other_build))
        reason = saw_other_build ? REASON_FILE_CHANGED : REASON_FILE_MISSING;
    const char *sentence = reason == REASON_FILE_CHANGED ? "The file here is of another build"
                                                         : reason_info(reason)->sentence;
    const char *remedy = !has_file && module->facts.kind == MODULE_KERNEL
                             ? "Pass its image, with debug info, with --vmlinux FILE."
                             : reason_info(reason)->remedy;
    if (reason == REASON_CODE_FOLDED)
        note("%s: %s: %s.", buffer_text(&title), reason_slug(reason), sentence);
    else if (reason)
        note("%s: %s: %s. %s", buffer_text(&title), reason_slug(reason), sentence, remedy);
    else
        note(
            "%s: No single function has the name, size and place that were given. Check that it is the file that ran.",
            buffer_text(&title));
}

void address_notes_say(struct address_notes *notes) {
    ARRAY_EACH(id, &notes->due) {
        struct module_note *module = &notes->modules.items[*id];
        module->said = module->due;
        say(notes, *id, module->reason);
    }
    notes->due.count = 0;
}
