#include "formats/bundle/gather.h"

#include "libtrace/base/file.h"
#include "libtrace/base/nanoseconds.h"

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

static void put_generated(struct gathering *gathering, const struct jit_source *source) {
    const struct jit_file *file = source->found;
    struct bundle_entry entry = {
        .bytes = cursor_over(file->content.items, file->content.count),
        .modified = {(time_t)(file->stamp.written / SECOND), (long)(file->stamp.written % SECOND)},
        .compare = entry_compare_growing};
    if (gathering_put(gathering, source->bundled, "", entry) == ENTRY_CONFLICT)
        gathering_remark(gathering, REMARK_CONFLICT, file->path);
}

static void gather_generated(struct gathering *gathering, const struct sampled_module *module) {
    struct jit_source_list sources = {0};
    jit_names_sources(gathering->resolver->jit_names, module->id, &sources);
    bool has_any = false;
    ARRAY_EACH(source, &sources) {
        if (source->found)
            put_generated(gathering, source);
        has_any = has_any || source->found || gathering_has(gathering, source->bundled, "");
    }
    if (!has_any && module->has_unnamed && sources.count)
        gathering_remark(gathering, REMARK_NO_MAP, sources.items[0].target);
    jit_source_list_deinit(&sources);
}

void gather_module(struct gathering *gathering, const struct sampled_module *module,
                   struct pool *pool) {
    const struct trace *trace = gathering->resolver->trace;
    if (sampled_module_has_binary(trace, module))
        gather_binary(gathering, module, pool);
    else if (module->id && trace_module(trace, module->id)->process)
        gather_generated(gathering, module);
}

static enum entry_outcome compare_doubted_source(const struct bundle_entry *entry,
                                                 const char *path) {
    AUTO_ARRAY struct buffer old = {0};
    if (!file_read(path, &old))
        return ENTRY_KEPT;
    bool is_same = old.count == entry->bytes.left &&
                   (!old.count || memcmp(old.items, entry->bytes.at, old.count) == 0);
    return is_same ? ENTRY_KEPT : ENTRY_CONFLICT;
}

// A file that was edited after the build is later than the one that nothing speaks against.
static enum entry_outcome compare_trusted_source(const struct bundle_entry *entry,
                                                 const char *path) {
    enum entry_outcome outcome = compare_doubted_source(entry, path);
    struct stat old;
    bool is_later = stat(path, &old) == 0 && old.st_mtime > entry->modified.tv_sec;
    return outcome == ENTRY_CONFLICT && is_later ? ENTRY_WRITTEN : outcome;
}

// Debug info can name any file at all, so the copy is no more open than the original.
static mode_t withheld_from(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IROTH) ? 0 : S_IRWXG | S_IRWXO;
}

static void put_source(struct gathering *gathering, module_id module,
                       const struct source_file *file) {
    AUTO_FREE char *name = source_bundle_path(gathering->resolver->trace, module, file->path);
    if (!file->found || file->doubt == SOURCE_CHANGED) {
        if (!gathering_has(gathering, name, ""))
            gathering_remark(gathering, file->found ? REMARK_SOURCE_CHANGED : REMARK_NO_SOURCE,
                             file->found ?: file->path);
        return;
    }
    struct bundle_entry entry = {
        .bytes = cursor_over(file->text.bytes.items, file->text.bytes.count),
        .modified = file->text.modified,
        .withheld = withheld_from(file->found),
        .bytes_stay = true,
        .compare = file->doubt ? compare_doubted_source : compare_trusted_source};
    if (gathering_put(gathering, name, "", entry) == ENTRY_CONFLICT)
        gathering_remark(gathering, REMARK_CONFLICT, file->found);
}

void gather_sources(struct gathering *gathering, const struct sampled_module *module,
                    struct source_search *sources) {
    const struct trace *trace = gathering->resolver->trace;
    struct map seen = {0};
    ARRAY_EACH(location, &module->locations) {
        struct frames frames =
            trace_frames(trace, trace_location(trace, *location)->finding.frames);
        ARRAY_EACH(frame, &frames)
            if (frame->file && !(*map_at(&seen, frame->file))++)
                put_source(gathering, module->id,
                           source_search_find(sources, module->id, trace_text(trace, frame->file)));
    }
    map_deinit(&seen);
}
