// The ELF files of a module, the kernel's listing, and the link from a module without a build ID.
#include <errno.h>

#include "libtrace/base/file.h"
#include "libtrace/bundle/gather.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/locate/candidate.h"

// One module on its way into the bundle.
struct bundled_module {
    struct gathering *gathering;
    const struct sampled_module *sampled;
    const struct module *module;
    const struct binary *binary;
    const char *path, *build_id;
    const char *own_stem; // for what cannot go under a build ID
};

static void put_file(const struct bundled_module *bundled, const char *stem, const char *ending,
                     const struct elf_file *file) {
    struct bundle_entry entry = entry_of_elf_file(file);
    entry.bytes_stay = true;
    gathering_put(bundled->gathering, stem, ending, entry);
}

static const struct elf_file *first_file(const struct binary *binary) {
    return binary->code ?: binary->debug ?: binary->symbols;
}

// gdb looks for ".debug" alone, so an unstripped file goes by both names.
static void put_files(const struct bundled_module *bundled, const struct bundle_key *key) {
    const struct binary *binary = bundled->binary;
    AUTO_FREE char *stem = bundle_stem(key);
    const struct elf_file *code = key->is_hash ? first_file(binary) : binary->code;
    const struct elf_file *debug = binary->debug ?: binary->symbols;
    if (code)
        put_file(bundled, stem, "", code);
    if (debug && !(key->is_hash && debug == code))
        put_file(bundled, stem, ".debug", debug);
    if (binary->symbols && binary->symbols != code && binary->symbols != binary->debug)
        put_file(bundled, stem, ".symbols", binary->symbols);
}

static void put_alternate(const struct bundled_module *bundled) {
    const struct elf_file *debug = bundled->binary->debug, *alternate = bundled->binary->alternate;
    struct cursor link;
    const char *name = elf_file_alternate(debug, &link);
    struct bundle_key key = bundle_key_of_build_id(build_id_from_bytes(link.at, link.left).hex);
    if (!*key.digits.hex)
        return;
    AUTO_FREE char *stem = bundle_stem(&key);
    if (alternate)
        put_file(bundled, stem, ".debug", alternate);
    else if (!gathering_has(bundled->gathering, stem, ".debug"))
        gathering_remark(bundled->gathering, REMARK_NO_DWZ, name);
}

// A file that was matched by its inode replaces one that was matched by path alone. If two
// different files are equally trusted, neither is used.
static enum entry_outcome compare_links(const struct bundle_entry *entry, const char *path) {
    struct bundle_link old = bundle_link_read(path),
                       new = bundle_link_parse((const char *)entry->bytes.at);
    if (!old.trust || !new.trust)
        return old.trust ? ENTRY_WRITTEN : new.trust ? ENTRY_CONFLICT : ENTRY_KEPT;
    if ((old.trust == TRUST_INODE) != (new.trust == TRUST_INODE))
        return new.trust == TRUST_INODE ? ENTRY_WRITTEN : ENTRY_KEPT;
    return strcmp(old.key.digits.hex, new.key.digits.hex) == 0 ? ENTRY_KEPT : ENTRY_CONFLICT;
}

static enum entry_outcome put_link(const struct bundled_module *bundled, struct bundle_link link) {
    AUTO_FREE char *text = bundle_link_text(&link);
    struct bundle_entry entry = {.bytes = cursor_over(text, strlen(text)),
                                 .compare = compare_links};
    return gathering_put(bundled->gathering, bundled->own_stem, "", entry);
}

static void link_module(const struct bundled_module *bundled, struct bundle_key key) {
    enum trust trust = bundled->module->trust ?: TRUST_PATH;
    if (put_link(bundled, (struct bundle_link){trust, key, bundled->module->member_offset}) !=
        ENTRY_CONFLICT)
        return;
    put_link(bundled, (struct bundle_link){0});
    gathering_remark(bundled->gathering, REMARK_AMBIGUOUS, bundled->path);
}

// The kernel takes long to write its listing, and each of its modules wants the same one.
static const struct buffer *read_listing(struct gathering *gathering, const char *path) {
    uint32_t number = interner_add(&gathering->listing_paths, path, strlen(path));
    struct buffer *listing = array_at(&gathering->listings, number);
    if (listing->count || file_read(path, listing))
        return listing;
    AUTO_FREE char *message = allocate_format("%s: %s", path, strerror(errno));
    gathering_remark(gathering, REMARK_FAILED, message);
    listing->count = 0;
    return NULL;
}

// A listing gives away where the kernel is in memory, so it is for its owner alone. If the
// recording has no anchor symbol, the listing fits only one boot, and the recording does not say
// which.
static void put_listing(const struct bundled_module *bundled, const char *stem) {
    const struct buffer *listing = read_listing(bundled->gathering, bundled->binary->kallsyms);
    if (!listing)
        return;
    struct bundle_entry entry = {.bytes = cursor_over(listing->items, listing->count),
                                 .withheld = S_IRWXG | S_IRWXO,
                                 .bytes_stay = true,
                                 .compare = entry_compare_present};
    if (bundled->module->facts.kind != MODULE_KERNEL || bundled->module->facts.anchor) {
        gathering_put(bundled->gathering, stem, ".kallsyms", entry);
        return;
    }
    struct bundle_key key = bundle_key_of_content(entry.bytes);
    AUTO_FREE char *hashed = bundle_stem(&key);
    AUTO_FREE char *path = bundle_store_path(bundled->gathering->store, hashed);
    AUTO_FREE char *subject = allocate_format("%s.kallsyms", path);
    if (gathering_put(bundled->gathering, hashed, ".kallsyms", entry) != ENTRY_FAILED)
        gathering_remark(bundled->gathering, REMARK_OWN_BOOT, subject);
}

// The key has no digits if the module's file is not known.
static struct bundle_key key_of(const struct bundled_module *bundled) {
    const struct elf_file *file = first_file(bundled->binary);
    struct bundle_key key =
        bundle_key_of_build_id(file && *file->build_id ? file->build_id : bundled->build_id);
    if (*key.digits.hex)
        return key;
    if (file)
        return bundle_key_of_content(file->bytes);
    AUTO_FREE char *link = bundle_store_path(bundled->gathering->store, bundled->own_stem);
    return bundle_link_read(link).key;
}

static bool has_lines(const struct gathering *gathering, const char *stem) {
    AUTO_FREE char *name = allocate_format("%s.debug", stem);
    AUTO_FREE char *path = bundle_store_path(gathering->store, name);
    enum reason outcome;
    struct error error;
    struct elf_file *file = candidate_open(path, &outcome, &error);
    unsigned content = candidate_content(file);
    elf_file_close(file);
    return content & HAS_DWARF;
}

// What an earlier run has put there is not missing.
static void remark_on_gaps(const struct bundled_module *bundled, const char *stem) {
    struct gathering *gathering = bundled->gathering;
    const struct binary *binary = bundled->binary;
    if (module_is_kernel(bundled->module)) {
        if (!binary->symbols && !binary->kallsyms && !gathering_has(gathering, stem, ".kallsyms") &&
            !gathering_has(gathering, stem, ".debug"))
            gathering_remark(gathering, REMARK_NO_KERNEL, bundled->path);
    } else if (!binary->code &&
               !(stem != bundled->own_stem && gathering_has(gathering, stem, ""))) {
        AUTO_FREE char *subject = allocate_format(
            "%s (%s)", bundled->path, reason_slug(binary->missing ?: REASON_FILE_MISSING));
        gathering_remark(gathering, REMARK_NO_FILE, subject);
    } else if (bundled->module->facts.kind == MODULE_FILE && !binary->debug &&
               !has_lines(gathering, stem)) {
        gathering_remark(gathering, REMARK_NO_DEBUG_FILE, bundled->path);
    }
    bool is_unchecked =
        bundled->module->trust == TRUST_USER ||
        (bundled->module->trust == TRUST_PATH && bundled->module->facts.kind == MODULE_FILE);
    if (is_unchecked && !binary->missing)
        gathering_remark(gathering, REMARK_UNCHECKED, bundled->path);
}

static void file_module(const struct bundled_module *bundled, struct pool *pool) {
    const struct binary *binary = bundled->binary;
    struct bundle_key key = key_of(bundled), recorded = bundle_key_of_build_id(bundled->build_id);
    AUTO_FREE char *filed = *key.digits.hex ? bundle_stem(&key) : NULL;
    const char *stem = filed ?: bundled->own_stem;
    put_files(bundled, &key);
    // perf keeps 20 bytes of a longer build ID, and gdb goes by all of it.
    if (*recorded.digits.hex && strlen(key.digits.hex) > strlen(bundled->build_id))
        put_files(bundled, &recorded);
    if (binary->debug) {
        put_alternate(bundled);
        gather_split_dwarf(bundled->gathering, bundled->module, binary, stem, pool);
    }
    // Another host's listing may lack this kernel module, and must not take the place of its own.
    if (binary->kallsyms && bundled->sampled->has_named)
        put_listing(bundled, *recorded.digits.hex ? stem : bundled->own_stem);
    if (!module_trusted_build_id(bundled->module) && filed && !binary->missing)
        link_module(bundled, key);
    remark_on_gaps(bundled, stem);
}

void gather_binary(struct gathering *gathering, const struct sampled_module *sampled,
                   struct pool *pool) {
    const struct trace *trace = pipeline_trace(gathering->pipeline);
    const struct binary *binary = finder_find(pipeline_finder(gathering->pipeline), sampled->id);
    const struct module *module = trace_module(trace, sampled->id);
    AUTO_FREE char *own_stem = bundle_stem_of_module(trace, module);
    file_module(&(struct bundled_module){.gathering = gathering,
                                         .sampled = sampled,
                                         .module = module,
                                         .binary = binary,
                                         .path = trace_text(trace, module->facts.path),
                                         .build_id = trace_text(trace, module_build_id(module)),
                                         .own_stem = own_stem},
                pool);
}
