#!/usr/bin/env bats
# trace-diagnose on files and kernels without names. Each test provokes a finding, and follows its
# remedy.

load ../lib/setup
load ../lib/search
load ../lib/recordings
load ../lib/diagnose

setup_file() {
    need_perf
}

# record_app PATH [CC OPTION...]
record_app() {
    APP=$PWD/$1
    build_sought "$APP" "${@:2}"
    record_user perf.data "$APP"
}

@test "file-missing names the file and its build, until a copy is passed" {
    record_app app
    put app kept/app && rm app
    diagnose
    worst_is file-missing "$APP"
    says file-missing evidence "$APP (build ID $(build_id kept/app | cut -c1-8)"
    says file-missing remedy "--symbol-path DIR"
    diagnose --symbol-path kept
    gone file-missing "$APP"
}

@test "file-missing without a build ID asks for a sysroot, which cures it" {
    record_app app -Wl,--build-id=none
    put app "root/$APP" && rm app
    diagnose
    says file-missing remedy "--sysroot DIR"
    diagnose --sysroot root
    gone file-missing "$APP"
}

@test "file-changed gives both build IDs, until the old build is passed" {
    record_app app
    put app kept/app
    build_sought app -DHOT=other_hot
    diagnose
    worst_is file-changed "$APP"
    says file-changed title "app was rebuilt after the recording"
    says file-changed evidence \
        "$(build_id kept/app | cut -c1-8)..., but $APP is now $(build_id app | cut -c1-8)..."
    diagnose --symbol-path kept
    gone file-changed
}

@test "file-changed without a build ID gives the inodes, until the user vouches for the file" {
    record_app app -Wl,--build-id=none
    cp app copy && mv copy app
    diagnose
    worst_is file-changed "$APP"
    says file-changed evidence "inode $(stat -c %i app)"
    says file-changed remedy "--sysroot /"
    diagnose --sysroot /
    gone file-changed
}

@test "file-unreadable gives the system's error, until the file may be read" {
    need_unprivileged
    record_app app
    chmod 100 app
    unprivileged trace-diagnose --json perf.data >diagnosis.json
    says file-unreadable evidence "$APP: Permission denied"
    at_least "$(percent file-unreadable)" 60
    chmod 500 app
    unprivileged trace-diagnose --json perf.data >diagnosis.json
    gone file-unreadable
}

@test "file-damaged is told of a cut copy, until a whole one is passed" {
    record_app app
    put app kept/app && truncate -s 9000 app
    diagnose
    worst_is file-damaged "$APP"
    diagnose --symbol-path kept
    gone file-damaged
}

@test "stripped is told of the right file without symbols, until its debug file is passed" {
    record_app app
    split_debug app && put app.debug kept/app.debug && rm app.debug
    diagnose
    worst_is stripped "$APP"
    says stripped remedy "--symbol-path DIR"
    diagnose --symbol-path kept
    gone stripped "$APP"
}

@test "no-debug-info asks for -g, which cures it" {
    record_app app -g0
    diagnose
    at_least "$(percent no-debug-info "$APP")" 60
    says no-debug-info remedy "Add -g"
    record_app app
    diagnose
    # A sample may fall in the start-up code or a PLT stub, which -g does not cover.
    at_least 5 "$(percent no-debug-info "$APP")"
}

@test "dwo-missing says where the file was sought, until its directory is passed" {
    record_app app -gsplit-dwarf
    mkdir kept && mv ./*.dwo kept
    diagnose
    says dwo-missing evidence ".dw"
    diagnose --symbol-path kept
    gone dwo-missing
}

@test "a conda package and a wheel are not told to install a debug package" {
    record_app miniconda3/envs/ml/bin/app -s
    diagnose
    says stripped remedy "conda environment"
    record_app venv/lib/python3.8/site-packages/fast/app -g0
    diagnose
    says no-debug-info remedy "--no-binary PACKAGE"
}

# sample_gzip [LIBRARY]: a recording with ten samples in gzip's code, and one in the library.
sample_gzip() {
    make_up perf.data <<END
r.mmap(5, 0x100000, 0x100000, "$GZIP_PATH")
r.build_id("$GZIP_PATH", "$(build_id "$GZIP_PATH")")
for _ in range(10):
    r.sample(5, 0x100000 + $(readelf -h "$GZIP_PATH" | awk '/Entry point/ { print $NF }'))
if "${1:-}":
    r.mmap(5, 0x1000, 0x1000, "${1:-}")
    r.sample(5, 0x1000)
END
    diagnose "${@:2}"
}

@test "a system program is given its debug package, apt source and server, or elsewhere the query for them" {
    need dpkg gzip
    GZIP_PATH=$(realpath "$(command -v gzip)")
    [[ ! -e /usr/lib/debug/$(build_id_path "$GZIP_PATH").debug ]] || cannot_run "gzip has its debug file here"
    sample_gzip
    equal "$(finding stripped module)" "$GZIP_PATH"
    says stripped remedy "--debuginfod https://debuginfod.debian.net"
    says stripped command "deb http://deb.debian.org/debian-debug $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)-debug main"
    says stripped command "apt install $(dpkg -S bin/gzip | cut -d: -f1)-dbgsym"
    sample_gzip "" --no-default-paths --symbol-path "$GZIP_PATH"
    says stripped remedy "(dpkg -S bin/gzip, or rpm -qf $GZIP_PATH)"
    sample_gzip /usr/lib/x86_64-linux-gnu/libc.so.6 --no-default-paths --symbol-path "$GZIP_PATH"
    says stripped remedy "(dpkg -S bin/gzip)"
    dpkg -S bin/gzip | grep '^gzip: '
}

@test "under a sysroot, the package and the distribution are that tree's, and only plain names go into a command" {
    need gzip
    GZIP_PATH=$(realpath "$(command -v gzip)")
    put "$GZIP_PATH" "root$GZIP_PATH"
    mkdir -p root/etc root/var/lib/dpkg/info
    printf '/.\n%s\n' "${GZIP_PATH#/usr}" >root/var/lib/dpkg/info/squeeze1.2:amd64.list
    printf 'ID=ubuntu\nVERSION_CODENAME=noble\n' >root/etc/os-release
    sample_gzip "" --no-default-paths --sysroot root
    says stripped remedy https://debuginfod.ubuntu.com
    says stripped command "deb http://ddebs.ubuntu.com noble-updates main"
    says stripped command "apt install squeeze1.2-dbgsym"
    printf "ID=ubuntu\nVERSION_CODENAME=a';reboot;'\n" >root/etc/os-release
    sample_gzip "" --no-default-paths --sysroot root
    run ! grep reboot diagnosis.json
}

@test "an unnamed leaf outranks a C library without symbols in every stack, and missing lines" {
    gcc -O1 -s -shared -fPIC -fno-omit-frame-pointer -DHOT=in_plugin -fvisibility=default \
        -Wl,--version-script=<(echo '{ global: run; local: *; };') "$PROGRAMS/plugin_swap.c" -o plugin.so
    gcc -O1 "$PROGRAMS/plugin_swap.c" -o app -ldl
    record whole.data --all-user -F 500 --buildid-mmap --call-graph dwarf -- ./app ./plugin.so
    libc=$(realpath "$(ldd app | awk '$1 ~ /^libc\.so/ { print $3 }')")
    put "$libc" kept/libc && cp app plugin.so kept
    # At the start and the end, the C library may be a leaf too.
    trace-filter -q --no-default-paths --symbol-path kept --time 30%-70% -o perf.data whole.data
    diagnose --no-default-paths --symbol-path kept
    worst_is stripped "$PWD/plugin.so"
    at_least "$(percent stripped "$libc")" 80
    run ! grep libc diagnosis.txt
}

@test "a module that was never sampled is never mentioned" {
    gcc -shared -fPIC -nostdlib -x c - -o libidle.so <<<'void idle(void) {}'
    record_app app -Wl,--no-as-needed "$PWD/libidle.so"
    rm libidle.so
    grep -qa libidle perf.data
    diagnose
    run ! grep libidle diagnosis.json
}

@test "many missing files are one entry, and --all gives each" {
    for n in 1 2 3 4 5 6; do build_sought "app$n" -DHOT="hot$n" -DMILLISECONDS=30; done
    # shellcheck disable=SC2016
    record_user perf.data sh -c 'for app in ./app?; do $app; done'
    rm app?
    diagnose
    equal "$(grep -F '[file-missing]' diagnosis.txt | cut -c9-)" "6 files were not found  [file-missing]"
    equal "$(trace-diagnose --all perf.data | grep -c 'app. was not found')" 6
}

record_kernel() {
    need_kernel_samples
    record perf.data -g -- dd if=/dev/zero of=/dev/null bs=1M count=3000 status=none
}

@test "kernel-symbols-missing tells a user without root why, until root's copy is passed" {
    need_unprivileged
    record_kernel
    [[ $(unprivileged grep -m1 ' T ' /proc/kallsyms) == 0000000000000000* ]] ||
        cannot_run "kernel addresses are not hidden here"
    unprivileged trace-diagnose --json perf.data >diagnosis.json
    says kernel-symbols-missing evidence kptr_restrict
    says kernel-symbols-missing remedy "Without root"
    at_least "$(percent kernel-symbols-missing)" 60
    cat /proc/kallsyms >kallsyms
    unprivileged trace-diagnose --json --kallsyms kallsyms perf.data >diagnosis.json
    at_least 5 "$(percent kernel-symbols-missing)"
}

@test "kernel-symbols-missing names the kernel and the host that a listing must come from" {
    record_kernel
    diagnose --no-default-paths
    worst_is kernel-symbols-missing
    says kernel-symbols-missing evidence "$(uname -n) ($(uname -r))"
}

# bats test_tags=extra
@test "kernel-symbols-missing tells of another kernel" {
    need_corpus
    cp "$CORPUS/perf-data/perf.data.singleprocess-3.8" perf.data
    diagnose
    says kernel-symbols-missing evidence "(3.8.11); the one at hand is another kernel"
}
