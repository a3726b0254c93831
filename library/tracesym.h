// libtracesym: reads profiles, and finds the functions and lines at addresses. See tracesym(3).
#ifndef TRACESYM_H
#define TRACESYM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// One thread at a time may use a handle. A text that it returns is valid until the next call that
// reads, moves on or looks up. A function that returns -1 leaves its cause in tracesym_error.
typedef struct tracesym tracesym;

const char *tracesym_version(void);
tracesym *tracesym_open(void);
void tracesym_close(tracesym *handle);
const char *tracesym_error(const tracesym *handle);

// Before the first input or look-up. `name` is that of a command's option, such as "symbol-path".
int tracesym_set(tracesym *handle, const char *name, const char *value);

// Starts on a file in any format that the commands read.
int tracesym_read(tracesym *handle, const char *path);

// 1 with the next sample, whose stack is then the handle's. At the end 0, or -1 if the file was not
// whole.
int tracesym_next_sample(tracesym *handle);

const char *tracesym_sample_event(const tracesym *handle);
uint64_t tracesym_sample_count(const tracesym *handle);
uint64_t tracesym_sample_period(const tracesym *handle);
int64_t tracesym_sample_time(const tracesym *handle);
int32_t tracesym_sample_pid(const tracesym *handle);
int32_t tracesym_sample_tid(const tracesym *handle);
const char *tracesym_sample_thread(const tracesym *handle);
const char *tracesym_sample_stack_end(const tracesym *handle);

// Makes the frames at a linker's address the handle's stack. One of `path` and `build_id` may be
// NULL.
int tracesym_look_up(tracesym *handle, const char *path, const char *build_id, uint64_t address);

// The stack's frames, innermost first. What is not known is NULL or 0.
size_t tracesym_frame_count(const tracesym *handle);
const char *tracesym_frame_function(const tracesym *handle, size_t index);
const char *tracesym_frame_symbol(const tracesym *handle, size_t index);
const char *tracesym_frame_file(const tracesym *handle, size_t index);
uint32_t tracesym_frame_line(const tracesym *handle, size_t index);
const char *tracesym_frame_module(const tracesym *handle, size_t index);
int tracesym_frame_is_inlined(const tracesym *handle, size_t index);

// Why the frame has no function; or else why it has no line, or may be another function's. NULL if
// all is well.
const char *tracesym_frame_reason(const tracesym *handle, size_t index);

// NULL for a reason that is not known.
const char *tracesym_reason_text(const char *reason);
const char *tracesym_reason_remedy(const char *reason);

#ifdef __cplusplus
}
#endif

#endif
