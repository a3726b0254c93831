// Puts records in order of time. perf empties one CPU's buffer after another, and after each round
// of them writes a marker: a record is in its place once the round after its own has ended.
#pragma once

#include "formats/perf/records.h"

struct queued_record {
    uint64_t time;
    const uint8_t *body;
    uint32_t event; // an index into the recording's events
    uint16_t size, misc, type;
    bool copied;
};

// Zeroed, it is empty.
struct order {
    ARRAY(struct queued_record) queue;
    ARRAY(struct queued_record) scratch;
    size_t taken, ready; // the records before `ready` are sorted, and may be taken
    size_t held_bytes;
    uint64_t latest, latest_of_last_round;
    bool has_rounds;
};

void order_deinit(struct order *order);

// These three may be called only when order_take has returned NULL.
void order_add(struct order *order, const struct perf_record *record, uint32_t event,
               uint64_t time);
void order_end_round(struct order *order);
void order_end_input(struct order *order);

// The next record that is known to be in its place, or NULL. Valid until the next call.
const struct queued_record *order_take(struct order *order);
