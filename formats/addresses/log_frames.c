#include "formats/addresses/log_frames.h"

static char *copy_of(struct span span) {
    return allocated(strndup(span.at, span.size));
}

void log_frames_deinit(struct log_frames *frames) {
    free(frames->kernel_release);
    free(frames->kernel_build_id);
}

static module_id module_of(const struct log_frames *frames, const struct log_line *line) {
    AUTO_FREE char *name = copy_of(line->module);
    AUTO_FREE char *build_id = copy_of(line->build_id);
    struct given_module given = {GIVEN_BY_LOG, MODULE_FILE, name, build_id, NULL};
    if (line->kind == LOG_KERNEL) {
        given.kind = *name ? MODULE_KERNEL_MODULE : MODULE_KERNEL;
        given.build_id = *name ? build_id : frames->kernel_build_id;
        given.kernel_release = frames->kernel_release;
    } else if (frames->program &&
               strcmp(text_base_name(frames->program), text_base_name(name)) == 0) {
        given.giver = GIVEN_BY_USER;
        given.path = frames->program;
    }
    return addresses_module(frames->addresses, given);
}

struct log_frame log_frames_add(struct log_frames *frames, struct span text) {
    struct log_line line = log_line_parse(text);
    bool follows_signal = frames->follows_signal;
    frames->follows_signal =
        line.kind == LOG_GLIBC && span_is(line.function, "__kernel_rt_sigreturn");
    if (line.kind == LOG_KERNEL_HEADING) {
        log_frames_deinit(frames);
        frames->kernel_release = copy_of(line.module);
        frames->kernel_build_id = copy_of(line.build_id);
    }
    if (line.kind == LOG_OTHER || line.kind == LOG_KERNEL_HEADING ||
        span_starts_with(line.module, "linux-vdso"))
        return (struct log_frame){0};
    struct log_place place = {module_of(frames, &line), 0};
    AUTO_FREE char *name = copy_of(line.function);
    struct sought_function sought = {name, line.room,
                                     line.address ? line.address - line.offset : 0};
    if (!place.module || (*name && !addresses_find_function(frames->addresses, place.module, sought,
                                                            &place.address)))
        return (struct log_frame){place.module, 0};
    place.address += line.offset;
    if (line.kind == LOG_GLIBC) {
        frames->follows_signal =
            addresses_is_signal_return(frames->addresses, place.module, place.address);
        line.is_return = !follows_signal;
    } else if (line.kind == LOG_KERNEL && !line.is_return) {
        frames->stopped = place;
    }
    // On Arm, the call trace starts with that place again.
    if (place.module == frames->stopped.module && place.address == frames->stopped.address)
        line.is_return = false;
    return (struct log_frame){place.module, addresses_add(frames->addresses, place.module,
                                                          place.address, line.is_return)};
}
