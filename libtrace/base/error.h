// Errors are values that carry a message; the tool that receives one prints it.
#pragma once

#include <stdbool.h>

struct error {
    char message[1024];
};

// Words an error as "what is wrong; what to do". Returns false, so that a caller can return it.
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Puts "CONTEXT: " before the message. Returns false.
bool error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
