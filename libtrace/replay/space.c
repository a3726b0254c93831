// A randomized search tree whose nodes are shared between copies until one of them writes.
#include "libtrace/replay/space.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/base/memory.h"

struct space_node {
    struct mapping mapping;
    struct space_node *left, *right;
    uint32_t size, references;
};

static uint32_t size_of(const struct space_node *node) {
    return node ? node->size : 0;
}

static struct space_node *resized(struct space_node *node) {
    node->size = size_of(node->left) + 1 + size_of(node->right);
    return node;
}

static struct space_node *retain(struct space_node *node) {
    if (node)
        node->references++;
    return node;
}

static void release(struct space_node *node) {
    if (!node || --node->references)
        return;
    release(node->left);
    release(node->right);
    free(node);
}

static struct space_node *node_create(struct mapping mapping, struct space_node *left,
                                      struct space_node *right) {
    struct space_node *node = NEW(struct space_node);
    *node = (struct space_node){.mapping = mapping, .left = left, .right = right, .references = 1};
    return resized(node);
}

// Trades a reference for one to a node that may be written to.
static struct space_node *unshare(struct space_node *node) {
    if (node->references == 1)
        return node;
    node->references--;
    return node_create(node->mapping, retain(node->left), retain(node->right));
}

static struct space_node *join(struct space_node *low, struct space_node *high) {
    if (!low || !high)
        return low ? low : high;
    // Pointers are a source of chance that a crafted recording cannot predict.
    const uint64_t chance[] = {(uintptr_t)low, (uintptr_t)high, low->size, high->size};
    if (XXH3_64bits(chance, sizeof chance) % ((uint64_t)low->size + high->size) < low->size) {
        low = unshare(low);
        low->right = join(low->right, high);
        return resized(low);
    }
    high = unshare(high);
    high->left = join(low, high->left);
    return resized(high);
}

// Parts the tree at an address, cutting a mapping in two if need be.
static void split(struct space_node *node, uint64_t address, struct space_node **low,
                  struct space_node **high) {
    if (!node) {
        *low = *high = NULL;
        return;
    }
    node = unshare(node);
    if (node->mapping.start >= address) {
        split(node->left, address, low, &node->left);
        *high = resized(node);
        return;
    }
    if (node->mapping.end <= address) {
        split(node->right, address, &node->right, high);
    } else {
        struct mapping tail = node->mapping;
        tail.offset += address - tail.start;
        tail.start = node->mapping.end = address;
        *high = join(node_create(tail, NULL, NULL), node->right);
        node->right = NULL;
    }
    *low = resized(node);
}

static bool replace(struct space *space, uint64_t start, uint64_t end, struct space_node *with) {
    struct space_node *low, *replaced, *high;
    split(space->root, start, &low, &high);
    split(high, end, &replaced, &high);
    space->root = join(join(low, with), high);
    bool any = replaced != NULL;
    release(replaced);
    return any;
}

void space_deinit(struct space *space) {
    release(space->root);
    space->root = NULL;
}

struct space space_copy(const struct space *space) {
    return (struct space){retain(space->root)};
}

bool space_map(struct space *space, struct mapping mapping) {
    return mapping.start < mapping.end &&
           replace(space, mapping.start, mapping.end, node_create(mapping, NULL, NULL));
}

bool space_unmap(struct space *space, uint64_t start, uint64_t end) {
    const struct mapping *first = space_find_from(space, start);
    return first && start < end && first->start < end && replace(space, start, end, NULL);
}

const struct mapping *space_find_from(const struct space *space, uint64_t address) {
    const struct mapping *first = NULL;
    for (const struct space_node *node = space->root; node;) {
        if (node->mapping.end <= address) {
            node = node->right;
        } else {
            first = &node->mapping;
            node = node->mapping.start <= address ? NULL : node->left;
        }
    }
    return first;
}

const struct mapping *space_find(const struct space *space, uint64_t address) {
    const struct mapping *mapping = space_find_from(space, address);
    return mapping && mapping->start <= address ? mapping : NULL;
}
