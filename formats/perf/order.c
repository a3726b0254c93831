#include "formats/perf/order.h"

// Without rounds nothing says how late a record can come. Past this much, the older half goes. With
// them it takes two rounds of enormous buffers, or a recording whose rounds stop.
static const uint64_t MOST_HELD_WITHOUT_ROUNDS = 256 << 20, MOST_HELD = UINT64_C(4) << 30;

static size_t held_by(const struct queued_record *record) {
    return sizeof *record + (record->copied ? record->size : 0);
}

static void drop(struct order *order, struct queued_record *record) {
    order->held_bytes -= held_by(record);
    if (record->copied)
        free((void *)record->body);
    record->copied = false;
}

void order_deinit(struct order *order) {
    ARRAY_EACH(record, &order->queue)
        drop(order, record);
    array_deinit(&order->queue);
    array_deinit(&order->scratch);
}

static size_t end_of_run(const struct queued_record *records, size_t start, size_t count) {
    size_t end = start < count ? start + 1 : count;
    while (end < count && records[end - 1].time <= records[end].time)
        end++;
    return end;
}

// The queue is a few runs that are each in order, one per buffer, which qsort would not exploit.
// The merge is stable, so records of one time stay as they were written.
static void sort(struct order *order) {
    size_t count = order->queue.count;
    array_reserve(&order->scratch, count);
    while (end_of_run(order->queue.items, 0, count) < count) {
        struct queued_record *from = order->queue.items, *to = order->scratch.items;
        for (size_t start = 0; start < count;) {
            size_t middle = end_of_run(from, start, count), end = end_of_run(from, middle, count);
            for (size_t left = start, right = middle; start < end; start++) {
                bool from_left =
                    right == end || (left < middle && from[left].time <= from[right].time);
                to[start] = from[from_left ? left++ : right++];
            }
        }
        size_t capacity = order->queue.capacity;
        order->queue = (__typeof__(order->queue)){to, count, order->scratch.capacity};
        order->scratch = (__typeof__(order->scratch)){from, 0, capacity};
    }
}

void order_add(struct order *order, const struct perf_record *record, uint32_t event,
               uint64_t time) {
    struct queued_record queued = {.time = time,
                                   .body = record->body.at,
                                   .event = event,
                                   .size = (uint16_t)record->body.left,
                                   .misc = record->misc,
                                   .type = (uint16_t)record->type,
                                   .copied = !record->stays && record->body.left};
    if (queued.copied)
        queued.body = memcpy(reallocate(NULL, queued.size, 1), queued.body, queued.size);
    array_push(&order->queue, queued);
    order->held_bytes += held_by(&queued);
    if (time > order->latest)
        order->latest = time;
    if (order->held_bytes > (order->has_rounds ? MOST_HELD : MOST_HELD_WITHOUT_ROUNDS)) {
        sort(order);
        order->ready = order->queue.count / 2;
    }
}

void order_end_round(struct order *order) {
    sort(order);
    while (order->ready < order->queue.count &&
           order->queue.items[order->ready].time <= order->latest_of_last_round)
        order->ready++;
    order->latest_of_last_round = order->latest;
    order->has_rounds = true;
}

void order_end_input(struct order *order) {
    sort(order);
    order->ready = order->queue.count;
}

const struct queued_record *order_take(struct order *order) {
    enum { PREFETCH_DISTANCE = 8, CACHE_LINE = 64 };
    struct queued_record *records = order->queue.items;
    if (order->taken)
        drop(order, &records[order->taken - 1]);
    if (order->taken + PREFETCH_DISTANCE < order->ready) {
        const struct queued_record *coming = &records[order->taken + PREFETCH_DISTANCE];
        for (size_t at = 0; at < coming->size && at < 4 * CACHE_LINE; at += CACHE_LINE)
            __builtin_prefetch(coming->body + at);
        // How much of a stack snapshot is filled stands at its end.
        if (coming->size > 4 * CACHE_LINE)
            __builtin_prefetch(coming->body + coming->size - sizeof(uint64_t));
    }
    if (order->taken < order->ready)
        return &records[order->taken++];
    if (order->taken) {
        order->queue.count -= order->taken;
        memmove(records, records + order->taken, order->queue.count * sizeof *records);
        order->taken = order->ready = 0;
    }
    return NULL;
}
