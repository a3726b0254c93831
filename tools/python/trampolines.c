#include "trampolines.h"

#include "logs.h"

#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// libtrace/unwind/abi.c has the same instructions, and knows them by their size.
#if defined(__x86_64__)
static const uint8_t instructions[24] = {
    0x55,             // push %rbp
    0x48, 0x89, 0xe5, // mov %rsp, %rbp
    0x41, 0x50,       // push %r8
    0x41, 0x50,       // push %r8
    0xff, 0xd1,       // call *%rcx
    0xc9,             // leave
    0xc3,             // ret
};
#elif defined(__aarch64__)
static const uint32_t instructions[10] = {
    0xa9bf7bfd, // stp x29, x30, [sp, #-16]!
    0x910003fd, // mov x29, sp
    0xa9bf13e4, // stp x4, x4, [sp, #-16]!
    0xd63f0060, // blr x3
    0x910043ff, // add sp, sp, #16
    0xa8c17bfd, // ldp x29, x30, [sp], #16
    0xd65f03c0, // ret
};
#else
#error "trampolines exist for x86-64 and AArch64 only"
#endif

enum { ARENA_SIZE = 64 * 1024, ARENA_TRAMPOLINES = ARENA_SIZE / sizeof instructions };

struct named_trampoline {
    char *address;
    size_t size; // of the name, its NUL, and then the lines
    char name[];
};

static char *arena;
static size_t arena_used;
static void *by_name;

// Filled before it becomes executable, so that no page is ever both that and writable.
static char *map_arena(void) {
    char *start =
        mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    for (size_t i = 0; i < ARENA_TRAMPOLINES; i++)
        memcpy(start + i * sizeof instructions, instructions, sizeof instructions);
    __builtin___clear_cache(start, start + ARENA_SIZE);
    if (mprotect(start, ARENA_SIZE, PROT_READ | PROT_EXEC) == 0)
        return start;
    munmap(start, ARENA_SIZE);
    return NULL;
}

static bool have_spare_trampoline(void) {
    if (!arena || arena_used == ARENA_TRAMPOLINES) {
        arena = map_arena();
        arena_used = 0;
    }
    return arena != NULL;
}

bool trampolines_allowed(void) {
    return have_spare_trampoline();
}

static void mask(char *text, size_t length, const char *characters) {
    for (size_t i = 0; i < length; i++)
        if (strchr(characters, text[i]))
            text[i] = '?';
}

// A line end would start another entry of the map, and a colon ends the function's name.
static struct named_trampoline *make_entry(const char *function, const char *file,
                                           struct line_table lines) {
    size_t size = sizeof "py:::" + strlen(function) + strlen(file),
           lines_size = lines.count * sizeof *lines.runs;
    struct named_trampoline *entry = malloc(sizeof *entry + size + lines_size);
    if (!entry)
        return NULL;
    entry->address = arena + arena_used * sizeof instructions;
    snprintf(entry->name, size, "py::%s:%s", function, file);
    mask(entry->name, size - 1, "\r\n");
    mask(entry->name + strlen("py::"), strlen(function), ":");
    entry->size = size + lines_size;
    if (lines_size)
        memcpy(entry->name + size, lines.runs, lines_size);
    return entry;
}

static int compare_names(const void *left, const void *right) {
    const struct named_trampoline *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : memcmp(a->name, b->name, a->size);
}

trampoline *trampoline_named(const char *function, const char *file, struct line_table lines) {
    struct named_trampoline *entry =
        have_spare_trampoline() ? make_entry(function, file, lines) : NULL;
    if (!entry)
        return NULL;
    struct named_trampoline **found = tsearch(entry, &by_name, compare_names);
    if (found && *found == entry) {
        arena_used++;
        logs_add_function(entry->address, sizeof instructions, entry->name, lines.runs,
                          lines.count * sizeof *lines.runs);
    } else {
        free(entry);
    }
    return found ? (trampoline *)(*found)->address : NULL;
}
