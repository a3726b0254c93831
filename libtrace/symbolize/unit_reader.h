// Answers the queries of one compilation unit at a time. libdw's handles cannot be shared between
// threads, so each has a reader of its own.
#pragma once

#include "libtrace/symbolize/debug_info.h"
#include "libtrace/symbolize/die_names.h"
#include "libtrace/symbolize/split_dwarf.h"
#include "libtrace/symbolize/unit_digest.h"

// What the readers of a binary share, and do not change.
struct debug_files {
    struct debug_sections sections, alternate;
    struct split_search split;
    struct address_range code; // spans all executable sections
    bool lacks_alternate;
};

struct unit_reader {
    const struct debug_files *files;
    struct debug_handle main, alternate;
    struct die_names names;
    struct scopes scopes;
    struct interner texts;
    struct arena frames; // of the answers; the owner empties it
};

// The reader starts zeroed. The first opens libdw on the files, unless it is open already.
void unit_reader_open(struct unit_reader *reader, const struct debug_files *files);
void unit_reader_close(struct unit_reader *reader);
void unit_reader_deinit(struct unit_reader *reader);

// `offset` is that of the unit's entry. Each answer goes to `askers[query.asker]`.
void unit_reader_answer(struct unit_reader *reader, uint64_t offset, struct unit_queries queries,
                        struct debug_query *askers);

// Adds the unit's digest. False if the unit is damaged or split. Texts of earlier answers may go.
bool unit_reader_digest(struct unit_reader *reader, struct digester *digester, uint64_t offset,
                        struct buffer *out);

// As unit_reader_answer, from a digest that outlives the answers. The reader needs only its
// `files`, and those need no sections. False if the digest is malformed.
bool unit_reader_answer_from(struct unit_reader *reader, struct cursor digest,
                             struct unit_queries queries, struct debug_query *askers);
