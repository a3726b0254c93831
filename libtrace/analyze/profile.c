#include "libtrace/analyze/profile.h"

void profile_deinit(struct profile *profile) {
    array_deinit(&profile->rows);
    array_deinit(&profile->first_row);
    interner_deinit(&profile->other_keys);
    array_deinit(&profile->other_rows);
}

static inline void add_row(struct profile *profile, const struct profile_row *more) {
    uint32_t *number = array_at(&profile->first_row, more->stack);
    const struct profile_row *first = *number ? &profile->rows.items[*number - 1] : NULL;
    if (first && (first->event != more->event || first->group != more->group)) {
        const uint32_t key[] = {more->event, more->group, more->stack};
        number =
            array_at(&profile->other_rows, interner_add(&profile->other_keys, key, sizeof key));
    }
    if (*number) {
        profile->rows.items[*number - 1].samples += more->samples;
        profile->rows.items[*number - 1].period += more->period;
    } else {
        array_push(&profile->rows, *more);
        *number = (uint32_t)profile->rows.count;
    }
}

static inline struct profile_row row_of(const struct sample *sample, uint32_t group) {
    return (struct profile_row){sample->event, group, sample->stack, sample->count, sample->period};
}

void profile_add(struct profile *profile, const struct sample *sample, uint32_t group) {
    struct profile_row row = row_of(sample, group);
    add_row(profile, &row);
}

void profile_flush(struct profile *profile) {
    for (size_t i = 0; i < profile->queued; i++)
        if (profile->queue[i].stack < profile->first_row.count)
            array_prefetch(&profile->rows, profile->first_row.items[profile->queue[i].stack] - 1);
    for (size_t i = 0; i < profile->queued; i++)
        add_row(profile, &profile->queue[i]);
    profile->queued = 0;
}

void profile_queue(struct profile *profile, const struct sample *sample, uint32_t group) {
    if (profile->queued == LENGTH(profile->queue))
        profile_flush(profile);
    profile->queue[profile->queued++] = row_of(sample, group);
    array_prefetch(&profile->first_row, sample->stack);
}

event_id profile_event(const struct profile *profile, event_id preferred) {
    AUTO_ARRAY ARRAY(uint64_t) samples = {0};
    event_id most = preferred;
    ARRAY_EACH(row, &profile->rows) {
        if (row->event == preferred)
            return preferred;
        uint64_t count = *array_at(&samples, row->event) += row->samples;
        most = count > *array_at(&samples, most) ? row->event : most;
    }
    return most;
}
