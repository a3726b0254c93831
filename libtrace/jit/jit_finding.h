// Turns what a process's files say of an address into frames with lines, or the reasons for none.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/jit/jit_lookup.h"

// `entry` is what stood at the location with these facts.
struct finding jit_finding_of(struct trace *trace, struct pool *pool, struct jit_entry entry,
                              struct location_facts facts);
