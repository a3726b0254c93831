// Walks a stack snapshot, frame by frame, by the rules of a rulebook.
#pragma once

#include "libtrace/unwind/raw_stack.h"
#include "libtrace/unwind/rulebook.h"

// Pushes the frame at the raw sample's snapshot->pc and its callers, up to MAX_STACK_DEPTH in all,
// and returns why it stopped. It pushes no address that is not code, so nothing at all if the pc is
// in no mapping. The book is that of the snapshot's architecture.
enum reason walk_snapshot(const struct unwinding *unwinding, struct rulebook *book);
