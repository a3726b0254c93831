# shellcheck shell=bash
# For the tests of bundles and of many recordings.

# shellcheck disable=SC2034 # used by the tests that load this
BUNDLED=(--no-default-paths --symbol-path bundle)

# entries DIR: the name, inode and content of each file.
entries() {
    (cd "$1" && find . -type f -printf '%p %i ' -exec cksum {} \; | sort)
}

# host_with_map FILE HOST FUNCTION: a made-up recording of pid 7 on a host, and its map beside it.
host_with_map() {
    mkdir -p "$(dirname "$1")"
    make_up "$1" <<END
r.host("$2"); r.comm(7, "app", exec=True); r.mmap(7, 0x10000, 0x1000, "//anon")
r.sample(7, 0x10010)
END
    echo "10000 100 $3" >"$(dirname "$1")/perf-7.map"
}

# host_with_kernel FILE HOST BASE [BUILD_ID]: a sample 0x110 bytes into a kernel that is at BASE.
host_with_kernel() {
    make_up "$1" <<END
r.host("$2"); r.kernel_mmap(0x$3, 0x1000, "[kernel.kallsyms]_text", 0x$3); r.comm(7, "app")
r.sample(7, 0x$3 + 0x110, mode=KERNEL)
if "${4:-}": r.build_id("[kernel.kallsyms]", "${4:-}", KERNEL)
END
}

# kernel_listing FUNCTION: a listing in which that sample is in FUNCTION.
kernel_listing() {
    printf 'ffffffff81000%s\n' '000 T _text' "100 T $1" '200 T _etext'
}
