// LLVM's JIT keeps each object that it has loaded on a list for GDB, and then gives the object's
// unwind info to libgcc's __register_frame. Standing in for that function, this logs what is new on
// the list.
#include "elf_image.h"
#include "logs.h"
#include "old_glibc.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

WITHOUT_VERSION(dladdr1);
WITHOUT_VERSION(dlopen);
WITHOUT_VERSION(dlsym);

// As "JIT Compilation Interface" in GDB's manual has them. The newest entry is the first.
struct jit_entry {
    const struct jit_entry *next, *previous;
    const char *object;
    uint64_t size;
};

struct jit_descriptor {
    uint32_t version, action;
    const struct jit_entry *relevant, *first;
};

enum { MOST_CALLERS = 16, REMEMBERED = 64, LARGEST_OBJECT = 64 << 20 };

static const char descriptor_name[] = "__jit_debug_descriptor";

// A library that has called us.
static struct caller {
    ElfW(Addr) bias;
    const struct jit_descriptor *descriptor; // null if it has none
} callers[MOST_CALLERS];
static size_t caller_count;

// Checksums of the last objects that were logged. Their addresses will not do, as those are reused.
static uint64_t logged[REMEMBERED];
static size_t logged_count;

// llvmlite does not export the list, so its address is only in the file.
static const struct jit_descriptor *find_in_file(const struct link_map *library) {
    int descriptor =
        open(*library->l_name ? library->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    off_t size = lseek(descriptor, 0, SEEK_END);
    char *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return NULL;
    struct elf_image image = elf_image_of(bytes, (size_t)size);
    uintptr_t found = 0;
    bool is_loaded_file = false;
    for (const Elf64_Sym *symbol = image.symbols;
         symbol < image.symbols + image.symbol_count && !found; symbol++)
        if (symbol->st_size == sizeof(struct jit_descriptor) &&
            strcmp(elf_image_name(&image, symbol), descriptor_name) == 0)
            found = library->l_addr + symbol->st_value;
    // The file may have been replaced since it was loaded.
    for (size_t i = 0; i < image.section_count; i++)
        is_loaded_file |= image.sections[i].sh_type == SHT_DYNAMIC &&
                          library->l_addr + image.sections[i].sh_addr == (uintptr_t)library->l_ld;
    munmap(bytes, (size_t)size);
    return is_loaded_file ? (const struct jit_descriptor *)found : NULL;
}

static const struct jit_descriptor *descriptor_of(const struct link_map *library,
                                                  const struct jit_descriptor *exported) {
    for (size_t i = 0; i < caller_count; i++)
        if (callers[i].bias == library->l_addr)
            return callers[i].descriptor;
    const struct jit_descriptor *found = exported ?: find_in_file(library);
    if (caller_count < MOST_CALLERS)
        callers[caller_count++] = (struct caller){library->l_addr, found};
    return found;
}

// The section headers have the addresses that the code was loaded at.
static bool is_new(const struct elf_image *image) {
    uint64_t checksum = image->symbol_count;
    for (size_t i = 0; i < image->section_count; i++)
        checksum = (checksum ^ image->sections[i].sh_addr ^ image->sections[i].sh_size << 48) *
                   0x9e3779b97f4a7c15;
    for (size_t i = 0; i < REMEMBERED; i++)
        if (logged[i] == checksum)
            return false;
    logged[logged_count++ % REMEMBERED] = checksum;
    return true;
}

static void log_new_objects(const struct jit_descriptor *descriptor) {
    const struct jit_entry *entry =
        descriptor && descriptor->version == 1 ? descriptor->first : NULL;
    for (int seen = 0; entry && seen < REMEMBERED; entry = entry->next, seen++) {
        struct elf_image image = elf_image_of(entry->object, entry->size);
        const char *failed;
        if (!is_new(&image) || (!logs_are_open() && logs_open(&failed)))
            return;
        if (entry->size <= LARGEST_OBJECT)
            logs_add_object(entry->object, entry->size);
        for (const Elf64_Sym *symbol = image.symbols; symbol < image.symbols + image.symbol_count;
             symbol++)
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size &&
                symbol->st_shndx < image.section_count &&
                !strchr(elf_image_name(&image, symbol), '\n'))
                logs_add_to_map(image.sections[symbol->st_shndx].sh_addr + symbol->st_value,
                                symbol->st_size, elf_image_name(&image, symbol));
    }
}

typedef void registrar(void *unwind_info);

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) void __register_frame(void *unwind_info);

__attribute__((weak, visibility("default"))) void __register_frame_info(const void *unwind_info,
                                                                        void *object);

// In a process without libdl, this does what libgcc would. __deregister_frame frees the object.
static void register_without_dlsym(void *unwind_info) {
    enum { OBJECT_SIZE = 128 };
    if (__register_frame_info && *(uint32_t *)unwind_info)
        __register_frame_info(unwind_info, malloc(OBJECT_SIZE));
}

// What the caller would have been bound to without us: the next in the global scope, or else the
// one among its own dependencies.
void __register_frame(void *unwind_info) {
    int saved_errno = errno;
    Dl_info unused;
    struct link_map *library = NULL;
    if (!dlsym) {
        register_without_dlsym(unwind_info);
        return;
    }
    dladdr1(__builtin_return_address(0), &unused, (void **)&library, RTLD_DL_LINKMAP);
    void *handle =
        library && *library->l_name ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const struct jit_descriptor *exported = dlsym(handle, descriptor_name);
    registrar *real = dlsym(RTLD_NEXT, "__register_frame");
    if (!real)
        real = dlsym(handle ?: dlopen("libgcc_s.so.1", RTLD_LAZY), "__register_frame");
    if (real && real != __register_frame)
        real(unwind_info);
    if (library) {
        logs_lock();
        log_new_objects(descriptor_of(library, exported));
        logs_unlock();
    }
    errno = saved_errno;
}
// NOLINTEND(bugprone-reserved-identifier)
