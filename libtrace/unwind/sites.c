#include "libtrace/unwind/sites.h"

void sites_deinit(struct sites *sites) {
    array_deinit(&sites->facts);
    location_table_deinit(&sites->table);
}

site_id sites_add(struct sites *sites, struct location_facts facts) {
    if (sites->is_borrowed) {
        site_id known =
            location_table_find(&sites->table, &facts, sites->facts.items, sizeof facts);
        sites->has_missed |= !known;
        return known;
    }
    array_at(&sites->facts, 0);
    site_id *site = location_table_slot(&sites->table, &facts, sites->facts.items, sizeof facts);
    if (!*site) {
        *site = (site_id)sites->facts.count;
        array_push(&sites->facts, facts);
    }
    return *site;
}

struct place sites_look_up(struct sites *sites, const struct image *image, uint64_t address,
                           uint32_t flags) {
    struct mapping mapping;
    if (!image_find(image, address - (flags & LOCATION_RETURN), &mapping))
        return (struct place){0};
    uint64_t bias = mapping.start - mapping.offset;
    struct location_facts facts = {
        .module = mapping.module, .offset = address - bias, .flags = flags};
    return (struct place){bias, sites_add(sites, facts), mapping.module};
}
