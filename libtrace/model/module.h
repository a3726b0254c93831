// Modules: one body of code each, with the facts recorded about it and what the search found.
#pragma once

#include <stdbool.h>

#include "libtrace/base/array.h"
#include "libtrace/base/padding.h"
#include "libtrace/model/ids.h"
#include "libtrace/model/reason.h"

// Each kind says what the offset of a location in it counts from. Streams store these numbers.
enum module_kind {
    MODULE_FILE,          // the start of the file
    MODULE_VDSO,          // the start of its image
    MODULE_KERNEL,        // its `anchor` symbol; with none, the offset is the address
    MODULE_KERNEL_MODULE, // the start of its text in memory
    MODULE_KERNEL_SYMBOL, // the start of a BPF program or trampoline, which `path` names
    MODULE_JIT,           // nothing: the offset is the address. All of one process's generated code
    MODULE_IMPORTED,      // whatever the text that named it meant. Never searched for
    MODULE_KIND_COUNT
};

// What the recording says. A build ID is the identity of a module, together with its path and bias;
// without one, all the facts are, so that the same path on two hosts gives two modules.
ASSERT_NO_PADDING
struct module_facts {
    uint64_t inode, inode_generation; // 0 if not recorded
    uint64_t fixed_bias; // address minus offset, if it lay where fixed-address programs do; else 0
    enum module_kind kind;
    string_id path;                 // for MODULE_JIT, "/tmp/perf-PID.map"
    string_id build_id;             // in lower-case hex
    string_id host, kernel_release; // where it was recorded
    string_id anchor;               // MODULE_KERNEL: the symbol, as a rule "_text"
    recording_id recording;         // the first that had it
    uint32_t serial;                // tells apart modules whose other facts are equal
};
END_NO_PADDING

// Linkers put fixed-address programs below 1 GiB. A mapping above that gets no `fixed_bias`, so a
// library is one module wherever each process loaded it.
static inline uint64_t module_fixed_bias(uint64_t start, uint64_t offset) {
    return start < 1 << 30 ? start - offset : 0;
}

struct address_range {
    uint64_t start, end;
};

// The forks that are followed back, which also ends a cycle in a damaged stream.
enum { JIT_MAX_ANCESTORS = 256 };

// What is known of the process behind a MODULE_JIT. It grows while the recording is read.
struct jit_process {
    int32_t pid;
    string_id comm;
    uint64_t start_time, end_time; // its fork or exec, and its exit or next exec; 0 if not seen
    module_id parent;              // the generated code that it inherited through fork
    string_id jitdump;             // the path of the jit-PID.dump that it mapped
    ARRAY(struct address_range) regions; // each anonymous executable mapping; they may overlap
    // The paths of the files that it had mapped as code: a list in the trace's `path_lists`, which
    // the many children of one parent share, and then those that came later.
    uint32_t first_loaded;
    ARRAY(string_id) loaded_later;
};

// One place that we looked for a module's file.
struct attempt {
    string_id place;     // a path or a URL
    enum reason outcome; // of FAMILY_ATTEMPT
    string_id detail;    // such as the build ID that was there instead, or the system's error
};

// What a file can give. Streams store these numbers, and those of `enum trust`.
enum module_part { PART_CODE, PART_SYMBOLS, PART_LINES, PART_UNWIND, PART_COUNT };

enum trust { TRUST_NONE, TRUST_BUILD_ID, TRUST_INODE, TRUST_PATH, TRUST_USER, TRUST_COUNT };

// Unless it is told --buildid-mmap, perf reads each build ID by path when the recording ends. The
// ID is then another file's if that path was replaced meanwhile, or meant another file in a
// container. Zeroed, there is no such doubt.
struct build_id_doubt {
    bool is_upheld; // the ID is that of a file which may not be the mapped one, and is not used
    // Unless 0, the file at the path has yet to be opened to decide that, and had this ctime.
    uint64_t unchecked_ctime;
};

// The first mapping of a MODULE_FILE. Zeroed, it is not known.
struct first_mapping {
    struct address_range range;
    uint64_t offset;
    int32_t pid;
};

// Who named a module that no recording mapped. The offsets in such a module are the linker's
// addresses.
enum module_giver { GIVEN_BY_NOBODY, GIVEN_BY_USER, GIVEN_BY_LOG };

struct module {
    struct module_facts facts;
    struct jit_process *process; // MODULE_JIT only
    uint64_t mapping_time;       // when it was first mapped, on the clock of facts.recording; 0 if
                                 // unknown. A file that was written later is not this one
    struct first_mapping first_mapping;
    enum module_giver giver;

    // Findings.
    struct build_id_doubt doubt;
    string_id
        found_build_id; // where none was recorded or it is in doubt, that of the file we accepted
    string_id part_file[PART_COUNT]; // the file that gave each part; 0 if none did
    uint64_t member_offset;          // where the ELF file starts, if the path is that of an archive
    string_id package, release; // if a system's file lacks debug info: "gzip" and "debian bookworm"
    enum trust trust;           // how the file was matched
    ARRAY(struct attempt) attempts; // in the order they were made
};

// Finds or adds the module. One that is found keeps the facts that it had first.
module_id trace_add_module(struct trace *trace, struct module_facts facts);

// The same, but a build ID that is in any doubt does not make two modules one.
module_id trace_add_doubted_module(struct trace *trace, struct module_facts facts,
                                   struct build_id_doubt doubt);

// Appends an attempt, unless the module has the same one already.
void trace_add_attempt(struct trace *trace, module_id module, struct attempt attempt);

// The recorded build ID, unless a doubt about it was upheld.
string_id module_trusted_build_id(const struct module *module);

// That, or else the one found; 0 if there is neither.
string_id module_build_id(const struct module *module);

// Whether the module's code is in an ELF file or named by a kernel listing, so that the finder has
// something to look for. Module 0 has no files.
bool module_has_files(const struct trace *trace, module_id module);

bool module_is_kernel(const struct module *module);

// Whether a mapped file shows no sign of being ELF, by its build ID or its name. It may be an
// archive that holds libraries, or a runtime's own kind of code, such as a .NET assembly.
bool module_may_be_foreign(const struct trace *trace, const struct module_facts *facts);

// Whether it is one of the files that `perf inject --jit` makes of each generated function.
bool module_is_injected(const struct trace *trace, const struct module *module);

// Whether it is generated code: a process's own, one of those files, or a perf map that a text
// names.
bool module_is_generated(const struct trace *trace, const struct module *module);
