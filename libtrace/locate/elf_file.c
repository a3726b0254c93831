#include "libtrace/locate/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"

const char elf_file_other_kind[] = "not an ELF file";

static bool read_segments(struct elf_file *file) {
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!gelf_getphdr(file->elf, (int)i, array_at(&file->segments, i)))
            return false;
    return true;
}

// A file without usable section headers still has its segments, as `sstrip` leaves it.
static void read_sections(struct elf_file *file) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return;
    for (Elf_Scn *scn = elf_getscn(file->elf, 0); scn; scn = elf_nextscn(file->elf, scn)) {
        struct elf_section section = {0};
        if (gelf_getshdr(scn, &section.header))
            section.name = elf_strptr(file->elf, names, section.header.sh_name);
        if (!section.name)
            section.name = "";
        array_push(&file->sections, section);
    }
}

// DWARF 5, 7.3.6. Returns the name, if the file is of the wanted kind.
static const char *read_debug_sup(const struct elf_file *file, bool is_supplement,
                                  struct cursor *checksum) {
    struct cursor section = elf_file_section_bytes(file, elf_file_section(file, ".debug_sup"));
    cursor_u16(&section);
    bool is_wanted = cursor_u8(&section) == is_supplement;
    const char *name = cursor_string(&section);
    uint64_t size = cursor_varint(&section);
    *checksum = cursor_split(&section, is_wanted ? size : 0, 1);
    return name;
}

const char *elf_file_alternate(const struct elf_file *file, struct cursor *build_id) {
    *build_id = elf_file_section_bytes(file, elf_file_section(file, ".gnu_debugaltlink"));
    return build_id->left ? cursor_string(build_id) : read_debug_sup(file, false, build_id);
}

static void read_build_id(struct elf_file *file) {
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    struct buffer hex = {0};
    struct cursor id = cursor_over(NULL, 0);
    if (size > 0)
        id = cursor_over(bytes, (size_t)size);
    else
        read_debug_sup(file, true, &id);
    text_add_hex(&hex, id.at, id.left);
    buffer_text(&hex);
    file->build_id = hex.items;
}

// Go's note outlasts the names of the sections, which llvm-strip garbles and sstrip removes.
static bool has_go_runtime(const struct elf_file *file) {
    enum { NOTE_OWNER = 12 };
    ARRAY_EACH(segment, &file->segments) {
        struct cursor owner =
            cursor_range(file->bytes, segment->p_offset + NOTE_OWNER, sizeof "Go");
        if (segment->p_type == PT_NOTE && owner.left && memcmp(owner.at, "Go", sizeof "Go") == 0)
            return true;
    }
    return elf_file_section(file, ".go.buildinfo");
}

static struct elf_file *finish_opening(struct elf_file *file, struct error *error) {
    elf_version(EV_CURRENT);
    file->elf = elf_file_handle(file);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF) {
        bool has_magic =
            file->bytes.left >= SELFMAG && memcmp(file->bytes.at, ELFMAG, SELFMAG) == 0;
        error_set(error, "%s",
                  has_magic ? "damaged ELF file: no whole header" : elf_file_other_kind);
    } else if (!gelf_getehdr(file->elf, &file->header) || !read_segments(file)) {
        error_set(error, "damaged ELF file: %s", elf_errmsg(-1));
    } else {
        read_sections(file);
        read_build_id(file);
        file->is_go = has_go_runtime(file);
        return file;
    }
    elf_file_close(file);
    return NULL;
}

static struct elf_file *map_file(const char *path, enum reason *outcome, struct error *error) {
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status);
    if (descriptor < 0) {
        bool absent = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
        *outcome = absent ? REASON_ABSENT : REASON_UNREADABLE;
        error_set(error, "%s", errno == ENODEV ? "not a regular file" : strerror(errno));
        return NULL;
    }
    *outcome = REASON_NOT_ELF;
    if (!status.st_size) {
        error_set(error, "empty file");
        return NULL;
    }
    // libelf writes to the headers of an image when it decompresses a section.
    struct mapped_file mapped;
    if (!mapped_file_init(&mapped, descriptor, (size_t)status.st_size, true)) {
        if (errno == ENOMEM)
            out_of_memory();
        *outcome = REASON_UNREADABLE;
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    struct elf_file *file = NEW(struct elf_file);
    file->path = allocated(strdup(path));
    file->status = status;
    file->mapped = mapped;
    file->bytes = cursor_over(mapped.bytes, mapped.size);
    return file;
}

struct elf_file *elf_file_open(const char *path, enum reason *outcome, struct error *error) {
    struct elf_file *file = map_file(path, outcome, error);
    if (file && (file = finish_opening(file, error)))
        *outcome = REASON_FOUND;
    return file;
}

static void include(uint64_t *end, uint64_t offset, uint64_t size) {
    *end = offset + size > *end ? offset + size : *end;
}

static uint64_t member_size(const struct elf_file *file) {
    uint64_t end = 0;
    include(&end, file->header.e_shoff, (uint64_t)file->sections.count * file->header.e_shentsize);
    ARRAY_EACH(segment, &file->segments)
        include(&end, segment->p_offset, segment->p_filesz);
    ARRAY_EACH(section, &file->sections)
        if (section->header.sh_type != SHT_NOBITS)
            include(&end, section->header.sh_offset, section->header.sh_size);
    return end < file->bytes.left ? end : file->bytes.left;
}

// A member can be mapped only if it starts on a page, and its header comes before its code.
struct elf_file *elf_file_open_member(const char *path, uint64_t code_offset) {
    enum { PAGE = 4096, FURTHEST = 1 << 30 };
    enum reason outcome;
    struct error error;
    struct elf_file *file = map_file(path, &outcome, &error);
    if (!file)
        return NULL;
    uint64_t start = code_offset < file->bytes.left ? code_offset / PAGE * PAGE : 0;
    for (; start && code_offset - start < FURTHEST; start -= PAGE) {
        struct cursor magic = cursor_range(file->bytes, start, SELFMAG);
        if (magic.left && memcmp(magic.at, ELFMAG, SELFMAG) == 0)
            break;
    }
    file->member_offset = start;
    cursor_take(&file->bytes, start);
    if (!(file = finish_opening(file, &error)))
        return NULL;
    file->bytes.left = member_size(file);
    if (start && code_offset - start < file->bytes.left)
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_from_memory(const char *name, void *bytes, size_t size,
                                      struct error *error) {
    struct elf_file *file = NEW(struct elf_file);
    file->path = allocated(strdup(name));
    file->bytes = cursor_over(bytes, size);
    return finish_opening(file, error);
}

void elf_file_close(struct elf_file *file) {
    if (!file)
        return;
    elf_end(file->elf);
    if (file->mapped.bytes)
        mapped_file_deinit(&file->mapped);
    else
        free((void *)file->bytes.at);
    array_deinit(&file->segments);
    array_deinit(&file->sections);
    free(file->build_id);
    free(file->path);
    free(file);
}

Elf *elf_file_handle(const struct elf_file *file) {
    return elf_memory((char *)file->bytes.at, file->bytes.left);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name) {
    ARRAY_EACH(section, &file->sections)
        if (strcmp(section->name, name) == 0 && elf_file_section_bytes(file, section).left)
            return section;
    return NULL;
}

struct cursor elf_file_section_bytes(const struct elf_file *file,
                                     const struct elf_section *section) {
    if (!section || section->header.sh_type == SHT_NOBITS)
        return cursor_over(NULL, 0);
    return cursor_range(file->bytes, section->header.sh_offset, section->header.sh_size);
}

bool elf_file_offset_to_address(const struct elf_file *file, uint64_t offset, uint64_t *address) {
    ARRAY_EACH(segment, &file->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address) {
    ARRAY_EACH(segment, &file->segments) {
        uint64_t into = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz)
            return cursor_range(file->bytes, segment->p_offset + into, segment->p_filesz - into);
    }
    return cursor_over(NULL, 0);
}

bool elf_file_is_intact(const struct elf_file *file) {
    struct stat now;
    if (!file->status.st_size || stat(file->path, &now) != 0)
        return true;
    bool same_file = now.st_dev == file->status.st_dev && now.st_ino == file->status.st_ino;
    return !same_file || now.st_size >= file->status.st_size;
}

bool elf_file_may_be_code(const struct elf_file *file, uint64_t address) {
    ARRAY_EACH(section, &file->sections)
        if (section->header.sh_flags & SHF_EXECINSTR &&
            address - section->header.sh_addr < section->header.sh_size)
            return true;
    return file->sections.count < 2;
}
