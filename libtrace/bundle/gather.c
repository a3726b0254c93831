#include "libtrace/bundle/gather.h"

#include "libtrace/base/file.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/source/cython.h"

static void put_generated(struct gathering *gathering, const struct jit_needed_file *needed) {
    const struct jit_file *file = needed->found;
    struct bundle_entry entry = {
        .bytes = cursor_over(file->content.items, file->content.count),
        .modified = {(time_t)(file->stamp.written / SECOND), (long)(file->stamp.written % SECOND)},
        .compare = entry_compare_growing};
    if (gathering_put(gathering, needed->bundled, "", entry) == ENTRY_CONFLICT)
        gathering_remark(gathering, REMARK_CONFLICT, file->path);
}

static void gather_generated(struct gathering *gathering, const struct sampled_module *module) {
    struct jit_needed_files files = {0};
    jit_names_needed_files(pipeline_jit_names(gathering->pipeline), module->id, &files);
    bool has_any = false;
    ARRAY_EACH(needed, &files) {
        if (needed->found)
            put_generated(gathering, needed);
        has_any = has_any || needed->found || gathering_has(gathering, needed->bundled, "");
    }
    if (!has_any && module->has_unnamed && files.count)
        gathering_remark(gathering, REMARK_NO_MAP, files.items[0].target);
    jit_needed_files_deinit(&files);
}

void gather_module(struct gathering *gathering, const struct sampled_module *module,
                   struct pool *pool) {
    const struct trace *trace = pipeline_trace(gathering->pipeline);
    if (module_has_files(trace, module->id))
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

// A source file that is not in doubt replaces a newer one in the bundle, which must have been
// edited after the build.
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
    AUTO_FREE char *name =
        source_bundle_path(pipeline_trace(gathering->pipeline), module, file->path);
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
    const struct trace *trace = pipeline_trace(gathering->pipeline);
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
    ARRAY_EACH(use, &pipeline_cython(gathering->pipeline)->uses)
        if (use->module == module->id)
            put_source(gathering, module->id, use->source);
}
