#include "libtrace/locate/downloads.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/text.h"
#include "libtrace/locate/download_cache.h"
#include "libtrace/locate/server.h"

enum { CONNECTIONS_PER_SERVER = 16, DEFAULT_PATIENCE_SECONDS = 10, TICK_MILLISECONDS = 100 };

// Connection N belongs to server N / CONNECTIONS_PER_SERVER.
struct connection {
    struct download_worker worker;
    size_t server;
    struct download *download; // NULL while it is idle
    int64_t bytes;
    double last_news;
};

struct downloads {
    const struct search_options *options;
    char *cache;
    struct debuginfod_library *library;
    double patience; // seconds; 0 for no limit
    ARRAY(struct server) servers;
    ARRAY(struct connection) connections;
    struct interner paths;
    ARRAY(struct download *) all; // by number in `paths`
    ARRAY(struct download *) pending;
    size_t settled;
    int64_t bytes;
    double last_shown; // 0 while no progress line is up
};

static double now(void) {
    return (double)nanoseconds_now(CLOCK_MONOTONIC) / SECOND;
}

static double read_patience(void) {
    const char *text = getenv("DEBUGINFOD_TIMEOUT") ?: "";
    char *end;
    double seconds = strtod(text, &end);
    return end == text ? DEFAULT_PATIENCE_SECONDS : seconds > 0 ? seconds : 0;
}

static void add_server(struct downloads *downloads, const char *policy, const char *url) {
    struct server server;
    server_init(&server, policy, url);
    ARRAY_EACH(known, &downloads->servers) {
        if (strcmp(known->urls, server.urls) == 0) {
            server_deinit(&server);
            return;
        }
    }
    for (size_t i = 0; i < CONNECTIONS_PER_SERVER; i++)
        array_push(&downloads->connections,
                   (struct connection){.server = downloads->servers.count});
    array_push(&downloads->servers, server);
}

struct downloads *downloads_create(const struct search_options *options) {
    struct downloads *downloads = NEW(struct downloads);
    downloads->options = options;
    downloads->cache = download_cache_directory();
    downloads->patience = read_patience();
    const char *policy = "";
    ARRAY_EACH(url, &options->servers) {
        if (text_starts_with(*url, "ima:"))
            policy = *url;
        else if (**url && !options->offline)
            add_server(downloads, policy, *url);
    }
    return downloads;
}

static void destroy_download(struct download *download) {
    if (!download)
        return;
    ARRAY_EACH(failure, &download->failures) {
        free(failure->place);
        free(failure->detail);
    }
    array_deinit(&download->failures);
    free(download->path);
    free(download);
}

void downloads_destroy(struct downloads *downloads) {
    if (!downloads)
        return;
    ARRAY_EACH(server, &downloads->servers)
        server_deinit(server);
    ARRAY_EACH(download, &downloads->all)
        destroy_download(*download);
    array_deinit(&downloads->servers);
    array_deinit(&downloads->connections);
    array_deinit(&downloads->all);
    array_deinit(&downloads->pending);
    interner_deinit(&downloads->paths);
    free(downloads->library);
    free(downloads->cache);
    free(downloads);
}

static void settle(struct downloads *downloads, struct download *download, bool is_done) {
    download->state = is_done ? DOWNLOAD_DONE : DOWNLOAD_FAILED;
    downloads->settled++;
    size_t kept = 0;
    ARRAY_EACH(other, &downloads->pending)
        if (*other != download)
            downloads->pending.items[kept++] = *other;
    downloads->pending.count = kept;
}

static void fail(struct downloads *downloads, struct download *download, size_t server,
                 enum reason outcome, const char *detail) {
    struct download_failure *failures = download->failures.items;
    if (download->state != DOWNLOAD_PENDING || failures[server].outcome)
        return;
    const struct worker_request *request = &download->request;
    char *place = allocate_format("%s/buildid/%s/%s", downloads->servers.items[server].name,
                                  request->id.hex, artifact_name(request->artifact));
    failures[server] = (struct download_failure){place, outcome, allocated(strdup(detail))};
    ARRAY_EACH(failure, &download->failures)
        if (!failure->outcome)
            return;
    settle(downloads, download, false);
}

static void look_in_cache(struct downloads *downloads, struct download *download) {
    struct error detail;
    enum reason outcome = download_check(download->path, &download->request, false, &detail);
    if (outcome == REASON_FOUND) {
        download->state = DOWNLOAD_DONE;
    } else if (!downloads->servers.count) {
        download->state = DOWNLOAD_FAILED;
        array_push(&download->failures,
                   (struct download_failure){allocated(strdup(download->path)), outcome,
                                             allocated(strdup(detail.message))});
    } else if (outcome == REASON_NOT_ELF || outcome == REASON_OTHER_BUILD) {
        unlink(download->path); // another client believed a server
    }
}

const struct download *downloads_request(struct downloads *downloads,
                                         const struct worker_request *request, size_t rank) {
    AUTO_FREE char *path = download_cache_path(downloads->cache, request);
    struct download **slot =
        array_at(&downloads->all, interner_add(&downloads->paths, path, strlen(path)));
    if (*slot)
        return *slot;
    struct download *download = *slot = NEW(struct download);
    download->path = allocated(strdup(path));
    download->request = *request;
    download->rank = rank;
    look_in_cache(downloads, download);
    if (download->state == DOWNLOAD_PENDING) {
        array_at(&download->failures, downloads->servers.count - 1);
        array_push(&downloads->pending, download);
    }
    return download;
}

static void hide_progress(struct downloads *downloads) {
    if (downloads->last_shown > 0)
        listener_progress(&downloads->options->listener, "");
    downloads->last_shown = 0;
}

static void show_progress(struct downloads *downloads) {
    if (now() - downloads->last_shown < TICK_MILLISECONDS / 1e3)
        return;
    AUTO_FREE char *line = allocate_format(
        "asking debuginfod: %zu of %zu files, %.1f MB", downloads->settled,
        downloads->settled + downloads->pending.count, (double)downloads->bytes / 1e6);
    listener_progress(&downloads->options->listener, line);
    downloads->last_shown = now();
}

static void hang_up(struct connection *connection) {
    download_worker_stop(&connection->worker);
    connection->download = NULL;
    connection->bytes = 0;
}

// Files that are arriving may finish.
static void give_up(struct downloads *downloads, size_t number, enum reason why, const char *detail,
                    const char *remedy) {
    struct server *server = &downloads->servers.items[number];
    if (server->given_up)
        return;
    server->given_up = why;
    server->given_up_detail = allocated(strdup(detail));
    ARRAY_EACH(connection, &downloads->connections)
        if (connection->server == number && !connection->bytes)
            hang_up(connection);
    hide_progress(downloads);
    listener_notice(&downloads->options->listener, "gave up on debuginfod server %s: %s; %s",
                    server->name, detail, remedy);
}

static bool is_asking(const struct downloads *downloads, size_t server,
                      const struct download *download) {
    for (size_t i = 0; i < CONNECTIONS_PER_SERVER; i++)
        if (downloads->connections.items[server * CONNECTIONS_PER_SERVER + i].download == download)
            return true;
    return false;
}

static bool is_arriving(const struct downloads *downloads, const struct download *download) {
    ARRAY_EACH(connection, &downloads->connections)
        if (connection->download == download && connection->bytes)
            return true;
    return false;
}

// A file that was never asked for fails in the same words as one that was, so that the attempts
// do not depend on timing.
static void fail_on_lost_servers(struct downloads *downloads) {
    for (size_t number = 0; number < downloads->servers.count; number++) {
        const struct server *server = &downloads->servers.items[number];
        for (size_t i = downloads->pending.count; server->given_up && i--;)
            if (!is_asking(downloads, number, downloads->pending.items[i]))
                fail(downloads, downloads->pending.items[i], number, server->given_up,
                     server->given_up_detail);
    }
}

static struct download *next_for(const struct downloads *downloads, size_t server) {
    struct download *best = NULL;
    ARRAY_EACH(item, &downloads->pending) {
        struct download *download = *item;
        if ((!best || download->rank < best->rank) && !download->failures.items[server].outcome &&
            !is_asking(downloads, server, download) && !is_arriving(downloads, download))
            best = download;
    }
    return best;
}

static bool open_connection(struct downloads *downloads, struct connection *connection) {
    struct error error;
    const char *remedy = "set DEBUGINFOD_CACHE_PATH, or pass --offline";
    if (!downloads->library && !(downloads->library = debuginfod_library_load(&error)))
        remedy = "install libdebuginfod";
    else if (!download_cache_create(downloads->cache))
        error_set(&error, "cannot write to %s: %s", downloads->cache, strerror(errno));
    else if (download_worker_start(&connection->worker, downloads->library,
                                   downloads->servers.items[connection->server].urls,
                                   downloads->cache, &error))
        return true;
    give_up(downloads, connection->server, REASON_SERVER_FAILED, error.message, remedy);
    return false;
}

static void use_idle_connections(struct downloads *downloads) {
    ARRAY_EACH(connection, &downloads->connections) {
        if (connection->download || downloads->servers.items[connection->server].given_up)
            continue;
        struct download *download = next_for(downloads, connection->server);
        if (!download || (!connection->worker.pid && !open_connection(downloads, connection)))
            continue;
        download_worker_ask(&connection->worker, &download->request);
        connection->download = download;
        connection->last_news = now();
    }
}

static void take_progress(struct downloads *downloads, struct connection *connection,
                          int64_t bytes) {
    bool is_needless = connection->download->state != DOWNLOAD_PENDING ||
                       (!connection->bytes && is_arriving(downloads, connection->download));
    if (is_needless) {
        hang_up(connection);
        return;
    }
    downloads->bytes += bytes - connection->bytes;
    connection->bytes = bytes;
    connection->last_news = now();
}

static void take_file(struct downloads *downloads, struct download *download, size_t number,
                      const char *path) {
    struct server *server = &downloads->servers.items[number];
    struct error detail;
    enum reason outcome = download_check(path, &download->request, true, &detail);
    server->errors_in_a_row = 0;
    if (outcome == REASON_FOUND && download_cache_store(path, download->path)) {
        settle(downloads, download, true);
        return;
    }
    if (outcome == REASON_FOUND) {
        outcome = REASON_SERVER_FAILED;
        error_set(&detail, "cannot write %s: %s", download->path, strerror(errno));
    } else if (outcome == REASON_ABSENT) {
        outcome = REASON_NOT_ON_SERVER;
    } else if (text_starts_with(detail.message, download_damaged_inside)) {
        hide_progress(downloads);
        listener_notice(
            &downloads->options->listener,
            "debuginfod server %s sent a file for build ID %.8s... that is %s; it is not kept",
            server->name, download->request.id.hex, detail.message);
    } else if (outcome != REASON_NO_CONTENT && !server->has_lied) {
        server->has_lied = true;
        hide_progress(downloads);
        listener_notice(&downloads->options->listener,
                        "debuginfod server %s sent another file than was asked for; it is not used",
                        server->name);
    }
    unlink(path);
    fail(downloads, download, number, outcome, detail.message);
}

static void take_error(struct downloads *downloads, struct download *download, size_t server,
                       const struct worker_report *report) {
    struct error detail;
    bool is_hopeless;
    enum reason outcome =
        server_judge_error(&downloads->servers.items[server], report, &detail, &is_hopeless);
    fail(downloads, download, server, outcome, detail.message);
    if (is_hopeless)
        give_up(downloads, server, outcome, detail.message, "check its URL, or pass --offline");
}

static void take_report(struct downloads *downloads, struct connection *connection) {
    struct worker_report report;
    download_worker_read(&connection->worker, &report);
    if (!report.is_final) {
        take_progress(downloads, connection, report.bytes);
        return;
    }
    struct download *download = connection->download;
    connection->download = NULL;
    connection->bytes = 0;
    if (report.error == EPIPE)
        hang_up(connection);
    if (report.error)
        take_error(downloads, download, connection->server, &report);
    else if (download->state == DOWNLOAD_PENDING)
        take_file(downloads, download, connection->server, report.path);
}

static void check_patience(struct downloads *downloads, struct connection *connection) {
    if (downloads->patience <= 0 || now() - connection->last_news < downloads->patience)
        return;
    AUTO_FREE char *detail =
        allocate_format("timed out after %g s of silence", downloads->patience);
    hang_up(connection);
    give_up(downloads, connection->server, REASON_SERVER_STALLED, detail,
            "raise DEBUGINFOD_TIMEOUT to wait longer, or pass --offline");
}

static void listen_to_connections(struct downloads *downloads) {
    size_t count = downloads->connections.count;
    AUTO_FREE struct pollfd *sockets = allocate_zeroed(count, sizeof *sockets);
    for (size_t i = 0; i < count; i++) {
        const struct connection *connection = &downloads->connections.items[i];
        sockets[i] =
            (struct pollfd){connection->download ? connection->worker.socket : -1, POLLIN, 0};
    }
    if (poll(sockets, count, TICK_MILLISECONDS) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        struct connection *connection = &downloads->connections.items[i];
        if (connection->download && sockets[i].revents)
            take_report(downloads, connection);
        else if (connection->download)
            check_patience(downloads, connection);
    }
}

void downloads_await_one(struct downloads *downloads) {
    for (size_t settled = downloads->settled;;) {
        fail_on_lost_servers(downloads);
        if (downloads->settled != settled)
            return;
        use_idle_connections(downloads);
        show_progress(downloads);
        listen_to_connections(downloads);
    }
}

void downloads_rest(struct downloads *downloads) {
    ARRAY_EACH(connection, &downloads->connections)
        hang_up(connection);
    hide_progress(downloads);
}
