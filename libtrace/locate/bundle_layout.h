// Where things are in a bundle, for those who read one and those who write one. Later releases must
// read every bundle, so none of this may change; trace-bundle(1) specifies it.
//
// A stem is a path relative to the bundle, to which endings such as ".debug" are added. The caller
// frees each text that is returned here.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/locate/build_id.h"
#include "libtrace/model/trace.h"

enum { BUNDLE_VERSION = 1 };

// The file that holds BUNDLE_SIGNATURE, a space and the version.
#define BUNDLE_MARKER "tracesym-bundle"
#define BUNDLE_SIGNATURE "tracesym bundle"

// 0 if the directory is not a bundle.
unsigned bundle_version(const char *directory);

// Whether a name at the top of a bundle is one of its own directories, such as ".build-id".
bool bundle_is_own_directory(const char *name);

// What a module's files are filed under: a build ID or, for a file without one, a hash of it.
struct bundle_key {
    bool is_hash;
    struct build_id digits; // "" for none
};

// With no digits if the text is no build ID.
struct bundle_key bundle_key_of_build_id(const char *id);
struct bundle_key bundle_key_of_content(struct cursor bytes);

char *bundle_stem(const struct bundle_key *key);

// The stem of a module that has no build ID. It differs between hosts, and between runs on a host.
char *bundle_stem_of_module(const struct trace *trace, const struct module *module);

// What follows a stem for the .dwo file of the unit with that ID.
char *bundle_split_ending(uint64_t unit_id);

// Which file a module that was recorded without a build ID turned out to be.
struct bundle_link {
    enum trust trust; // TRUST_NONE if there is no link, or it leads nowhere
    struct bundle_key key;
    uint64_t member_offset; // as in struct module
};

char *bundle_link_text(const struct bundle_link *link);
struct bundle_link bundle_link_parse(const char *text);
struct bundle_link bundle_link_read(const char *path);
