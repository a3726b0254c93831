#include "libtrace/symbolize/die_scanner.h"

#include <dwarf.h>

#include "libtrace/model/limits.h"

// Compilers number them from 1.
enum { MOST_ABBREVIATIONS = 1 << 16 };

enum varying { VARIES_NOT, VARINT, STRING, BLOCK_1 = 4, BLOCK_2, BLOCK_4, BLOCK_VARINT };

// Some bytes, and then one value whose size varies.
struct skip {
    uint32_t bytes;
    enum varying then;
};

struct abbreviation {
    uint32_t first_skip; // the last has VARIES_NOT
    uint16_t tag;        // 0 if the code is not defined
    bool has_children, is_wanted, is_plain_scope;
};

struct unit_sizes {
    uint8_t address, offset;
    Dwarf_Half version;
};

void die_scanner_deinit(struct die_scanner *scanner) {
    array_deinit(&scanner->abbreviations);
    array_deinit(&scanner->skips);
}

// False for a form that is not known.
static bool find_skip(uint64_t form, struct unit_sizes sizes, struct skip *skip) {
    enum { ADDRESS = 100, OFFSET };
    static const struct {
        uint16_t form;
        uint8_t bytes, then;
    } forms[] = {{DW_FORM_data1, 1, 0},
                 {DW_FORM_ref4, 4, 0},
                 {DW_FORM_strp, OFFSET, 0},
                 {DW_FORM_flag_present, 0, 0},
                 {DW_FORM_implicit_const, 0, 0},
                 {DW_FORM_data2, 2, 0},
                 {DW_FORM_string, 0, STRING},
                 {DW_FORM_sec_offset, OFFSET, 0},
                 {DW_FORM_addr, ADDRESS, 0},
                 {DW_FORM_exprloc, 0, BLOCK_VARINT},
                 {DW_FORM_udata, 0, VARINT},
                 {DW_FORM_sdata, 0, VARINT},
                 {DW_FORM_ref_udata, 0, VARINT},
                 {DW_FORM_data4, 4, 0},
                 {DW_FORM_data8, 8, 0},
                 {DW_FORM_data16, 16, 0},
                 {DW_FORM_flag, 1, 0},
                 {DW_FORM_ref1, 1, 0},
                 {DW_FORM_ref2, 2, 0},
                 {DW_FORM_ref8, 8, 0},
                 {DW_FORM_ref_sig8, 8, 0},
                 {DW_FORM_ref_addr, OFFSET, 0},
                 {DW_FORM_ref_sup4, 4, 0},
                 {DW_FORM_ref_sup8, 8, 0},
                 {DW_FORM_GNU_ref_alt, OFFSET, 0},
                 {DW_FORM_GNU_strp_alt, OFFSET, 0},
                 {DW_FORM_strp_sup, OFFSET, 0},
                 {DW_FORM_line_strp, OFFSET, 0},
                 {DW_FORM_block, 0, BLOCK_VARINT},
                 {DW_FORM_block1, 0, BLOCK_1},
                 {DW_FORM_block2, 0, BLOCK_2},
                 {DW_FORM_block4, 0, BLOCK_4},
                 {DW_FORM_strx, 0, VARINT},
                 {DW_FORM_strx1, 1, 0},
                 {DW_FORM_strx2, 2, 0},
                 {DW_FORM_strx3, 3, 0},
                 {DW_FORM_strx4, 4, 0},
                 {DW_FORM_addrx, 0, VARINT},
                 {DW_FORM_addrx1, 1, 0},
                 {DW_FORM_addrx2, 2, 0},
                 {DW_FORM_addrx3, 3, 0},
                 {DW_FORM_addrx4, 4, 0},
                 {DW_FORM_loclistx, 0, VARINT},
                 {DW_FORM_rnglistx, 0, VARINT}};
    form = form == DW_FORM_ref_addr && sizes.version == 2 ? DW_FORM_addr : form;
    for (size_t i = 0; i < LENGTH(forms); i++) {
        if (forms[i].form != form)
            continue;
        uint8_t bytes = forms[i].bytes;
        skip->bytes += bytes == ADDRESS ? sizes.address : bytes == OFFSET ? sizes.offset : bytes;
        skip->then = forms[i].then;
        return true;
    }
    return false;
}

// Also steps over a signed one.
static inline void skip_varint(struct cursor *bytes) {
    while (cursor_u8(bytes) & 0x80)
        continue;
}

// unit_scopes.c looks into these without being asked.
static bool is_plain_scope(uint64_t tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool read_abbreviation(struct die_scanner *scanner, struct cursor *bytes, uint64_t code,
                              struct unit_sizes sizes) {
    uint64_t tag = cursor_varint(bytes);
    if (code > MOST_ABBREVIATIONS || !tag || tag > UINT16_MAX ||
        array_at(&scanner->abbreviations, code)->tag)
        return false;
    struct abbreviation *added = &scanner->abbreviations.items[code];
    *added = (struct abbreviation){(uint32_t)scanner->skips.count, (uint16_t)tag, cursor_u8(bytes),
                                   false, is_plain_scope(tag)};
    struct skip skip = {0};
    for (;;) {
        uint64_t name = cursor_varint(bytes), form = cursor_varint(bytes);
        if (!name && !form)
            break;
        if (form == DW_FORM_implicit_const)
            skip_varint(bytes);
        if (!find_skip(form, sizes, &skip) || skip.bytes > UINT16_MAX)
            return false;
        added->is_wanted |= (name == DW_AT_low_pc || name == DW_AT_ranges) &&
                            (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine);
        if (skip.then) {
            array_push(&scanner->skips, skip);
            skip = (struct skip){0};
        }
    }
    array_push(&scanner->skips, skip);
    return true;
}

void die_scanner_start(struct die_scanner *scanner, const struct debug_sections *sections,
                       Dwarf_Die *unit) {
    struct unit_sizes sizes;
    Dwarf_Off table, end, start = dwarf_dieoffset(unit);
    scanner->abbreviations.count = scanner->skips.count = 0;
    scanner->next_depth = scanner->plain_depth = 0;
    scanner->die = *unit;
    scanner->has_failed =
        dwarf_next_unit(dwarf_cu_getdwarf(unit->cu), start - dwarf_cuoffset(unit), &end, NULL,
                        &sizes.version, &table, &sizes.address, &sizes.offset, NULL, NULL) != 0;
    if (scanner->has_failed)
        return;
    struct cursor bytes = sections->bytes[DEBUG_ABBREV];
    cursor_take(&bytes, table);
    for (uint64_t code; !scanner->has_failed && bytes.left && (code = cursor_varint(&bytes));)
        scanner->has_failed = !read_abbreviation(scanner, &bytes, code, sizes);
    scanner->rest = cursor_range(sections->bytes[DEBUG_INFO], start, end - start);
    scanner->has_failed |= bytes.overrun || scanner->rest.overrun;
}

static inline void skip_attributes(struct cursor *rest, const struct skip *skip) {
    for (cursor_take(rest, skip->bytes); skip->then; cursor_take(rest, (++skip)->bytes)) {
        if (skip->then == VARINT)
            skip_varint(rest);
        else if (skip->then == STRING)
            cursor_string(rest);
        else
            cursor_take(rest, skip->then == BLOCK_VARINT ? cursor_varint(rest)
                              : skip->then == BLOCK_1    ? cursor_u8(rest)
                              : skip->then == BLOCK_2    ? cursor_u16(rest)
                                                         : cursor_u32(rest));
    }
}

bool die_scanner_next(struct die_scanner *scanner) {
    // Copies that stay in registers.
    struct cursor rest = scanner->rest;
    unsigned depth = scanner->next_depth, plain_depth = scanner->plain_depth, shallowest = depth;
    while (rest.left && !scanner->has_failed) {
        const uint8_t *start = rest.at;
        uint64_t code = cursor_varint(&rest);
        if (!code) {
            if (depth <= 1)
                break;
            depth--;
            shallowest = depth < shallowest ? depth : shallowest;
            plain_depth = depth < plain_depth ? depth : plain_depth;
            continue;
        }
        const struct abbreviation *kind =
            code < scanner->abbreviations.count ? &scanner->abbreviations.items[code] : NULL;
        scanner->has_failed = !kind || !kind->tag || depth >= MAX_INLINE_DEPTH;
        if (scanner->has_failed || (!depth && !kind->has_children))
            break;
        skip_attributes(&rest, &scanner->skips.items[kind->first_skip]);
        bool is_in_plain_scope = plain_depth == depth;
        depth += kind->has_children;
        plain_depth =
            is_in_plain_scope && (kind->is_plain_scope || !plain_depth) ? depth : plain_depth;
        if (!kind->is_wanted || rest.overrun)
            continue;
        scanner->die = (Dwarf_Die){.addr = (void *)start, .cu = scanner->die.cu};
        scanner->depth = depth - kind->has_children;
        scanner->is_function = kind->tag == DW_TAG_subprogram;
        scanner->is_in_plain_scope = is_in_plain_scope;
        scanner->shallowest = shallowest;
        scanner->rest = rest;
        scanner->next_depth = depth;
        scanner->plain_depth = plain_depth;
        return true;
    }
    scanner->has_failed |= rest.overrun;
    scanner->rest.left = 0;
    return false;
}
