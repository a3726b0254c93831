// Sites: the locations that one unwinder has met, under numbers of its own. The commit stage turns
// them into the trace's locations.
#pragma once

#include "libtrace/model/location_table.h"
#include "libtrace/replay/raw_sample.h"

typedef uint32_t site_id; // 0 for none

// Where an address is: a site, and the bias, which is address - offset.
struct place {
    uint64_t bias;
    site_id site;
    module_id module; // the site's
};

enum { PLACE_CACHE_BITS = 15 };

// Zeroed, it is empty.
struct sites {
    ARRAY(struct location_facts) facts; // by site
    struct location_table table;
    // A follower borrows these two and its rulebooks from another unwinder, and adds nothing to
    // them. Where it would have to, it has missed, and what it finds from then on is of no use.
    bool is_borrowed, has_missed;
    struct cached_place {
        uint64_t address, tag;
        struct place place;
    } cache[1 << PLACE_CACHE_BITS];
};

void sites_deinit(struct sites *sites);

// To be asked before anything new is worked out or stored.
static inline bool sites_may_learn(struct sites *sites) {
    sites->has_missed |= sites->is_borrowed;
    return !sites->is_borrowed;
}

// 0 after a miss.
site_id sites_add(struct sites *sites, struct location_facts facts);

static inline struct location_facts sites_facts(const struct sites *sites, site_id site) {
    return sites->facts.items[site];
}

// sites_place without its cache.
struct place sites_look_up(struct sites *sites, const struct image *image, uint64_t address,
                           uint32_t flags);

static inline struct cached_place *sites_cache_slot(struct sites *sites, uint64_t address,
                                                    uint32_t flags) {
    return &sites->cache[((address + flags) * 0x9e3779b97f4a7c15) >> (64 - PLACE_CACHE_BITS)];
}

static inline uint64_t sites_cache_tag(const struct image *image, uint32_t flags) {
    enum { FLAG_BITS = 6 };
    return image->version << FLAG_BITS | flags;
}

// What sites_place would give, if that is at hand; else a place whose site is 0.
static inline struct place sites_cached_place(struct sites *sites, const struct image *image,
                                              uint64_t address, uint32_t flags) {
    const struct cached_place *cached = sites_cache_slot(sites, address, flags);
    bool is_hit = cached->address == address && cached->tag == sites_cache_tag(image, flags);
    return is_hit ? cached->place : (struct place){0};
}

// The place of an address with these location flags. Its site is 0 if no code is mapped there. That
// answer is not cached, so a new mapping that replaces nothing need not change an image's version.
static inline struct place sites_place(struct sites *sites, const struct image *image,
                                       uint64_t address, uint32_t flags) {
    struct place place = sites_cached_place(sites, image, address, flags);
    if (place.site)
        return place;
    place = sites_look_up(sites, image, address, flags);
    if (place.site && image->version)
        *sites_cache_slot(sites, address, flags) =
            (struct cached_place){address, sites_cache_tag(image, flags), place};
    return place;
}
