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
    array_deinit(&spool->payload);
    array_deinit(&spool->mappings);
    return !failed ||
           error_set(error, "cannot write a temporary file; set TMPDIR to a place with room");
}

void spool_add(struct spool *spool, const struct sample *sample,
               const struct suspended_unwind *suspended) {
    fwrite(sample, sizeof *sample, 1, spool->file);
    if (sample->payload)
        fwrite(sample->payload, payload_size_in_all(sample->payload), 1, spool->file);
    fputc(suspended != NULL, spool->file);
    if (!suspended)
        return;
    fwrite(suspended, sizeof *suspended, 1, spool->file);
    fwrite(suspended->snapshot.stack, 1, suspended->snapshot.stack_size, spool->file);
    fwrite(suspended->mappings, sizeof *suspended->mappings, suspended->mapping_count, spool->file);
}

void spool_rewind(struct spool *spool) {
    fseek(spool->file, 0, SEEK_SET);
}

static const struct payload *read_payload(struct spool *spool) {
    struct payload head;
    if (fread(&head, sizeof head, 1, spool->file) != 1)
        return NULL;
    array_reserve(&spool->payload, payload_size_in_all(&head));
    struct payload *payload = memcpy(spool->payload.items, &head, sizeof head);
    return fread(payload->bytes, 1, head.size, spool->file) == head.size ? payload : NULL;
}

bool spool_next(struct spool *spool, struct sample *sample,
                const struct suspended_unwind **suspended) {
    FILE *file = spool->file;
    *suspended = NULL;
    if (ferror(file) || fread(sample, sizeof *sample, 1, file) != 1)
        return false;
    if (sample->payload && !(sample->payload = read_payload(spool)))
        return false;
    if (!fgetc(file))
        return true;
    if (fread(&spool->suspended, sizeof spool->suspended, 1, file) != 1)
        return false;
    size_t size = spool->suspended.snapshot.stack_size, count = spool->suspended.mapping_count;
    array_reserve(&spool->stack, size + 1);
    array_reserve(&spool->mappings, count + 1);
    spool->suspended.snapshot.stack = (const uint8_t *)spool->stack.items;
    spool->suspended.mappings = spool->mappings.items;
    *suspended = &spool->suspended;
    return fread(spool->stack.items, 1, size, file) == size &&
           fread(spool->mappings.items, sizeof(struct mapping), count, file) == count;
}
