#include "libtrace/locate/server.h"

#include <errno.h>
#include <string.h>

#include "libtrace/base/text.h"

// A sound server answers 503 for a file that it cannot unpack, so a few errors prove nothing.
enum { MAX_ERRORS_IN_A_ROW = 8 };

// Hides credentials: http://alice:secret@host becomes http://host. An "@" after a "/", "?" or "#"
// may end an unescaped password or lie inside a token, so then neither side of it is shown.
static char *without_secrets(const char *url) {
    size_t scheme = strspn(url, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    scheme = text_starts_with(url + scheme, "://") ? scheme + 3 : 0;
    const char *at = strrchr(url, '@');
    const char *host = at ? at + 1 : url + scheme;
    if (at && at > url + scheme + strcspn(url + scheme, "/?#"))
        host = "...";
    size_t length = strcspn(host, "?#");
    while (length && host[length - 1] == '/')
        length--;
    return allocate_format("%.*s%.*s", (int)scheme, url, (int)length, host);
}

void server_init(struct server *server, const char *policy, const char *url) {
    *server = (struct server){
        .urls = allocate_format("%s %s", policy, url),
        .name = without_secrets(url),
    };
}

void server_deinit(struct server *server) {
    free(server->urls);
    free(server->name);
    free(server->given_up_detail);
}

// The library's own texts are never passed on: they quote the URL whole.
enum reason server_judge_error(struct server *server, const struct worker_report *report,
                               struct error *detail, bool *is_hopeless) {
    int status = report->http_status, error = report->error;
    *is_hopeless = false;
    if (status == 404 || status == 410 || (!status && error == ENOENT && !report->bytes)) {
        server->errors_in_a_row = 0;
        error_set(detail, "%s", "");
        return REASON_NOT_ON_SERVER;
    }
    if (error == EFBIG || error == ETIME) {
        error_set(detail, "over DEBUGINFOD_%s", error == EFBIG ? "MAXSIZE" : "MAXTIME");
        return REASON_SERVER_FAILED;
    }
    if (status)
        error_set(detail, "HTTP status %d", status);
    else
        error_set(detail, "%s", error == ENOENT ? "the transfer broke off" : strerror(error));
    bool unreachable = error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH;
    *is_hopeless = ++server->errors_in_a_row >= MAX_ERRORS_IN_A_ROW || status == 401 ||
                   status == 407 || (!status && unreachable);
    return REASON_SERVER_FAILED;
}
