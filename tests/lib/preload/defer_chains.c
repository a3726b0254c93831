// Preloaded into a perf that lacks --call-graph fp,defer, it asks the kernel for that all the same.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { FLAGS_WORD = 5, SAMPLE_TYPE_WORD = 3, CALLCHAIN = 1 << 5, ARGUMENTS = 6 };
static const uint64_t DEFER_CALLCHAIN_AND_OUTPUT = UINT64_C(3) << 38;

long syscall(long number, ...);

long syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    void *arguments[ARGUMENTS];
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = va_arg(list, void *);
    va_end(list);
    uint64_t *attr = arguments[0];
    if (number == SYS_perf_event_open && attr[SAMPLE_TYPE_WORD] & CALLCHAIN)
        attr[FLAGS_WORD] |= DEFER_CALLCHAIN_AND_OUTPUT;
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}
