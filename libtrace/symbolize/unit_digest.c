#include "libtrace/symbolize/unit_digest.h"

#include "libtrace/model/limits.h"

// A function or a call whose children are being scanned.
struct open_scope {
    unsigned depth;
    bool is_kept, is_function, is_late;
    size_t level;   // its bytes are in this one of `nested`: a function inside another has its own
    size_t size_at; // where its size goes
    uint64_t base;  // its function's first address
};

void digester_deinit(struct digester *digester) {
    die_scanner_deinit(&digester->scanner);
    array_deinit(&digester->texts);
    array_deinit(&digester->functions);
    array_deinit(&digester->late_functions);
    array_deinit(&digester->ranges);
    map_deinit(&digester->text_offsets);
    array_deinit(&digester->open);
    ARRAY_EACH(bytes, &digester->nested)
        array_deinit(bytes);
    array_deinit(&digester->nested);
}

// The DWARF walk asks functions in types and in other functions only when no other has an address.
static void close_scopes(struct digester *digester, unsigned depth) {
    for (; digester->open.count && digester->open.items[digester->open.count - 1].depth >= depth;
         digester->open.count--) {
        const struct open_scope *scope = &digester->open.items[digester->open.count - 1];
        if (!scope->is_kept)
            continue;
        struct buffer *bytes = &digester->nested.items[scope->level];
        uint32_t size = htole32((uint32_t)(bytes->count - scope->size_at - sizeof size));
        memcpy(bytes->items + scope->size_at, &size, sizeof size);
        if (!scope->is_function)
            continue;
        buffer_add(scope->is_late ? &digester->late_functions : &digester->functions, bytes->items,
                   bytes->count);
        bytes->count = 0;
    }
}

static uint64_t text_number(struct digester *digester, const char *text) {
    uint64_t *number = text ? map_at(&digester->text_offsets, (uintptr_t)text) : NULL;
    if (number && !*number) {
        *number = 1 + digester->texts.count;
        buffer_add(&digester->texts, text, strlen(text) + 1);
    }
    return number ? *number : 0;
}

// Leaves them in `ranges`, and returns their number.
static size_t list_ranges(struct digester *digester, struct address_range code,
                          struct open_scope *scope) {
    size_t count = 0;
    Dwarf_Addr base, start, end;
    digester->ranges.count = 0;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(&digester->scanner.die, at, &base, &start, &end)) > 0;) {
        if (!address_is_kept(code, start) || end <= start)
            continue;
        buffer_add_varint(&digester->ranges, start - (scope->is_function ? 0 : scope->base));
        buffer_add_varint(&digester->ranges, end - start);
        if (scope->is_function && (!count || start < scope->base))
            scope->base = start;
        count++;
    }
    return count;
}

static void open_scope(struct digester *digester, struct address_range code,
                       struct die_names *names, struct interner *texts) {
    struct die_scanner *scanner = &digester->scanner;
    struct open_scope scope = digester->open.count ? digester->open.items[digester->open.count - 1]
                                                   : (struct open_scope){0};
    bool may_be_kept = scanner->is_function || scope.is_kept;
    scope.depth = scanner->depth;
    scope.is_function = scanner->is_function;
    scope.is_late = !scanner->is_in_plain_scope;
    scope.level += scanner->is_function;
    size_t count = may_be_kept ? list_ranges(digester, code, &scope) : 0;
    scope.is_kept = count;
    if (count) {
        struct buffer *bytes = array_at(&digester->nested, scope.level);
        buffer_add_varint(bytes, count);
        buffer_add(bytes, digester->ranges.items, digester->ranges.count);
        scope.size_at = bytes->count;
        buffer_add(bytes, &(uint32_t){0}, sizeof(uint32_t));
        struct scope read = {.die = scanner->die, .outer = !scanner->is_function};
        scope_read(&read, names, texts);
        buffer_add_varint(bytes, text_number(digester, read.name));
        buffer_add_varint(bytes, read.file);
        buffer_add_varint(bytes, read.line);
    }
    array_push(&digester->open, scope);
}

bool digester_add_scopes(struct digester *digester, const struct debug_sections *sections,
                         Dwarf_Die *unit, struct address_range code, struct die_names *names,
                         struct interner *texts, struct buffer *out) {
    digester->texts.count = digester->functions.count = digester->late_functions.count = 0;
    map_deinit(&digester->text_offsets);
    die_scanner_start(&digester->scanner, sections, unit);
    while (die_scanner_next(&digester->scanner)) {
        close_scopes(digester, digester->scanner.shallowest);
        open_scope(digester, code, names, texts);
    }
    close_scopes(digester, 0);
    buffer_add_varint(out, digester->texts.count);
    buffer_add(out, digester->texts.items, digester->texts.count);
    buffer_add(out, digester->functions.items, digester->functions.count);
    buffer_add(out, digester->late_functions.items, digester->late_functions.count);
    return !digester->scanner.has_failed && out->count < UINT32_MAX;
}

struct digest_walk {
    struct scopes *scopes;
    struct unit_queries queries;
    struct cursor texts;
    bool is_malformed;
};

static struct scope read_scope(struct digest_walk *walk, struct cursor *rest, uint32_t outer) {
    uint64_t name = cursor_varint(rest);
    struct cursor text = walk->texts;
    cursor_take(&text, name ? name - 1 : 0);
    struct scope scope = {
        .outer = outer, .is_read = true, .name = name ? cursor_string(&text) : NULL};
    scope.file = cursor_varint(rest);
    scope.line = (uint32_t)cursor_varint(rest);
    walk->is_malformed |= text.overrun || rest->overrun;
    return scope;
}

// As `claim` in unit_scopes.c.
static void walk_scopes(struct digest_walk *walk, struct cursor list, uint32_t outer, uint64_t base,
                        unsigned depth) {
    walk->is_malformed |= depth > MAX_INLINE_DEPTH;
    while (list.left && !walk->is_malformed) {
        uint64_t count = cursor_varint(&list), lowest = UINT64_MAX;
        struct cursor ranges = list;
        for (uint64_t left = count; left && list.left; left--) {
            cursor_varint(&list);
            cursor_varint(&list);
        }
        struct cursor rest = cursor_split(&list, cursor_u32(&list), 1);
        uint32_t scope = 0;
        struct scope read = {0};
        for (; count && !list.overrun; count--) {
            uint64_t start = base + cursor_varint(&ranges), end = start + cursor_varint(&ranges);
            lowest = start < lowest ? start : lowest;
            for (size_t i = unit_queries_from(walk->queries, start);
                 i < walk->queries.count && walk->queries.items[i].address < end; i++) {
                struct unit_query *query = &walk->queries.items[i];
                if (query->scope != outer)
                    continue;
                read = read.is_read ? read : read_scope(walk, &rest, outer);
                if (!outer && !query_wants_function(query, read.name))
                    continue;
                if (!scope) {
                    scope = (uint32_t)walk->scopes->count;
                    array_push(walk->scopes, read);
                }
                query->scope = scope;
            }
        }
        if (scope)
            walk_scopes(walk, rest, scope, outer ? base : lowest, depth + 1);
    }
    walk->is_malformed |= list.overrun;
}

bool digest_find_scopes(struct scopes *scopes, struct cursor digest, struct unit_queries queries) {
    struct digest_walk walk = {scopes, queries, cursor_split(&digest, cursor_varint(&digest), 1),
                               false};
    scopes->count = 0;
    array_at(scopes, 0);
    walk_scopes(&walk, digest, 0, 0, 0);
    return !walk.is_malformed;
}
