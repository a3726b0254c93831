#include "libtrace/replay/raw_sample.h"

struct image image_copy(const struct image *image) {
    return (struct image){space_copy(&image->code), space_copy(&image->injected), image->generated,
                          image->version};
}

void image_deinit(struct image *image) {
    space_deinit(&image->code);
    space_deinit(&image->injected);
}

bool image_find(const struct image *image, uint64_t address, struct mapping *mapping) {
    const struct mapping *found = space_find(&image->injected, address);
    if (!found)
        found = space_find(&image->code, address);
    if (!found)
        return false;
    *mapping = *found;
    if (mapping->module == GENERATED_CODE)
        mapping->module = image->generated;
    return mapping->module;
}

void raw_sample_deinit(struct raw_sample *raw) {
    image_deinit(&raw->kernel);
    image_deinit(&raw->user);
}
