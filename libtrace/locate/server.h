// A debuginfod server: its address, and whether it is still worth asking.
#pragma once

#include "libtrace/locate/download_worker.h"
#include "libtrace/model/reason.h"

struct server {
    char *urls; // for the library: the URL, after any "ima:" policy that applies to it
    char *name; // for messages and streams: the URL without credentials or query
    unsigned errors_in_a_row;
    bool has_lied;

    enum reason given_up; // why, or REASON_NONE
    char *given_up_detail;
};

void server_init(struct server *server, const char *policy, const char *url);
void server_deinit(struct server *server);

// Words a report with an error as an attempt's outcome and detail, and counts it against the
// server. `is_hopeless` tells whether to give the server up.
enum reason server_judge_error(struct server *server, const struct worker_report *report,
                               struct error *detail, bool *is_hopeless);
