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

static void destroy(struct space_node *node);

static inline void release(struct space_node *node) {
    if (node && !--node->references)
        destroy(node);
}

// Every sample releases a space, and hardly any destroys one.
__attribute__((noinline)) static void destroy(struct space_node *node) {
    release(node->left);
    release(node->right);
    free(node);
}

static struct space_node *node_create(struct mapping mapping) {
    struct space_node *node = NEW(struct space_node);
    *node = (struct space_node){.mapping = mapping, .size = 1, .references = 1};
    return node;
}

// Trades a reference for one to a node that may be written to.
static struct space_node *unshare(struct space_node *node) {
    if (node->references == 1)
        return node;
    node->references--;
    struct space_node *copy = node_create(node->mapping);
    copy->left = retain(node->left);
    copy->right = retain(node->right);
    return resized(copy);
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

// Parts the tree at an address. What a mapping has beyond it is cut off, and left in `tail`.
static void part(struct space_node *node, uint64_t address, struct space_node **low,
                 struct space_node **high, struct mapping *tail) {
    if (!node) {
        *low = *high = NULL;
        return;
    }
    node = unshare(node);
    if (node->mapping.start >= address) {
        part(node->left, address, low, &node->left, tail);
        *high = resized(node);
        return;
    }
    if (node->mapping.end > address) {
        *tail = node->mapping;
        tail->offset += address - tail->start;
        tail->start = node->mapping.end = address;
    }
    part(node->right, address, &node->right, high, tail);
    *low = resized(node);
}

// The tail joins at the top, like any new node. Left where it was cut, it would unbalance the tree.
static void split(struct space_node *node, uint64_t address, struct space_node **low,
                  struct space_node **high) {
    struct mapping tail = {0};
    part(node, address, low, high, &tail);
    if (tail.end)
        *high = join(node_create(tail), *high);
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
           replace(space, mapping.start, mapping.end, node_create(mapping));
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
