#include "libtrace/analyze/profile.h"

void profile_deinit(struct profile *profile) {
    array_deinit(&profile->rows);
    array_deinit(&profile->first_row);
    interner_deinit(&profile->other_keys);
    array_deinit(&profile->other_rows);
}

void profile_add(struct profile *profile, const struct sample *sample, uint32_t group) {
    uint32_t *number = array_at(&profile->first_row, sample->stack);
    const struct profile_row *first = *number ? &profile->rows.items[*number - 1] : NULL;
    if (first && (first->event != sample->event || first->group != group)) {
        const uint32_t key[] = {sample->event, group, sample->stack};
        number =
            array_at(&profile->other_rows, interner_add(&profile->other_keys, key, sizeof key));
    }
    if (!*number) {
        array_push(
            &profile->rows,
            (struct profile_row){.event = sample->event, .group = group, .stack = sample->stack});
        *number = (uint32_t)profile->rows.count;
    }
    struct profile_row *row = &profile->rows.items[*number - 1];
    row->samples += sample->count;
    row->period += sample->period;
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
