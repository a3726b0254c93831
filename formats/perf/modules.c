#include "formats/perf/modules.h"

#include "formats/perf/abi.h"
#include "libtrace/base/text.h"

enum { BUILD_ID_ROOM = 20, KSYMBOL_UNREGISTER = 1, PROTECTION_WRITE = 2, MAP_IS_PRIVATE = 2 };

static const uint64_t SEVERAL_IDS = UINT64_MAX;
static const char KERNEL_NAME[] = "[kernel.kallsyms]";

void perf_modules_deinit(struct perf_modules *modules) {
    map_deinit(&modules->build_ids);
    interner_deinit(&modules->module_numbers);
    ARRAY_EACH(pieces, &modules->pieces)
        array_deinit(pieces);
    array_deinit(&modules->pieces);
    map_deinit(&modules->pieces_by_file);
}

static string_id add_build_id(struct trace *trace, const uint8_t *bytes, size_t size) {
    static const uint8_t none[BUILD_ID_ROOM];
    if (!bytes || size > BUILD_ID_ROOM || memcmp(bytes, none, size) == 0)
        return 0;
    AUTO_ARRAY struct buffer hex = {0};
    text_add_hex(&hex, bytes, size);
    return trace_add_bytes(trace, hex.items, hex.count);
}

static bool is_kernel_module(const char *path) {
    return strstr(text_base_name(path), ".ko") ||
           (path[0] == '[' && !text_starts_with(path, "[kernel"));
}

bool perf_modules_add_build_id(struct perf_modules *modules, uint16_t misc, struct cursor body) {
    struct trace *trace = modules->trace;
    cursor_u32(&body);
    const uint8_t *bytes = cursor_take(&body, BUILD_ID_ROOM);
    size_t size = cursor_u32(&body) & 0xff;
    const char *path = cursor_string(&body);
    string_id build_id =
        add_build_id(trace, bytes, misc & MISC_BUILD_ID_SIZE ? size : BUILD_ID_ROOM);
    unsigned mode = misc & MODE_MASK;
    if (!build_id || mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
        return !body.overrun;
    // The kernel is listed under the path of its vmlinux, if perf found one.
    if (mode == MODE_KERNEL && !is_kernel_module(path) && !text_starts_with(path, "bpf_"))
        path = KERNEL_NAME;
    uint64_t *known = map_at(&modules->build_ids, trace_add_text(trace, path));
    *known = *known && *known != build_id ? SEVERAL_IDS : build_id;
    return !body.overrun;
}

// Returns the module's number in the recording.
static module_id add_module(struct perf_modules *modules, struct module_facts facts,
                            enum module_kind kind, const char *path) {
    const struct recording *recording = trace_recording(modules->trace, modules->recording);
    facts.kind = kind;
    facts.path = trace_add_text(modules->trace, path);
    facts.recording = modules->recording;
    facts.host = recording->host;
    facts.kernel_release = recording->kernel_release;
    uint32_t unused_number = interner_limit(&modules->module_numbers);
    uint32_t number = interner_add(&modules->module_numbers, &facts, sizeof facts);
    if (number != unused_number)
        return number;
    uint64_t listed = map_get(&modules->build_ids, facts.path);
    bool is_by_path = !facts.build_id && listed && listed != SEVERAL_IDS;
    if (is_by_path)
        facts.build_id = (string_id)listed;
    array_push(modules->out, (struct record){.kind = RECORD_MODULE,
                                             .time = modules->time,
                                             .module = {facts, is_by_path}});
    return number;
}

static void add_mapping(struct perf_modules *modules, enum record_kind kind, int32_t pid,
                        struct mapping mapping) {
    array_push(modules->out, (struct record){.kind = kind,
                                             .task = {pid, pid},
                                             .time = modules->time,
                                             .mapping = mapping,
                                             .mapping_traits = modules->traits});
}

// perf's mapping ends with the text, but the first CPU's idle stack holds start_kernel, which lies
// after the data. On x86-64 nothing else is that near to the kernel.
static uint64_t with_init_text(struct mapping kernel) {
    const uint64_t lowest = 0xffffffff80000000, modules = 0xffffffffc0000000, reach = 128 << 20;
    if (kernel.start < lowest || kernel.end >= modules)
        return kernel.end;
    return modules - kernel.end > reach ? kernel.end + reach : modules;
}

static void map_in_kernel(struct perf_modules *modules, struct module_facts facts, const char *path,
                          struct mapping mapping) {
    if (text_starts_with(path, KERNEL_NAME)) {
        // The name ends with a symbol, and the offset is that symbol's address, or 0 if hidden.
        uint64_t anchor = mapping.offset;
        if (anchor)
            facts.anchor = trace_add_text(modules->trace, path + strlen(KERNEL_NAME));
        if (!anchor || mapping.end <= mapping.start)
            mapping.end = UINT64_MAX;
        mapping.end = with_init_text(mapping);
        mapping.offset = facts.anchor ? mapping.start - anchor : mapping.start;
        mapping.module = add_module(modules, facts, MODULE_KERNEL, KERNEL_NAME);
        modules->kernel_mapped = true;
    } else if (mapping.start) {
        enum module_kind kind =
            is_kernel_module(path) ? MODULE_KERNEL_MODULE : MODULE_KERNEL_SYMBOL;
        mapping.offset = 0;
        mapping.module = add_module(modules, facts, kind, path);
    }
    if (mapping.module)
        add_mapping(modules, RECORD_MAP_KERNEL, NOT_RECORDED, mapping);
}

void perf_modules_ensure_kernel(struct perf_modules *modules) {
    if (!modules->kernel_mapped)
        map_in_kernel(modules, (struct module_facts){0}, KERNEL_NAME, (struct mapping){0});
}

static bool is_anonymous(const char *path) {
    static const char *const starts[] = {
        "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
    for (size_t i = 0; i < LENGTH(starts); i++)
        if (text_starts_with(path, starts[i]))
            return true;
    return !*path || text_starts_with(text_base_name(path), "libhugetlbfs.tmp.");
}

// perf inject may give the path of its own temporary copy.
static bool is_vdso(const char *path) {
    return strcmp(path, "[vdso]") == 0 || text_starts_with(path, "/tmp/perf-vdso.so-") ||
           text_starts_with(path, "/tmp/perf-vdso32.so-");
}

// Each library inside an archive is a module of its own. The first piece of a file that is mapped
// has serial 0. A later one gets its page number, unless it overlaps or continues an earlier one.
static uint32_t serial_of_piece(struct perf_modules *modules, struct module_facts facts,
                                const char *path, struct mapping mapping) {
    enum { MOST_PIECES = 256, PAGE_BITS = 12 };
    facts.kind = MODULE_FILE;
    facts.path = trace_add_text(modules->trace, path);
    if (!module_may_be_foreign(modules->trace, &facts) || map_get(&modules->build_ids, facts.path))
        return 0;
    uint64_t *number = map_at(&modules->pieces_by_file, map_key(facts.path, (uint32_t)facts.inode));
    *number = *number ?: modules->pieces.count + 1;
    struct file_pieces *pieces = array_at(&modules->pieces, *number - 1);
    struct file_piece piece = {mapping.offset, mapping.offset + mapping.end - mapping.start,
                               mapping.start - mapping.offset,
                               pieces->count ? (uint32_t)(mapping.offset >> PAGE_BITS) + 1 : 0};
    ARRAY_EACH(known, pieces) {
        if (known->bias == piece.bias || (piece.start < known->end && known->start < piece.end)) {
            known->bias = piece.bias;
            return known->serial;
        }
    }
    if (pieces->count < MOST_PIECES)
        array_push(pieces, piece);
    return piece.serial;
}

static void map_in_process(struct perf_modules *modules, int32_t pid, struct module_facts facts,
                           const char *path, struct mapping mapping) {
    if (text_starts_with(text_base_name(path), "jit-") && text_ends_with(path, ".dump")) {
        array_push(modules->out, (struct record){.kind = RECORD_JITDUMP,
                                                 .task = {pid, pid},
                                                 .time = modules->time,
                                                 .text = trace_add_text(modules->trace, path)});
        return;
    }
    if (modules->traits & MAPPING_ANONYMOUS && !facts.build_id) {
        mapping.module = GENERATED_CODE;
    } else if (is_vdso(path)) {
        // Old kernels give the address as the offset. A 32-bit process has a vdso of its own.
        mapping.offset = 0;
        mapping.module =
            add_module(modules, facts, MODULE_VDSO, mapping.end >> 32 ? "[vdso]" : "[vdso32]");
    } else {
        facts.fixed_bias = module_fixed_bias(mapping.start, mapping.offset);
        facts.serial = serial_of_piece(modules, facts, path, mapping);
        mapping.module = add_module(modules, facts, MODULE_FILE, path);
    }
    add_mapping(modules, RECORD_MAP_CODE, pid, mapping);
}

bool perf_modules_map(struct perf_modules *modules, uint32_t type, uint16_t misc,
                      struct cursor body) {
    int32_t pid = (int32_t)cursor_u32(&body);
    cursor_u32(&body);
    struct mapping mapping = {.start = cursor_u64(&body)};
    if (__builtin_add_overflow(mapping.start, cursor_u64(&body), &mapping.end))
        mapping.end = UINT64_MAX;
    mapping.offset = cursor_u64(&body);
    struct module_facts facts = {0};
    if (type == PERF_RECORD_MMAP2 && (misc & MISC_MMAP_BUILD_ID)) {
        size_t size = cursor_u32(&body) & 0xff;
        facts.build_id = add_build_id(modules->trace, cursor_take(&body, BUILD_ID_ROOM), size);
    } else if (type == PERF_RECORD_MMAP2) {
        cursor_u64(&body);
        facts.inode = cursor_u64(&body);
        facts.inode_generation = cursor_u64(&body);
    }
    uint64_t protection = type == PERF_RECORD_MMAP2 ? cursor_u64(&body) : 0;
    const char *path = cursor_string(&body);
    if (body.overrun)
        return false;
    // A library that is loaded from a memfd is mapped privately. A generator shares its mapping
    // with the one that it writes through.
    bool is_library = text_starts_with(path, "/memfd:") && protection >> 32 & MAP_IS_PRIVATE &&
                      !(protection & PROTECTION_WRITE);
    modules->traits = (protection & PROTECTION_WRITE ? MAPPING_WRITABLE : 0U) |
                      (is_anonymous(path) && !is_library ? MAPPING_ANONYMOUS : 0U);

    unsigned mode = misc & MODE_MASK;
    // perf inject --mmap2-buildids calls a mapping a guest's if it meets it in a kernel sample.
    if (mode == MODE_GUEST_KERNEL || (mode == MODE_GUEST_USER && !(misc & MISC_MMAP_BUILD_ID)))
        return true;
    if (mode == MODE_KERNEL)
        map_in_kernel(modules, facts, path, mapping);
    else if (misc & MISC_MMAP_DATA)
        add_mapping(modules, RECORD_MAP_DATA, pid, mapping);
    else
        map_in_process(modules, pid, facts, path, mapping);
    return true;
}

bool perf_modules_map_kernel_symbol(struct perf_modules *modules, struct cursor body) {
    struct mapping mapping = {.start = cursor_u64(&body)};
    mapping.end = mapping.start + cursor_u32(&body);
    cursor_u16(&body);
    bool gone = cursor_u16(&body) & KSYMBOL_UNREGISTER;
    const char *name = cursor_string(&body);
    mapping.module =
        gone ? KERNEL_CODE_GONE
             : add_module(modules, (struct module_facts){0}, MODULE_KERNEL_SYMBOL, name);
    perf_modules_ensure_kernel(modules);
    add_mapping(modules, RECORD_MAP_KERNEL, NOT_RECORDED, mapping);
    return !body.overrun;
}
