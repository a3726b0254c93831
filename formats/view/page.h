// trace-view's page: a profile as data, with the script that shows it. data.js reads what this
// writes, and both change together, so the layout is no interface.
#pragma once

#include <stdio.h>

#include "libtrace/analyze/longest.h"
#include "libtrace/analyze/view.h"
#include "libtrace/pipeline/pipeline.h"
#include "libtrace/source/source_search.h"

struct page_options {
    struct pipeline *pipeline; // at its end by the time of page_write
    struct pool *pool;
    struct source_options sources;
    bool no_sources, assembly, intel;
    recording_id first_after; // with two sides, the first recording of the second; else 0
    const char *weight;       // the field that periods are of, or NULL

    // How the page opens.
    event_id event;
    bool only_waits, join_workers;
    struct view_options view;
};

struct page {
    ARRAY(struct sample) samples;
    struct longest longest;
};

struct page_outcome {
    size_t sources, doubted_sources, sources_left_out; // files
    uint64_t step; // the nanoseconds that times were rounded to, or 0
};

void page_init(struct page *page, struct trace *trace);
void page_deinit(struct page *page);

// Takes the samples of every event, with their payloads.
void page_add(struct page *page, const struct sample *sample);

struct page_outcome page_write(struct page *page, const struct page_options *options, FILE *out);
