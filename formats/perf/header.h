// What perf says about a recording: in a file, its header and the feature sections after the data;
// in a pipe, the same things as records.
#pragma once

#include "formats/perf/events.h"
#include "formats/perf/modules.h"
#include "formats/perf/records.h"

// Which threads and CPUs perf was told to record. Zeroed, the recording does not say.
struct perf_target {
    enum { TARGET_UNSTATED, TARGET_THREADS, TARGET_SYSTEM } kind;
    struct map threads;
    uint32_t cpus, online_cpus;
};

// Where what is read goes.
struct perf_header {
    struct trace *trace;
    recording_id recording;
    struct perf_events *events;
    struct perf_modules *modules;
    struct perf_target target;
    uint64_t file_end; // of the last feature
    bool in_directory; // the samples are in files beside this one
};

void perf_header_deinit(struct perf_header *header);

struct perf_section {
    uint64_t start, end; // `end` is UINT64_MAX if the section runs to the end of the input
};

enum perf_container { PERF_NOT, PERF_FILE, PERF_PIPE, PERF_REFUSED };

// Goes by the first bytes. For PERF_REFUSED the error says why.
enum perf_container perf_container(struct cursor head, struct error *error);

// Reads a file's events, and finds its data.
bool perf_header_read_events(struct perf_events *events, struct cursor file,
                             struct perf_section *data, struct error *error);

// Reads all the features that are whole. False if any is not.
bool perf_header_read_features(struct perf_header *header, struct cursor file,
                               struct perf_section data, struct error *error);

// Takes in a record if it is one that stands for a part of the header.
bool perf_header_read_record(struct perf_header *header, const struct perf_record *record,
                             struct error *error);
