// A struct that is hashed or compared as bytes must have no padding, whose bytes could be anything.
// Between these two marks, a struct that has some is a compile-time error.
#pragma once

#define ASSERT_NO_PADDING                                                                          \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic error \"-Wpadded\"")
#define END_NO_PADDING _Pragma("GCC diagnostic pop")
