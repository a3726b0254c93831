#!/usr/bin/env bats
# Files without a build ID, debug files that stand alone, dwz, and the kernel.

load ../lib/setup
load ../lib/names
load ../lib/search
load ../lib/recordings

setup_file() {
    need_perf
}

@test "a debug file alone is enough, whatever linked and split it" {
    need ld.gold ld.lld mold eu-strip llvm-objcopy
    for flags in -fuse-ld={bfd,gold,lld,mold} -no-pie -static -Wl,-z,noseparate-code \
        -Wl,-z,max-page-size=0x200000; do
        rm -rf by-*
        mkdir by-{gnu,llvm,elfutils}
        build_sought app "$flags"
        record_user perf.data ./app
        objcopy --only-keep-debug app by-gnu/x
        # llvm-objcopy 14 refuses a static program.
        if [[ $flags == -static ]]; then rmdir by-llvm; else llvm-objcopy --only-keep-debug app by-llvm/x; fi
        eu-strip -f by-elfutils/x app
        rm app
        for directory in by-*; do
            echo "$flags $directory"
            has_lines --symbol-path "$directory" perf.data
        done
    done
}

@test "MiniDebugInfo gives names, and does not end the search for a compressed debug file" {
    need xz
    build_sought app
    record_user perf.data ./app
    mkdir heap
    objcopy --only-keep-debug --compress-debug-sections=zlib app heap/x
    objcopy --only-keep-debug --remove-section '.debug_*' app mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz app
    names_it perf.data
    put app heap/a
    has_lines --symbol-path heap perf.data
}

@test "a dwz file is found by its link or its build ID, and one from another build is not used" {
    need dwz
    for name in app twin; do build_sought "$name"; done
    dwz -m shared.dwz -r app twin
    record_user perf.data ./app
    has_lines perf.data
    mkdir heap
    mv shared.dwz heap/x
    for name in a b; do build_sought "$name" -DHOT=other_hot -Dsought_inlined=other_inlined; done
    dwz -m shared.dwz a b
    names_it perf.data
    equal "$(trace-fold perf.data | share _inlined)" 0
    has_lines --symbol-path heap perf.data
}

@test "a dwz file's absolute path is inside the sysroot" {
    need dwz
    for name in app twin; do build_sought "$name"; done
    mkdir -p root/usr/lib/debug/.dwz
    dwz -m root/usr/lib/debug/.dwz/sought -M /usr/lib/debug/.dwz/sought app twin
    record_user perf.data ./app
    equal "$(trace-fold perf.data | share sought_inlined)" 0
    has_lines --sysroot root perf.data
}

@test "without build IDs, .gnu_debuglink goes by its CRC" {
    build_sought app -Wl,--build-id=none
    split_debug app
    objcopy --add-gnu-debuglink=app.debug app
    record_user perf.data ./app
    has_lines perf.data
    put app.debug heap/deep/app.debug
    echo >>app.debug
    unnamed stripped perf.data
    has_lines --symbol-path heap perf.data
}

record_without_build_ids() {
    build_sought app
    build_sought other -DHOT=other_hot
    cp app saved
    record perf.data --all-user --no-buildid ./app
    has_lines perf.data
}

@test "with no build ID recorded, a file that was replaced is not used" {
    record_without_build_ids
    mv other app
    unnamed file-changed perf.data
    unnamed file-changed <perf.data
}

@test "with no build ID recorded, a file rewritten in place is not used, now or from the stream" {
    record_without_build_ids
    sleep 0.1 # file times move in ticks
    cp other app
    unnamed file-changed perf.data
    trace-symbolize -o first.trace perf.data
    unnamed file-changed first.trace
    trace-symbolize first.trace | cmp - first.trace
}

@test "with no build ID recorded, a mirror or a sysroot is taken at its word, and a heap is not" {
    record_without_build_ids
    mv other app
    put saved heap/app
    unnamed file-changed --symbol-path heap perf.data
    put saved "root$PWD/app"
    has_lines --sysroot root perf.data
    trace-symbolize --symbol-path root -o first.trace perf.data
    has_lines first.trace
    trace-symbolize --symbol-path root first.trace | cmp - first.trace
}

@test "with no build ID recorded, a stream that met a stranger at the path is completed at home" {
    mkdir tree
    (cd tree && record_without_build_ids)
    mv tree home
    put home/other tree/app
    trace-symbolize -o far.trace home/perf.data
    unnamed file-changed far.trace
    rm -r tree && mv home tree
    trace-symbolize far.trace | has_lines
}

@test "a file rewritten in place is not used from a piped stream either" {
    record_without_build_ids
    trace-symbolize --no-symbols perf.data >bare.trace
    sleep 0.1 # file times move in ticks
    cp other app
    unnamed file-changed <(cat bare.trace)
}

@test "nor is one that cp -p has given an old date, though a new link changes nothing" {
    record_without_build_ids
    sleep 0.1 # file times move in ticks
    ln app link
    has_lines perf.data
    rm link
    cp -p other app
    unnamed file-changed perf.data
}

# A copy has no clock, and the date of its file is after the program's.
@test "nor is one that is newer than a copied recording's time since boot allows" {
    need llvm-nm
    build_sought app
    for case in 2e9=file-changed 'time.monotonic_ns() + 10e9=main'; do
        make_up perf.data <<END
import os, time
r.host(os.uname().nodename)
r.mmap(5, 1 << 40, 0x10000, "$PWD/app", inode=os.stat("app").st_ino, time=int(${case%=*}))
r.sample(5, (1 << 40) + 0x$(address_of app main))
END
        unnamed "${case#*=}" perf.data
    done
}

@test "a program whose code patchelf has moved is named from its original build" {
    need patchelf
    build_sought build/app -no-pie
    strip -o app build/app
    patchelf --set-rpath /nowhere app
    code_offset() { readelf -lW "$1" | awk '/LOAD.* R E / { print $2 }'; }
    [[ $(code_offset app) != "$(code_offset build/app)" ]]
    record_user perf.data ./app
    trace-symbolize --no-symbols --no-default-paths perf.data >bare.trace
    has_lines --symbol-path build perf.data
    has_lines --no-default-paths --symbol-path build bare.trace

    cp build/app app
    record_user plain.data ./app
    has_lines --no-default-paths --symbol-path build perf.data plain.data
    has_lines --no-default-paths --symbol-path build plain.data bare.trace
}

@test "a container's program does not get the names of the host's file at its path" {
    unshare -rm true || cannot_run "a private mount is not permitted"
    build_sought "root$PWD/app"
    build_sought app -DHOT=other_hot
    sleep 2.5 # a file that has just been written is in doubt anyway
    record_user perf.data unshare -rm sh -c "mount --bind 'root$PWD/app' app && ./app"
    equal "$(trace-fold -q perf.data | share other_hot)" 0
    has_lines --sysroot root perf.data
}

@test "a library that was loaded from a memfd is found by its build ID" {
    build_sought heap/plugin.so -shared -fPIC
    record perf.data --all-user --buildid-mmap -- python3 -S -c '
import ctypes, os
memory = os.memfd_create("plugin")
os.write(memory, open("heap/plugin.so", "rb").read())
ctypes.CDLL("/proc/self/fd/%d" % memory)'
    trace-fold -q --why perf.data | grep -F 'memfd:plugin (deleted): file-missing'
    trace-fold -q --symbol-path heap perf.data | grep ';sought_hot;sought_inlined'
}

@test "a program that was deleted while it ran is found by its build ID" {
    build_sought app
    put app heap/x
    record perf.data --all-user --buildid-mmap -- bash -c 'exec 7<app; rm app; exec /proc/self/fd/7'
    unnamed file-missing perf.data
    has_lines --symbol-path heap perf.data
}

record_kernel() {
    need_kernel_samples
    need_kernel_addresses
    record perf.data -- dd if=/dev/urandom of=/dev/null bs=1M count=50 status=none
    kernel=$(perf buildid-list -i perf.data | awk '/kernel.kallsyms/ { print $1 }')
    [[ -n $kernel ]] || cannot_run "the kernel has no build ID"
    # A prefix on every function but the anchors shows which listing gave a name.
    sed -E '/ _s?text$/! s/ ([tT]) / \1 copy_/' /proc/kallsyms >listing
}

copy_share() {
    trace-fold "$@" perf.data | share ';copy_'
}

@test "the kernel is named by --kallsyms, a bundle's listing or perf's cache" {
    record_kernel
    unnamed kernel-symbols-missing --no-default-paths perf.data
    at_least "$(copy_share --kallsyms listing)" 60
    put listing "bundle/.build-id/${kernel:0:2}/${kernel:2}.kallsyms"
    at_least "$(copy_share --symbol-path bundle)" 60
    put listing "cache/.build-id/${kernel:0:2}/${kernel:2}/kallsyms"
    at_least "$(copy_share --symbol-path cache)" 60
}

@test "a listing with hidden addresses names nothing, and says so" {
    record_kernel
    sed -E 's/^[0-9a-f]+/0000000000000000/' listing >hidden
    unnamed kernel-symbols-missing --kallsyms hidden perf.data
    run -0 trace-fold --kallsyms hidden perf.data
    [[ $output == *"hidden: its addresses are all 0"* ]]
}

@test "a vmlinux names the kernel only if it has the recorded build ID" {
    record_kernel
    printf '%s\n' '.globl _text, _stext' '.type copy_all, @function' '_text: _stext: nop' \
        'copy_all: .skip 0x2000000' '.size copy_all, 0x2000000' >kernel.s
    mkdir heap
    gcc -nostdlib -static kernel.s -Wl,-e,_text,--build-id="0x$kernel" -o heap/image
    at_least "$(copy_share --no-default-paths --vmlinux heap/image)" 60
    at_least "$(copy_share --no-default-paths --symbol-path heap)" 60
    gcc -nostdlib -static kernel.s -Wl,-e,_text,--build-id -o other
    unnamed kernel-symbols-missing --no-default-paths --vmlinux other perf.data
    run -0 trace-fold --vmlinux other perf.data
    [[ $output == *"other: not the recorded kernel"* ]]
}
