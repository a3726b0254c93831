#include "libtrace/base/listener.h"

#include "libtrace/base/memory.h"

void listener_notice(const struct listener *listener, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = allocate_vformat(format, arguments);
    va_end(arguments);
    if (listener->notice)
        listener->notice(listener->context, message);
}

void listener_progress(const struct listener *listener, const char *line) {
    if (listener->progress)
        listener->progress(listener->context, line);
}

void listener_activity(const struct listener *listener, const char *text) {
    if (listener->activity)
        listener->activity(listener->context, text);
}

void listener_live(const struct listener *listener, bool is_live) {
    if (listener->live)
        listener->live(listener->context, is_live);
}

void listener_process(const struct listener *listener, int32_t pid) {
    if (listener->process)
        listener->process(listener->context, pid);
}
