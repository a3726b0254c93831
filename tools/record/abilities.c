#include "tools/record/abilities.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "libtrace/base/file.h"
#include "libtrace/locate/packages.h"
#include "tools/cli/message.h"
#include "tools/record/perf_tool.h"

static const long NOT_THERE = -1000;

static long read_setting(const char *name) {
    AUTO_FREE char *path = allocate_format("/proc/sys/kernel/%s", name);
    AUTO_ARRAY struct buffer text = {0};
    return file_read(path, &text) ? strtol(buffer_text(&text), NULL, 10) : NOT_THERE;
}

static _Noreturn void fail_without_perf(const char *problem) {
    const struct distribution *distribution = packages_distribution("");
    complain("%s", problem);
    if (distribution)
        complain("as root, install it with: %s", distribution->install_perf);
    fail("without root: conda install -c conda-forge linux-perf");
}

static _Noreturn void fail_without_permission(struct buffer *said) {
    long paranoid = read_setting("perf_event_paranoid");
    if (paranoid == NOT_THERE)
        fail("this kernel has no perf events, as in gVisor or WSL 1; record on another machine");
    if (paranoid > 2)
        fail("kernel.perf_event_paranoid is %ld, which forbids recording; ask this machine's "
             "administrator to run: sysctl kernel.perf_event_paranoid=2",
             paranoid);
    if (!strcasestr(buffer_text(said), "permi") && !strstr(buffer_text(said), "paranoid")) {
        perf_repeat(said);
        fail("perf cannot use the event cpu-clock here");
    }
    fail("a security policy forbids perf_event_open; in a container, ask for it to be started with "
         "--cap-add PERFMON (docker or podman), and elsewhere ask this machine's administrator");
}

bool perf_may_count(const char *event) {
    return perf_succeeds((const char *[]){"stat", "-e", event, "/bin/sh", "-c", "", NULL}, NULL);
}

// Root in a container may not.
static bool may_lock_any(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective >> CAP_IPC_LOCK & 1;
}

// Beyond perf_event_mlock_kb for each CPU, the buffers count against ulimit -l.
static size_t lockable_kib(size_t cpus) {
    struct rlimit limit;
    if (may_lock_any() || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
        limit.rlim_cur == RLIM_INFINITY || read_setting("perf_event_paranoid") < 0)
        return SIZE_MAX;
    long granted = read_setting("perf_event_mlock_kb");
    size_t all = (size_t)(granted > 0 ? granted : 0) + limit.rlim_cur / 1024 / cpus;
    size_t header = (size_t)sysconf(_SC_PAGESIZE) / 1024;
    return all > header ? all - header : 0;
}

struct abilities abilities_ask(void) {
    AUTO_ARRAY struct buffer said = {0};
    // Ubuntu's perf is a script, which fails without the package for the running kernel.
    if (!perf_succeeds((const char *[]){"--version", NULL}, &said))
        fail_without_perf(errno == ENOENT ? "perf is not installed, or not on PATH"
                                          : "perf is on PATH, but does not run with this kernel");
    const char *const user_only[] = {"stat", "-e", "cpu-clock:u", "/bin/sh", "-c", "", NULL};
    bool samples_kernel = perf_may_count("cpu-clock:k");
    if (!samples_kernel && !perf_succeeds(user_only, &said))
        fail_without_permission(&said);
    unsigned online = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t allowed;
    return (struct abilities){
        samples_kernel, lockable_kib(online),
        sched_getaffinity(0, sizeof allowed, &allowed) ? online : (unsigned)CPU_COUNT(&allowed)};
}

static bool knows(const char *const *options, size_t count) {
    AUTO_ARRAY struct text_list words = {0};
    array_push(&words, "record");
    array_push(&words, "--dry-run");
    for (size_t i = 0; i < count; i++)
        array_push(&words, options[i]);
    array_push(&words, NULL);
    return perf_succeeds(words.items, NULL);
}

void perf_add_known_options(struct text_list *out, const char *const *options) {
    size_t count = 0;
    while (options[count])
        count++;
    bool knows_all = knows(options, count);
    for (size_t i = 0; i < count; i++)
        if (knows_all || knows(&options[i], 1))
            array_push(out, options[i]);
}
