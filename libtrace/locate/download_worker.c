#include "libtrace/locate/download_worker.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libtrace/base/memory.h"

#define LIBRARY_FUNCTIONS(X)                                                                       \
    X(begin)                                                                                       \
    X(find_debuginfo)                                                                              \
    X(find_executable)                                                                             \
    X(find_source)                                                                                 \
    X(set_progressfn)                                                                              \
    X(set_verbose_fd)                                                                              \
    X(get_url)

struct debuginfod_library {
#define DECLARE(name) __typeof__(debuginfod_##name) *(name);
    LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct debuginfod_library *debuginfod_library_load(struct error *error) {
    void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    struct debuginfod_library *library = NEW(struct debuginfod_library);
    bool complete = handle;
#define LOAD(name) complete = complete && (library->name = dlsym(handle, "debuginfod_" #name));
    LIBRARY_FUNCTIONS(LOAD)
#undef LOAD
    // elfutils can be built with a dummy in its place, as conda-forge's is. Only the real one
    // brings libcurl.
    if (complete && dlsym(handle, "curl_easy_init"))
        return library;
    error_set(error, "%s",
              complete ? DEBUGINFOD_SONAME " is a dummy that cannot download" : dlerror());
    free(library);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_tree(const char *top) {
    nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

// In the child, standard input is the socket and standard output collects the library's log.
enum { CHANNEL = STDIN_FILENO, LOG = STDOUT_FILENO };

// The progress callback is given nothing but the client, so the child has its state here.
static const struct debuginfod_library *child_library;
static long bytes_reported;

static bool parent_is_gone(void) {
    struct pollfd channel = {.fd = CHANNEL};
    return poll(&channel, 1, 0) > 0;
}

// Until a server sends the file, which sets the URL, `done` only counts the calls.
static int report_progress(debuginfod_client *client, long done, long total) {
    (void)total;
    if (child_library->get_url(client) && done > bytes_reported) {
        struct worker_report report = {.bytes = done};
        if (send(CHANNEL, &report, offsetof(struct worker_report, path),
                 MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
            bytes_reported = done;
    }
    return parent_is_gone();
}

// The library returns ENOENT for 401, 404 and 503 alike; only its log has curl's message.
static int logged_http_status(void) {
    static const char lead[] = "returned error: ";
    char log[1 << 16];
    ssize_t size = pread(LOG, log, sizeof log - 1, 0);
    log[size > 0 ? size : 0] = '\0';
    const char *found = strstr(log, lead);
    return found ? (int)strtol(found + strlen(lead), NULL, 10) : 0;
}

static int find(debuginfod_client *client, const struct worker_request *request, char **path) {
    const unsigned char *id = (const unsigned char *)request->id.hex;
    if (request->artifact == ARTIFACT_SOURCE)
        return child_library->find_source(client, id, 0, request->source, path);
    if (request->artifact == ARTIFACT_EXECUTABLE)
        return child_library->find_executable(client, id, 0, path);
    return child_library->find_debuginfo(client, id, 0, path);
}

static void answer(debuginfod_client *client, const struct worker_request *request) {
    struct worker_report report = {.is_final = true};
    AUTO_FREE char *path = NULL;
    bytes_reported = 0;
    if (ftruncate(LOG, 0) == 0)
        lseek(LOG, 0, SEEK_SET);
    AUTO_CLOSE int descriptor = client ? find(client, request, &path) : -ENOMEM;
    if (descriptor >= 0) {
        snprintf(report.path, sizeof report.path, "%s", path);
    } else {
        report.error = -descriptor;
        report.http_status = logged_http_status();
    }
    report.bytes = bytes_reported;
    send(CHANNEL, &report, sizeof report, MSG_NOSIGNAL);
}

// The child must not hold a pipeline's pipes open, or run the tool's signal handlers. After a
// signal has ended the tool, the child lives just long enough to remove its files.
static void detach(int socket) {
    for (int number = 1; number < NSIG; number++) {
        bool ends_tool = number == SIGINT || number == SIGTERM || number == SIGHUP;
        signal(number, ends_tool || number == SIGPIPE ? SIG_IGN : SIG_DFL);
    }
    dup2(socket, CHANNEL);
    dup2(memfd_create("log", 0), LOG);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
}

static _Noreturn void serve(const struct debuginfod_library *library, const char *urls,
                            const char *directory) {
    child_library = library;
    setenv("DEBUGINFOD_URLS", urls, true);
    setenv("DEBUGINFOD_CACHE_PATH", directory, true);
    // The parent enforces the timeout. libdebuginfod's own would end any download slower than 100
    // KB/s.
    setenv("DEBUGINFOD_TIMEOUT", "0", true);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", true);
    debuginfod_client *client = library->begin();
    if (client) {
        library->set_progressfn(client, report_progress);
        library->set_verbose_fd(client, LOG);
    }
    for (struct worker_request request; recv(CHANNEL, &request, sizeof request, 0) > 0;)
        answer(client, &request);
    remove_tree(directory);
    _exit(0);
}

bool download_worker_start(struct download_worker *worker, const struct debuginfod_library *library,
                           const char *urls, const char *cache, struct error *error) {
    AUTO_FREE char *directory = allocate_format("%s/tracesym-XXXXXX", cache);
    if (!mkdtemp(directory))
        return error_set(error, "cannot write to %s: %s", cache, strerror(errno));
    int sockets[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 ? fork() : -1;
    if (pid == 0) {
        detach(sockets[1]);
        serve(library, urls, directory);
    }
    if (pid < 0) {
        error_set(error, "cannot start a download: %s", strerror(errno));
        close_pointee(&sockets[0]);
        rmdir(directory);
    } else {
        *worker = (struct download_worker){pid, sockets[0], allocated(strdup(directory))};
    }
    close_pointee(&sockets[1]);
    return pid > 0;
}

void download_worker_stop(struct download_worker *worker) {
    if (!worker->pid)
        return;
    kill(worker->pid, SIGKILL);
    while (waitpid(worker->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(worker->socket);
    remove_tree(worker->directory);
    free(worker->directory);
    *worker = (struct download_worker){0};
}

void download_worker_ask(const struct download_worker *worker,
                         const struct worker_request *request) {
    send(worker->socket, request, sizeof *request, MSG_NOSIGNAL);
}

void download_worker_read(const struct download_worker *worker, struct worker_report *report) {
    if (recv(worker->socket, report, sizeof *report, 0) <= 0)
        *report = (struct worker_report){.is_final = true, .error = EPIPE};
}
