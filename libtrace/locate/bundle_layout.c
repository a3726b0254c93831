#include "libtrace/locate/bundle_layout.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"

enum { MAX_LINE_SIZE = 256 };

static const char *const trust_words[TRUST_COUNT] = {
    [TRUST_NONE] = "ambiguous", [TRUST_BUILD_ID] = "build-id", [TRUST_INODE] = "inode",
    [TRUST_PATH] = "path",      [TRUST_USER] = "user",
};

struct first_line {
    char text[MAX_LINE_SIZE];
};

static struct first_line read_first_line(const char *path) {
    struct first_line line = {0};
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status);
    if (descriptor >= 0 && read(descriptor, line.text, sizeof line.text - 1) > 0)
        line.text[strcspn(line.text, "\r\n")] = '\0';
    return line;
}

unsigned bundle_version(const char *directory) {
    AUTO_FREE char *path = allocate_format("%s/" BUNDLE_MARKER, directory);
    struct first_line line = read_first_line(path);
    if (!text_starts_with(line.text, BUNDLE_SIGNATURE " "))
        return 0;
    return (unsigned)strtoul(line.text + strlen(BUNDLE_SIGNATURE), NULL, 10);
}

bool bundle_is_own_directory(const char *name) {
    static const char *const shelves[] = {".build-id", "by-content", "jit", "recorded"};
    for (size_t i = 0; i < LENGTH(shelves); i++)
        if (strcmp(name, shelves[i]) == 0)
            return true;
    return false;
}

struct bundle_key bundle_key_of_build_id(const char *id) {
    return (struct bundle_key){.digits = build_id_spellings(id).items[0]};
}

struct bundle_key bundle_key_of_content(struct cursor bytes) {
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.at, bytes.left));
    return (struct bundle_key){true, build_id_from_bytes(hash.digest, sizeof hash.digest)};
}

char *bundle_stem(const struct bundle_key *key) {
    const char *hex = key->digits.hex;
    return key->is_hash ? allocate_format("by-content/%s", hex)
                        : allocate_format(".build-id/%.2s/%s", hex, hex + 2);
}

// A file that is overwritten keeps its inode, so only the time of the mapping tells two runs apart.
// A process that was attached to has no such time, but the command line has its pid.
char *bundle_stem_of_module(const struct trace *trace, const struct module *module) {
    const struct module_facts *facts = &module->facts;
    string_id command =
        facts->recording ? trace_recording(trace, facts->recording)->command_line : 0;
    AUTO_FREE char *text =
        allocate_format("%u %" PRIu64 " %" PRIu64 " %" PRIu64 "\n%s\n%s\n%s\n%s", facts->kind,
                        facts->inode, facts->inode_generation,
                        module->process ? module->process->start_time : module->mapping_time,
                        trace_text(trace, facts->host), trace_text(trace, facts->kernel_release),
                        trace_text(trace, facts->path), trace_text(trace, command));
    bool is_piece = facts->kind == MODULE_FILE && facts->serial;
    AUTO_FREE char *whole = is_piece ? allocate_format("%s\n%" PRIu32, text, facts->serial) : NULL;
    struct bundle_key key =
        bundle_key_of_content(cursor_over(whole ?: text, strlen(whole ?: text)));
    return allocate_format("recorded/%.2s/%s", key.digits.hex, key.digits.hex + 2);
}

char *bundle_split_ending(uint64_t unit_id) {
    return allocate_format(".dwo/%016" PRIx64 ".dwo", unit_id);
}

char *bundle_link_text(const struct bundle_link *link) {
    if (!link->trust)
        return allocate_format("%s\n", trust_words[TRUST_NONE]);
    // A reader that knows nothing of archives then knows no such trust, and leaves the link alone.
    AUTO_FREE char *member =
        link->member_offset ? allocate_format("@%" PRIx64, link->member_offset) : NULL;
    return allocate_format("%s%s %s %s\n", trust_words[link->trust], member ?: "",
                           link->key.is_hash ? "content" : "build-id", link->key.digits.hex);
}

struct bundle_link bundle_link_parse(const char *text) {
    AUTO_FREE char *line = allocated(strndup(text, strcspn(text, "\n")));
    char *rest = line;
    char *member = strsep(&rest, " ");
    const char *word = strsep(&member, "@"), *kind = strsep(&rest, " "), *hex = strsep(&rest, " ");
    struct bundle_link link = {.member_offset = member ? strtoull(member, NULL, 16) : 0};
    if (!hex || !build_id_spellings(hex).count)
        return link;
    memcpy(link.key.digits.hex, hex, strlen(hex));
    link.key.is_hash = strcmp(kind, "content") == 0;
    for (enum trust trust = 0; trust < TRUST_COUNT; trust++)
        if (strcmp(word, trust_words[trust]) == 0)
            link.trust = trust;
    return link;
}

struct bundle_link bundle_link_read(const char *path) {
    struct first_line line = read_first_line(path);
    return bundle_link_parse(line.text);
}
