// Why the code of a file, the vdso or the kernel has no names or no lines.
#include "libtrace/diagnose/explain.h"
#include "libtrace/diagnose/provenance.h"

static const char *host_of(const struct subject *subject) {
    string_id host = trace_recording(subject->trace, subject->recording)->host;
    return host ? subject_text(subject, host) : "the recorded machine";
}

static bool has_build_ids_in_mappings(const struct subject *subject) {
    return perf_command_follows(
        subject->command_line, (struct perf_edit){.add = "--buildid-mmap", .is_own_default = true});
}

static void explain_missing(struct subject *subject) {
    const struct module *module = subject->module;
    size_t tried = module->attempts.count;
    bool is_vdso = module->facts.kind == MODULE_VDSO;
    say(subject->title, is_vdso ? "The recorded kernel's %s was not found" : "%s was not found",
        subject->name);
    say(subject->evidence, "%s", subject->path);
    if (module_trusted_build_id(module))
        say(subject->evidence, "(build ID %.8s...)",
            subject_text(subject, module_trusted_build_id(module)));
    say(subject->evidence, "ran on %s.", host_of(subject));
    if (attempt_with(subject, REASON_FOUND))
        say(subject->evidence, "Its debug file was found, but does not tell where the code lay.");
    else if (tried)
        say(subject->evidence, "%zu place%s tried.", tried, tried == 1 ? " was" : "s were");
    else
        say(subject->evidence, "There was no place to try.");
    say_failed_attempts(subject);
    if (strcmp(subject->path, "[vdso32]") == 0)
        say(subject->remedy,
            "Nothing helps, because only 32-bit processes hold that code. It enters the kernel and reads the clock.");
    else if (is_vdso)
        say(subject->remedy, "Run trace-symbolize on a machine with that kernel.");
    else if (module_trusted_build_id(module))
        say(subject->remedy, "Pass a copy with --symbol-path DIR or --sysroot DIR, or run "
                             "trace-symbolize where the file is.");
    else if (path_has_vanished(subject->path))
        advise(
            subject,
            "It has no recorded build ID to find a copy by. Record with --buildid-mmap, and then pass a copy with --symbol-path DIR",
            (struct perf_edit){
                .add = "--buildid-mmap",
                .is_own_default = true,
                .otherwise =
                    "No build ID was recorded even so. Link it with -Wl,--build-id, or keep the file until the recording has been read."});
    else
        say(subject->remedy,
            "%s, so only its path can find it: pass a copy of that machine's tree "
            "with --sysroot DIR.%s",
            module->doubt.is_upheld ? "The build ID that perf read may be another file's"
                                    : "No build ID was recorded",
            has_build_ids_in_mappings(subject)
                ? ""
                : " If it was deleted, record with --buildid-mmap; --symbol-path DIR then finds any copy.");
}

static const struct attempt *attempt_at_own_path(const struct subject *subject,
                                                 enum reason outcome) {
    ARRAY_EACH(attempt, &subject->module->attempts)
        if (attempt->outcome == outcome &&
            text_ends_with(subject_text(subject, attempt->place), subject->path))
            return attempt;
    return attempt_with(subject, outcome);
}

static void explain_changed(struct subject *subject) {
    const char *recorded = subject_text(subject, module_trusted_build_id(subject->module));
    const struct attempt *other =
        attempt_at_own_path(subject, *recorded ? REASON_OTHER_BUILD : REASON_OTHER_FILE);
    if (!other)
        return;
    const char *place = subject_text(subject, other->place);
    const char *detail = subject_text(subject, other->detail);
    if (!*recorded) {
        say(subject->title, "%s may not be the file that was recorded", subject->name);
        if (subject->module->doubt.is_upheld)
            say(subject->evidence,
                "perf read build ID %.8s... from %s only after the run, and that file is in doubt: %s.",
                subject_text(subject, subject->module->facts.build_id), place, detail);
        else
            say(subject->evidence, "No build ID was recorded, and %s is in doubt: %s.", place,
                detail);
        say(subject->remedy,
            "Pass a tree with the old file with --sysroot DIR (--sysroot / "
            "vouches for this one). Next time, %s.",
            has_build_ids_in_mappings(subject) ? "link it with -Wl,--build-id"
                                               : "record with --buildid-mmap");
        return;
    }
    bool is_own = provenance_of(subject->trace, subject->module) == PROVENANCE_OWN;
    say(subject->title,
        is_own ? "%s was rebuilt after the recording" : "%s is not the recorded build",
        subject->name);
    bool is_build_id = *detail && !detail[strspn(detail, "0123456789abcdef")];
    say(subject->evidence,
        is_build_id ? "Recorded build ID %.8s..., but %s is now %.8s..."
                    : "Recorded build ID %.8s..., but %s differs: %s.",
        recorded, place, detail);
    if (!is_own)
        say(subject->remedy,
            "%s was upgraded, or is another machine's. Pass the recorded one with --symbol-path DIR or --sysroot DIR, or try --debuginfod URL.",
            subject->name);
}

static void explain_unusable(struct subject *subject, enum reason outcome, const char *state) {
    say(subject->title, "%s %s", subject->name, state);
    const struct attempt *attempt = attempt_at_own_path(subject, outcome);
    if (attempt && attempt->detail)
        say(subject->evidence, "%s: %s.", subject_text(subject, attempt->place),
            subject_text(subject, attempt->detail));
}

static void explain_stripped(struct subject *subject) {
    const string_id *files = subject->module->part_file;
    if (files[PART_SYMBOLS]) {
        say(subject->title, "%s has code that no symbol covers", subject->name);
        say(subject->evidence, "The symbol table of %s leaves these addresses out.",
            subject_text(subject, files[PART_SYMBOLS]));
    } else {
        say(subject->title, "%s is stripped", subject->name);
        say(subject->evidence, "%s is the right file, but names only what it exports.",
            files[PART_CODE] ? subject_text(subject, files[PART_CODE]) : subject->path);
    }
    say_failed_attempts(subject);
    if (files[PART_UNWIND] && !files[PART_SYMBOLS])
        say(subject->evidence,
            "Without names, trace-report --split-unnamed still tells its functions apart.");
    if (files[PART_SYMBOLS] && !files[PART_LINES] &&
        provenance_of(subject->trace, subject->module) == PROVENANCE_OWN)
        say(subject->remedy,
            "The file is not stripped. In assembly, give each function a label, .type and .size; trace-fold --addrs shows the offsets.");
    else if (files[PART_SYMBOLS] && files[PART_LINES])
        say(subject->remedy, "Its debug file is in use. In assembly, give each function .type "
                             "and .size; trace-fold --addrs shows the offsets.");
    else
        advise_debug_info(subject);
}

static void explain_no_debug_info(struct subject *subject) {
    string_id lines = subject->module->part_file[PART_LINES];
    say(subject->title, "%s has names, but no lines or inlined calls", subject->name);
    if (module_is_injected(subject->trace, subject->module)) {
        say(subject->evidence, "perf inject made this file from a jitdump.");
        say(subject->remedy, "Read the recording from before perf inject: its jitdump is then used "
                             "directly, with what lines it has.");
        return;
    }
    if (lines) {
        say(subject->evidence, "The debug info in %s leaves this code out.",
            subject_text(subject, lines));
        if (subject->runtime->debug_info &&
            provenance_of(subject->trace, subject->module) == PROVENANCE_OWN)
            say(subject->remedy, "%s.", subject->runtime->debug_info);
        say(subject->remedy,
            "Only a build with debug info throughout, static libraries and assembly too, would cover it.");
        return;
    }
    say(subject->evidence, "No debug info was found for %s.", subject->path);
    say_failed_attempts(subject);
    advise_debug_info(subject);
}

static void explain_kernel(struct subject *subject) {
    const struct module_facts *facts = &subject->module->facts;
    const struct attempt *hidden = attempt_with(subject, REASON_ADDRESSES_HIDDEN);
    const struct attempt *other = attempt_with(subject, REASON_OTHER_BUILD);
    string_id symbols = subject->module->part_file[PART_SYMBOLS];
    const char *release =
        subject_text(subject, trace_recording(subject->trace, subject->recording)->kernel_release);
    say(subject->title, "Kernel code has no names");
    if (symbols)
        say(subject->evidence, "%s does not cover the sampled addresses of %s.",
            subject_text(subject, symbols), subject->path);
    else if (hidden)
        say(subject->evidence,
            "%s has zeroes for addresses: kernel.kptr_restrict or "
            "kernel.perf_event_paranoid hid them from the user who read it.",
            subject_text(subject, hidden->place));
    else
        say(subject->evidence, "No kallsyms or image was found for the kernel of %s%s%s%s%s.",
            host_of(subject), *release ? " (" : "", release, *release ? ")" : "",
            other ? "; the one at hand is another kernel" : "");
    say(subject->remedy,
        "On the recorded machine, run sudo cat /proc/kallsyms >FILE, and pass --kallsyms FILE.");
    // Without its anchor, an image does not tell where the kernel was loaded.
    if (facts->kind == MODULE_KERNEL && !facts->anchor)
        say(subject->remedy, "The copy must be from the same boot. Without root, ask for one, or "
                             "record with --all-user.");
    else
        say(subject->remedy, "Without root, unpack the kernel's debug package and pass --vmlinux "
                             "FILE, or use --debuginfod URL.");
}

// The files that debug info refers to are the last to be tried.
static void explain_missing_part(struct subject *subject) {
    const struct module *module = subject->module;
    if (!module->attempts.count)
        return;
    const struct attempt *last = &module->attempts.items[module->attempts.count - 1];
    bool dwo = subject->finding->reason == REASON_DWO_MISSING;
    say(subject->title, "%s lacks %s", subject->name, dwo ? "its .dwo files" : "its dwz file");
    say(subject->evidence, "%s.", reason_info(subject->finding->reason)->sentence);
    say(subject->evidence, "The last place tried was %s (%s).", subject_text(subject, last->place),
        reason_slug(last->outcome));
}

static void advise_precompiled(struct subject *subject) {
    module_id jit = trace_thread(subject->trace, subject->finding->thread)->jit;
    const struct runtime *runtime = jit ? runtime_of(subject->trace, jit, NULL).runtime : NULL;
    if (runtime && !advise_remedy(subject, runtime->precompiled))
        say(subject->remedy, "Have the code's loader write a perf map that lists it.");
}

void explain_file(struct subject *subject) {
    const char **many = &subject->finding->title_of_many;
    switch (subject->finding->reason) {
    case REASON_FILE_MISSING:
        *many = "# files were not found";
        explain_missing(subject);
        break;
    case REASON_FILE_CHANGED:
        *many = "# files are not the ones that were recorded";
        explain_changed(subject);
        break;
    case REASON_FILE_UNREADABLE:
        *many = "# files cannot be read";
        explain_unusable(subject, REASON_UNREADABLE, "cannot be read");
        break;
    case REASON_FILE_DAMAGED:
        *many = "# files are damaged";
        explain_unusable(subject, REASON_NOT_ELF, "is damaged");
        break;
    case REASON_FILE_NOT_ELF:
        *many = "Code in # files that are not ELF has no names";
        say(subject->title, "%s is not an ELF file, and no perf map names its code", subject->name);
        say(subject->evidence, "Only the runtime that mapped %s knows its functions.",
            subject->path);
        advise_precompiled(subject);
        break;
    case REASON_STRIPPED:
        *many = "# files lack symbols";
        explain_stripped(subject);
        break;
    case REASON_NO_DEBUG_INFO:
        *many = "# files have names, but no lines or inlined calls";
        explain_no_debug_info(subject);
        break;
    case REASON_IMPORTED_UNNAMED:
        *many = "The imported text lacks names in # modules";
        say(subject->title, "The imported text lacks names in %s", subject->name);
        say(subject->evidence, "The tool that wrote it had none for this code of %s.",
            subject->path);
        break;
    case REASON_KERNEL_SYMBOLS_MISSING:
        explain_kernel(subject);
        break;
    case REASON_DWO_MISSING:
    case REASON_DWZ_MISSING:
        *many = "# files lack a part of their debug info";
        explain_missing_part(subject);
        break;
    default:
        break;
    }
}
