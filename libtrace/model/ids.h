// A trace refers to what it has interned by number. 0 always means "none", or the empty string.
// Numbers differ between a recording and its stream, so output must never depend on their order.
#pragma once

#include <stdint.h>

typedef uint32_t string_id;
typedef uint32_t recording_id;
typedef uint32_t event_id;
typedef uint32_t thread_id;
typedef uint32_t module_id;
typedef uint32_t location_id;
typedef uint32_t frames_id;
typedef uint32_t stack_id;
typedef uint32_t placement_id;
typedef uint32_t layout_id;

struct trace;
