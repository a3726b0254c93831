#include "formats/spool.h"

#include <stdio_ext.h>

#include "libtrace/base/file.h"

bool spool_init(struct spool *spool, struct error *error) {
    int descriptor = file_create_temporary(error);
    if (descriptor < 0)
        return false;
    *spool = (struct spool){.file = allocated(fdopen(descriptor, "w+"))};
    __fsetlocking(spool->file, FSETLOCKING_BYCALLER);
    return true;
}

bool spool_deinit(struct spool *spool, struct error *error) {
    bool failed = ferror(spool->file);
    fclose(spool->file);
    array_deinit(&spool->stack);
    array_deinit(&spool->mappings);
    return !failed ||
           error_set(error, "cannot write a temporary file; set TMPDIR to a place with room");
}

void spool_add(struct spool *spool, const struct sample *sample, const struct kept_snapshot *kept) {
    fwrite(sample, sizeof *sample, 1, spool->file);
    fputc(kept != NULL, spool->file);
    if (!kept)
        return;
    fwrite(kept, sizeof *kept, 1, spool->file);
    fwrite(kept->snapshot.stack, 1, kept->snapshot.stack_size, spool->file);
    fwrite(kept->mappings, sizeof *kept->mappings, kept->mapping_count, spool->file);
}

void spool_rewind(struct spool *spool) {
    fseek(spool->file, 0, SEEK_SET);
}

bool spool_next(struct spool *spool, struct sample *sample, const struct kept_snapshot **kept) {
    FILE *file = spool->file;
    *kept = NULL;
    if (ferror(file) || fread(sample, sizeof *sample, 1, file) != 1)
        return false;
    if (!fgetc(file))
        return true;
    if (fread(&spool->kept, sizeof spool->kept, 1, file) != 1)
        return false;
    size_t size = spool->kept.snapshot.stack_size, count = spool->kept.mapping_count;
    array_reserve(&spool->stack, size + 1);
    array_reserve(&spool->mappings, count + 1);
    spool->kept.snapshot.stack = (const uint8_t *)spool->stack.items;
    spool->kept.mappings = spool->mappings.items;
    *kept = &spool->kept;
    return fread(spool->stack.items, 1, size, file) == size &&
           fread(spool->mappings.items, sizeof(struct mapping), count, file) == count;
}
