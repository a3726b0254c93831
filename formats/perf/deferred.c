#include "formats/perf/deferred.h"

#include "formats/perf/abi.h"

// A thread may sleep in the kernel for good, and its chain may be lost. Past this, its sample goes.
enum { MOST_HELD_BYTES = 256 << 20 };

void deferred_deinit(struct deferred *deferred) {
    for (size_t i = deferred->freed; i < deferred->held.count; i++)
        free((void *)deferred->held.items[i].body);
    array_deinit(&deferred->held);
    map_deinit(&deferred->chain_by_cookie);
    map_deinit(&deferred->end_by_tid);
}

// After an exec, the chain that comes is that of the new program.
static void index_record(struct deferred *deferred, size_t index) {
    const struct queued_record *record = &deferred->held.items[index];
    struct cursor body = cursor_over(record->body, record->size);
    bool is_exit = record->type == PERF_RECORD_EXIT;
    if (record->type == PERF_RECORD_CALLCHAIN_DEFERRED) {
        *map_at(&deferred->chain_by_cookie, cursor_u64(&body)) = index + 1;
    } else if (is_exit || (record->type == PERF_RECORD_COMM && record->misc & MISC_COMM_EXEC)) {
        cursor_take(&body, is_exit ? 8 : 4);
        *map_at(&deferred->end_by_tid, cursor_u32(&body)) = index + 1;
    }
}

static void hold(struct deferred *deferred, struct queued_record record) {
    void *body = reallocate(NULL, record.size + 1U, 1);
    record.body = record.size ? memcpy(body, record.body, record.size) : body;
    deferred->held_bytes += sizeof record + record.size;
    array_push(&deferred->held, record);
    index_record(deferred, deferred->held.count - 1);
}

static void forget_given(struct deferred *deferred) {
    struct queued_record *held = deferred->held.items;
    for (; deferred->freed < deferred->next; deferred->freed++) {
        deferred->held_bytes -= sizeof *held + held[deferred->freed].size;
        free((void *)held[deferred->freed].body);
    }
    if (2 * deferred->next < deferred->held.count)
        return;
    deferred->held.count -= deferred->next;
    memmove(held, held + deferred->next, deferred->held.count * sizeof *held);
    deferred->next = deferred->freed = 0;
    map_deinit(&deferred->chain_by_cookie);
    map_deinit(&deferred->end_by_tid);
    deferred->chain_by_cookie = deferred->end_by_tid = (struct map){0};
    for (size_t i = 0; i < deferred->held.count; i++)
        index_record(deferred, i);
}

static bool is_settled(const struct deferred *deferred) {
    return map_get(&deferred->chain_by_cookie, deferred->cookie) > deferred->next ||
           map_get(&deferred->end_by_tid, (uint32_t)deferred->tid) > deferred->next ||
           deferred->held_bytes > MOST_HELD_BYTES;
}

const struct queued_record *deferred_take(struct deferred *deferred, struct order *order,
                                          bool input_ended) {
    if (deferred->held.count)
        forget_given(deferred);
    if (!deferred->held.count)
        return order_take(order);
    while (deferred->is_waiting && !is_settled(deferred)) {
        const struct queued_record *record = order_take(order);
        if (!record && !input_ended)
            return NULL;
        if (!record)
            break;
        hold(deferred, *record);
    }
    return &deferred->held.items[deferred->next++];
}

bool deferred_find_chain(struct deferred *deferred, const struct queued_record *sample, int32_t tid,
                         uint64_t cookie, struct cursor *chain) {
    deferred->is_waiting = !deferred->is_waiting;
    if (deferred->is_waiting) {
        deferred->tid = tid;
        deferred->cookie = cookie;
        if (deferred->held.count)
            deferred->next--;
        else
            hold(deferred, *sample);
        return false;
    }
    size_t found = map_get(&deferred->chain_by_cookie, cookie);
    size_t end = map_get(&deferred->end_by_tid, (uint32_t)tid);
    *chain = cursor_over(NULL, 0);
    if (found <= deferred->next || (end > deferred->next && end < found))
        return true;
    const struct queued_record *record = &deferred->held.items[found - 1];
    struct cursor body = cursor_over(record->body, record->size);
    cursor_u64(&body);
    uint64_t count = cursor_u64(&body);
    *chain = cursor_split(&body, count, 8);
    return true;
}
