#include "libtrace/locate/search.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdarg.h>

#include "libtrace/locate/identity.h"
#include "libtrace/locate/root.h"

bool search_is_done(const struct search *search) {
    const unsigned everything = HAS_CODE | HAS_SYMTAB | HAS_DWARF;
    if (search->wants_alternate)
        return search->found.alternate;
    return (search->content & everything) == everything;
}

void search_record(struct search *search, const char *place, enum reason outcome,
                   const char *detail) {
    struct trace *trace = search->finder->trace;
    if (search->wants_alternate && (outcome == REASON_FOUND || outcome == REASON_ABSENT))
        detail = "dwz file";
    struct attempt attempt = {trace_add_text(trace, place), outcome, trace_add_text(trace, detail)};
    trace_add_attempt(trace, search->id, attempt);
    search->attempt_count++;
}

void search_adopt_build_id(struct search *search, const char *id, enum trust trust) {
    struct module *module = search->module;
    if (!module->trust)
        module->trust = trust;
    // A stream cannot hold a build ID of more than 64 bytes, so such an ID is cut as perf would cut
    // it.
    size_t digits = strlen(id) > MAX_ID_DIGITS ? RECORDED_ID_DIGITS : strlen(id);
    if (!module_build_id(module))
        module->found_build_id = trace_add_bytes(search->finder->trace, id, digits);
    search->build_id = search_text(search, module_build_id(module));
}

static bool are_twins(const struct elf_file *a, const struct elf_file *b) {
    if (a->bytes.left != b->bytes.left || strcmp(a->build_id, b->build_id) != 0)
        return false;
    if (a->status.st_ino && a->status.st_ino == b->status.st_ino &&
        a->member_offset == b->member_offset && a->status.st_dev == b->status.st_dev)
        return true;
    return *a->build_id && memcmp(a->bytes.at, b->bytes.at, a->bytes.left) == 0;
}

// Copies of a file become one, so that its symbols and DWARF are read once.
static const struct elf_file *keep(struct finder *finder, struct elf_file *file) {
    uint32_t build_id = interner_add(&finder->file_keys, file->build_id, strlen(file->build_id));
    const uint64_t key[] = {build_id, file->bytes.left, build_id ? 0 : file->status.st_ino};
    struct elf_files *alike =
        array_at(&finder->files, interner_add(&finder->file_keys, key, sizeof key));
    ARRAY_EACH(kept, alike) {
        if (are_twins(*kept, file)) {
            elf_file_close(file);
            return *kept;
        }
    }
    array_push(alike, file);
    return file;
}

static void credit(struct search *search, enum module_part part, const char *path) {
    if (!(search->parts_given & 1U << part))
        search->module->part_file[part] = trace_add_text(search->finder->trace, path);
}

static size_t symtab_size(const struct elf_file *file) {
    return file ? elf_file_section_bytes(file, elf_file_section(file, ".symtab")).left : 0;
}

static void assign_roles(struct search *search, const struct elf_file *file, const char *path) {
    struct binary *found = &search->found;
    unsigned content = candidate_content(file);
    unsigned gained = content & ~search->content;
    if (gained & HAS_CODE) {
        found->code = file;
        credit(search, PART_CODE, path);
        if ((gained & HAS_MINI_SYMTAB) && !found->symbols)
            credit(search, PART_SYMBOLS, path);
    }
    // `strip -x` and `strip -K` leave a table that lacks most names.
    if (symtab_size(file) > symtab_size(found->symbols)) {
        found->symbols = file;
        credit(search, PART_SYMBOLS, path);
    }
    if ((gained & HAS_DWARF) || ((gained & HAS_DEBUG_FRAME) && !found->debug))
        found->debug = file;
    if (gained & HAS_DWARF)
        credit(search, PART_LINES, path);
    if ((gained & HAS_EH_FRAME) ||
        ((gained & HAS_DEBUG_FRAME) && !(search->content & HAS_EH_FRAME)))
        credit(search, PART_UNWIND, path);
    search->content |= content;
}

void search_accept(struct search *search, const char *place, struct elf_file *file,
                   enum trust trust) {
    struct error detail;
    candidate_describe(file, &detail);
    search_record(search, place, REASON_FOUND, detail.message);
    AUTO_FREE char *path = allocated(strdup(file->path));
    if (file->member_offset)
        search->module->member_offset = file->member_offset;
    const struct elf_file *kept = keep(search->finder, file);
    if (search->wants_alternate) {
        search->found.alternate = kept;
        return;
    }
    search_adopt_build_id(search, kept->build_id, trust);
    assign_roles(search, kept, path);
}

// Whether an earlier run rejected this file for this cause. A stream keeps that verdict, but not
// all the dates behind it.
static bool has_recorded(const struct search *search, const char *place, const char *detail) {
    ARRAY_EACH(attempt, &search->module->attempts)
        if (strcmp(search_text(search, attempt->detail), detail) == 0 &&
            strcmp(search_text(search, attempt->place), place) == 0)
            return true;
    return false;
}

static enum trust check_inode(const struct search *search, const char *place,
                              const struct elf_file *file, unsigned how, struct error *detail) {
    struct recorded_file mapped = identity_of_module(search->finder->trace, search->module);
    mapped.at_own_path = how & AS_MAPPED || (how & AT_OWN_PATH && !search->was_deleted);
    if (has_recorded(search, place, identity_too_new))
        mapped.mapped_by = 1;
    return identity_check(&mapped, file, detail);
}

// Returns TRUST_NONE with the outcome and its detail.
static enum trust judge(const struct search *search, const char *place, const struct elf_file *file,
                        unsigned how, enum reason *outcome, struct error *detail) {
    enum trust trust = how & BY_USER ? TRUST_USER : how & BY_PATH ? TRUST_PATH : TRUST_NONE;
    *outcome = REASON_OTHER_FILE;
    if ((how & BY_INODE) && !(trust = check_inode(search, place, file, how, detail)))
        return TRUST_NONE;
    *outcome = REASON_OTHER_BUILD;
    bool excused = !*file->build_id && (how & (BY_LINK_CRC | BY_USER));
    if (*search->build_id && !excused)
        return candidate_has_build_id(file, search->build_id, detail) ? TRUST_BUILD_ID : TRUST_NONE;
    if (how & BY_USER && *file->build_id && search->found.code) {
        error_set(detail, "%s, but the recorded file has no build ID", file->build_id);
        return TRUST_NONE;
    }
    if (how & AS_TWIN && search->found.code && candidate_is_twin(file, search->found.code))
        return search->module->trust;
    if (how & BY_LINK_CRC) {
        if (libdeflate_crc32(0, file->bytes.at, file->bytes.left) == search->link_crc)
            return search->module->trust;
        error_set(detail, "its CRC is not the one in .gnu_debuglink");
        return TRUST_NONE;
    }
    error_set(detail, how & AS_TWIN ? "it loads other bytes than the recorded file"
                                    : "no build ID was recorded");
    return trust;
}

static bool may_be_foreign(const struct search *search) {
    return !search->wants_alternate &&
           module_may_be_foreign(search->finder->trace, &search->module->facts);
}

static void blame(struct search *search, enum reason outcome, const char *detail) {
    if (search->found.missing || outcome == REASON_ABSENT)
        return;
    bool is_foreign = may_be_foreign(search) && strcmp(detail, elf_file_other_kind) == 0;
    search->found.missing = outcome == REASON_UNREADABLE ? REASON_FILE_UNREADABLE
                            : outcome != REASON_NOT_ELF  ? REASON_FILE_CHANGED
                            : is_foreign                 ? REASON_FILE_NOT_ELF
                                                         : REASON_FILE_DAMAGED;
}

static struct elf_file *open_inside(const struct search *search, const char *root, const char *path,
                                    unsigned how, enum reason *outcome, struct error *detail) {
    AUTO_FREE char *resolved = root ? root_resolve(root, path) : NULL;
    if (root && !resolved) {
        *outcome = errno == EACCES || errno == ELOOP ? REASON_UNREADABLE : REASON_ABSENT;
        error_set(detail, "%s", strerror(errno));
        return NULL;
    }
    struct elf_file *file = candidate_open(resolved ?: path, outcome, detail);
    bool may_be_archive = *outcome == REASON_NOT_ELF && may_be_foreign(search) &&
                          how & (BY_INODE | BY_PATH | BY_USER | AT_OWN_PATH);
    return may_be_archive
               ? elf_file_open_member(resolved ?: path, search->module->first_mapping.offset)
               : file;
}

static void set_origin(struct origin *origin, const char *root, const char *path) {
    free(origin->path);
    *origin = (struct origin){root, allocated(strdup(path))};
}

static enum reason try_path(struct search *search, const char *root, const char *path,
                            unsigned how) {
    AUTO_FREE char *place = allocate_format("%s%s", root ? root : "", path);
    struct error detail;
    enum reason outcome;
    struct elf_file *file = open_inside(search, root, path, how, &outcome, &detail);
    enum trust trust = file ? judge(search, place, file, how, &outcome, &detail) : TRUST_NONE;
    if (trust) {
        struct binary before = search->found;
        search_accept(search, place, file, trust);
        if (search->found.code != before.code)
            set_origin(&search->code_origin, root, path);
        if (search->found.debug != before.debug)
            set_origin(&search->debug_origin, root, path);
        return REASON_FOUND;
    }
    elf_file_close(file);
    if (outcome != REASON_ABSENT || !(how & IF_PRESENT))
        search_record(search, place, outcome, outcome == REASON_ABSENT ? "" : detail.message);
    if (how & AT_OWN_PATH)
        blame(search, outcome, detail.message);
    return outcome;
}

enum reason search_try(struct search *search, const char *root, unsigned how, const char *format,
                       ...) {
    if (search_is_done(search))
        return REASON_NONE;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = allocate_vformat(format, arguments);
    va_end(arguments);
    return try_path(search, root, path, how);
}

const char *search_turn_to_alternate(struct search *search) {
    const struct elf_file *debug = search->found.debug;
    if (!debug || search->found.alternate)
        return NULL;
    struct cursor link;
    const char *name = elf_file_alternate(debug, &link);
    search->alternate_id = build_id_from_bytes(link.at, link.left);
    if (!*search->alternate_id.hex)
        return NULL;
    search->build_id = search->alternate_id.hex;
    search->wants_alternate = true;
    return name;
}

static enum reason why_missing(const struct search *search) {
    const struct binary *found = &search->found;
    if (found->code || found->symbols || found->debug || found->kallsyms)
        return REASON_NONE;
    if (module_is_kernel(search->module))
        return REASON_KERNEL_SYMBOLS_MISSING;
    return found->missing ? found->missing : REASON_FILE_MISSING;
}

void search_publish(struct search *search) {
    search->wants_alternate = false;
    search->build_id = search_text(search, module_build_id(search->module));
    const struct binary *found = &search->found;
    if (found->kallsyms && !found->symbols)
        credit(search, PART_SYMBOLS, found->kallsyms);

    struct binary binary = *found;
    binary.missing = why_missing(search);
    struct interner *binaries = &search->finder->binaries;
    search->published = interner_bytes(binaries, interner_add(binaries, &binary, sizeof binary));
}
