// The limits on input, all far above real use. tracesym(7) states them.
#pragma once

// Of the functions that a name may also stand for, this many are kept.
enum { MAX_OTHER_NAMES = 8 };

enum {
    MAX_STACK_DEPTH = 16384,    // locations in a stack
    MAX_INLINE_DEPTH = 1024,    // frames at a location
    MAX_LABELS = 1024,          // on a recording
    MAX_FIELDS = 256,           // of an event
    MAX_PAYLOAD_SIZE = 1 << 17, // bytes that a sample carries
    MAX_NAME_SIZE = 1 << 20,    // bytes in a name or a path
    MAX_RECORD_SIZE = 4 << 20,  // bytes in a record of a stream
    MAX_BLOCK_SIZE = 16 << 20,  // bytes in a block of a stream, decompressed
};
