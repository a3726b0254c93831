// The numbers of perf.data. They are here, not taken from <linux/perf_event.h>, because recordings
// are newer than the headers we are built with, and perf's own records are in no header at all.
#pragma once

enum perf_record_type {
    PERF_RECORD_MMAP = 1,
    PERF_RECORD_LOST = 2,
    PERF_RECORD_COMM = 3,
    PERF_RECORD_EXIT = 4,
    PERF_RECORD_THROTTLE = 5,
    PERF_RECORD_FORK = 7,
    PERF_RECORD_SAMPLE = 9,
    PERF_RECORD_MMAP2 = 10,
    PERF_RECORD_LOST_SAMPLES = 13,
    PERF_RECORD_SWITCH = 14,
    PERF_RECORD_SWITCH_CPU_WIDE = 15,
    PERF_RECORD_KSYMBOL = 17,
    PERF_RECORD_CALLCHAIN_DEFERRED = 22,
    PERF_RECORD_HEADER_ATTR = 64,
    PERF_RECORD_HEADER_EVENT_TYPE = 65,
    PERF_RECORD_HEADER_TRACING_DATA = 66,
    PERF_RECORD_HEADER_BUILD_ID = 67,
    PERF_RECORD_FINISHED_ROUND = 68,
    PERF_RECORD_AUXTRACE = 71,
    PERF_RECORD_THREAD_MAP = 73,
    PERF_RECORD_CPU_MAP = 74,
    PERF_RECORD_EVENT_UPDATE = 78,
    PERF_RECORD_HEADER_FEATURE = 80,
    PERF_RECORD_COMPRESSED = 81,
    PERF_RECORD_COMPRESSED2 = 83,
};

enum { RECORD_HEADER_SIZE = 8, PIPE_HEADER_SIZE = 16 };

// The low bits of a record's `misc`.
enum perf_cpu_mode {
    MODE_KERNEL = 1,
    MODE_USER = 2,
    MODE_HYPERVISOR = 3,
    MODE_GUEST_KERNEL = 4,
    MODE_GUEST_USER = 5,
    MODE_MASK = 7,
};

// The other bits, which mean different things in different records.
enum perf_misc {
    MISC_PROC_MAP_TIMEOUT = 1 << 12,
    MISC_MMAP_DATA = 1 << 13,
    MISC_COMM_EXEC = 1 << 13,
    MISC_FORK_SYNTHESIZED = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_SWITCH_OUT_PREEMPT = 1 << 14,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_EXACT_IP = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_LOST_SAMPLES_FILTERED = 1 << 15,
};

enum perf_sample_field {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_WEIGHT = 1 << 14,
    SAMPLE_IDENTIFIER = 1 << 16,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

enum perf_read_field {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
};

enum perf_branch_flag {
    BRANCH_CALL_STACK = 1 << 11,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

enum perf_attr_flag {
    ATTR_INHERIT = 1 << 1,
    ATTR_EXCLUDE_USER = 1 << 4,
    ATTR_EXCLUDE_KERNEL = 1 << 5,
    ATTR_FREQUENCY = 1 << 10,
    ATTR_ENABLE_ON_EXEC = 1 << 12,
    ATTR_PRECISE_SHIFT = 15,
    ATTR_SAMPLE_ID_ALL = 1 << 18,
    ATTR_EXCLUDE_CALLCHAIN_USER = 1 << 22,
    ATTR_USE_CLOCKID = 1 << 25,
    ATTR_CONTEXT_SWITCH = 1 << 26,
};

enum perf_event_type { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_CACHE, TYPE_RAW };

enum perf_software_event {
    SOFTWARE_TASK_CLOCK = 1, // cpu-clock is 0
    SOFTWARE_CONTEXT_SWITCHES = 3,
    SOFTWARE_DUMMY = 9,
    SOFTWARE_BPF_OUTPUT = 10,
};

// In a call chain these, as negative 64-bit numbers, say what mode the next addresses are in.
enum perf_context {
    CONTEXT_KERNEL = -128,
    CONTEXT_USER = -512,
    CONTEXT_USER_DEFERRED = -640, // a cookie follows, and the chain in a record of its own
};

enum perf_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNTS = 7,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_LIMIT = 256,
};
