#include "libtrace/bundle/gathering.h"

#include "libtrace/locate/candidate.h"

void gathering_deinit(struct gathering *gathering) {
    for (size_t kind = 0; kind < REMARK_KIND_COUNT; kind++)
        interner_deinit(&gathering->remarks[kind]);
    map_deinit(&gathering->binaries_split);
    interner_deinit(&gathering->listing_paths);
    ARRAY_EACH(listing, &gathering->listings)
        array_deinit(listing);
    array_deinit(&gathering->listings);
}

void gathering_remark(struct gathering *gathering, enum remark_kind kind, const char *subject) {
    interner_add(&gathering->remarks[kind], subject, strlen(subject));
}

enum entry_outcome gathering_put(struct gathering *gathering, const char *stem, const char *ending,
                                 struct bundle_entry entry) {
    AUTO_FREE char *name = allocate_format("%s%s", stem, ending);
    entry.name = name;
    struct error error;
    enum entry_outcome outcome = bundle_store_put(gathering->store, &entry, &error);
    if (outcome == ENTRY_FAILED)
        gathering_remark(gathering, REMARK_FAILED, error.message);
    return outcome;
}

bool gathering_has(const struct gathering *gathering, const char *stem, const char *ending) {
    AUTO_FREE char *name = allocate_format("%s%s", stem, ending);
    AUTO_FREE char *path = bundle_store_path(gathering->store, name);
    return access(path, F_OK) == 0;
}

static size_t section_size(const struct elf_file *file, const char *name) {
    return elf_file_section_bytes(file, elf_file_section(file, name)).left;
}

// The content that the old file may have and its replacement lack: another entry of the bundle, or
// a full symbol table, provides it.
static unsigned dispensable(const char *path, unsigned had, unsigned has) {
    unsigned content = has & HAS_SYMTAB ? HAS_MINI_SYMTAB : 0;
    if (text_ends_with(path, ".debug"))
        content |= has & ~had & HAS_DWARF ? had : HAS_CODE | HAS_EH_FRAME;
    return content;
}

// A new file replaces the bundle's if it has something more and lacks nothing that matters.
static enum entry_outcome compare_elf_files(const struct bundle_entry *entry, const char *path) {
    enum reason outcome;
    struct error error;
    struct elf_file *old = candidate_open(path, &outcome, &error);
    if (!old)
        return outcome == REASON_UNREADABLE ? ENTRY_KEPT : ENTRY_WRITTEN;
    const struct elf_file *new = entry->file;
    unsigned had = candidate_content(old), has = candidate_content(new);
    unsigned lost = had & ~has & ~dispensable(path, had, has);
    bool has_more = (has & ~had) || section_size(new, ".symtab") > section_size(old, ".symtab") ||
                    section_size(new, ".debug_info.dwo") > section_size(old, ".debug_info.dwo");
    bool is_other = *old->build_id && *new->build_id &&strcmp(old->build_id, new->build_id) != 0;
    elf_file_close(old);
    return is_other || (has_more && !lost) ? ENTRY_WRITTEN : ENTRY_KEPT;
}

struct bundle_entry entry_of_elf_file(const struct elf_file *file) {
    return (struct bundle_entry){.bytes = file->bytes,
                                 .modified = file->status.st_mtim,
                                 .file = file,
                                 .compare = compare_elf_files};
}
