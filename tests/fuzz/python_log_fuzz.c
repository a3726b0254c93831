#include "libtrace/jit/python_log.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct python_log log = {0};
    struct perf_map map = {0};
    python_log_parse(cursor_over(data, size), &log, &map);
    ARRAY_EACH(code, &log.codes) {
        uint32_t of_range = python_log_line(code, 6, 8);
        if (of_range && of_range != python_log_line(code, 6, 6))
            abort();
    }
    ARRAY_EACH(thread, &log.threads)
        if (python_log_thread_name(&log, thread->pid, thread->tid).left > size)
            abort();
    perf_map_deinit(&map);
    python_log_deinit(&log);
    return 0;
}
