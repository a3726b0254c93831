// The functions of Go's runtime whose CFI must not be believed. Their assembly sets the stack
// pointer by hand, which Go's linker does not describe, so a walk would take stale words for
// callers.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/unwind/rule.h"

bool go_runtime_is_in(const struct elf_file *file);

// False if the symbol is none of them. `is_return` tells a return address from an interrupted one.
bool go_runtime_find_rule(const char *symbol, bool is_return, struct rule *rule);
