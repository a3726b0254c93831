#!/usr/bin/env bats
# Names in the kernel and its modules, from kallsyms, vmlinux and .ko files.
load ../lib/setup
load ../lib/names

setup_file() {
    need gcc llvm-objdump llvm-nm jq python3
}

# A listing from a boot that put the kernel at ffffffff81000000.
listing() {
    cat <<'END'
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000100 T __sched_text_start
ffffffff81000100 t __schedule_very_long_name.isra.0
ffffffff81000200 W arch_idle
ffffffff81000300 T _etext
ffffffff81000400 D jiffies
ffffffffc0002080 t fan_stop	[pwm_fan]
ffffffffc0002010 t fan_start	[pwm_fan]
ffffffffc0009000 d fan_speed	[pwm_fan]
ffffffffc0005000 t other_probe	[other]
END
}

# A recording from a boot that put it at ffffffff9a000000.
kernel_samples() {
    printf 'ffffffff9a000%s\n' 000 1ff 200 300 410 |
        sample_at '[kernel.kallsyms]_text' --kernel ffffffff9a000000
}

KERNEL_NAMES="startup_64 __schedule_very_long_name arch_idle kernel-symbols-missing kernel-symbols-missing"

@test "a listing from another boot names the kernel, up to the end of its text" {
    listing >kallsyms
    equal "$(kernel_samples | leaves --kallsyms kallsyms | xargs)" "$KERNEL_NAMES"
    equal "$(kernel_samples | trace-json -q --kallsyms kallsyms | jq -r '.stack[].kind' | uniq)" kernel
}

@test "a listing reads the same however it was saved" {
    listing | sed 's/$/\r/' >crlf
    { printf '$ sudo cat /proc/kallsyms\n\n' && listing; } >titled
    listing | sort -k3 >by-name
    listing | sed 's/^[0-9a-f]*/  \U&/; s/ /\t/3' >spaced
    { printf '\xef\xbb\xbf' && listing | sed '1,2d'; } >marked
    listing | sed '/_etext/q' | head -c -1 >unended
    for file in crlf titled by-name spaced marked unended; do
        equal "$file $(kernel_samples | leaves --kallsyms $file | xargs)" "$file $KERNEL_NAMES"
    done
}

@test "a listing of zeroes, or one without the anchor, names nothing" {
    listing | sed 's/^[0-9a-f]*/0000000000000000/' >zeroes
    listing | grep -v ' _text' >unanchored
    for file in zeroes unanchored; do
        equal "$(kernel_samples | leaves --kallsyms $file | uniq)" kernel-symbols-missing
    done
}

@test "the last function of a cut listing does not swallow the rest" {
    listing | sed '/isra/q' >shortened
    equal "$(kernel_samples | leaves --kallsyms shortened | uniq | xargs)" "startup_64 kernel-symbols-missing"
}

@test "a module is named from the listing, wherever it was loaded" {
    listing >kallsyms
    for module in '[pwm_fan]' /lib/modules/6.1/pwm-fan.ko.xz; do
        printf 'ffffffffc07f%s\n' 0000 0010 0090 7010 | sample_at "$module" --kernel ffffffffc07f0000 >data
        equal "$(leaves --kallsyms kallsyms data | xargs)" \
            "kernel-symbols-missing fan_start fan_stop kernel-symbols-missing"
    done
    echo ffffffffc07f0010 | sample_at '[unlisted]' --kernel ffffffffc07f0000 >data
    equal "$(leaves --kallsyms kallsyms data)" kernel-symbols-missing
}

@test "a BPF program has the name that the recording gives it" {
    echo ffffffffc0001010 | sample_at bpf_prog_6deef7357e7b4530_filter --kernel ffffffffc0001000 >data
    equal "$(leaves data)" bpf_prog_6deef7357e7b4530_filter
}

vmlinux() {
    gcc -O2 -g -nostdlib -static -Wl,--build-id,-e,driver_read,-Ttext=0xffffffff81000000 \
        -Wl,--defsym=_text=0xffffffff81000000 "$@" "$PROGRAMS/kernel_module.c" -o vmlinux
}

@test "--vmlinux gives lines and inlines, from another boot too" {
    vmlinux
    instructions vmlinux --disassemble-symbols=driver_read | sed 's/^ffffffff81/ffffffff9a/' |
        sample_at '[kernel.kallsyms]_text' --kernel ffffffff9a000000 --build-id-of vmlinux >data
    chains --vmlinux vmlinux data >found
    has_line 'driver_read;mix;rotate' found
    frames --vmlinux vmlinux data | grep -qF "[\"rotate\",\"$PROGRAMS/inlined_mix.h\",2]"
}

@test "where the recording hides the kernel's address, a kernel that can move is not named from its image" {
    for sign in unrelated kaslr_get_random_long; do
        vmlinux -Wl,--defsym=$sign=0
        address_of vmlinux driver_read | sample_at '[kernel.kallsyms]_text' --kernel 0 --build-id-of vmlinux |
            leaves --vmlinux vmlinux
    done >found
    equal "$(xargs <found)" "driver_read kernel-symbols-missing"
}

# modules_have_lines COMPILER...
modules_have_lines() {
    need "${@%% *}" ld.lld xz
    mkdir modules
    for compiler; do
        echo "$compiler"
        $compiler -O2 -g -c "$PROGRAMS/kernel_module.c" -o driver.o
        ld.lld -r --build-id=sha1 driver.o -o driver.ko
        xz -c driver.ko >modules/driver.ko.xz
        # The loader leaves .init.text out, so the aligned section comes at 0x100.
        {
            instructions driver.ko --section=.text
            instructions driver.ko --section=.text.unlikely | while read -r at; do
                printf '%x\n' $((0x100 + 0x$at))
            done
        } | while read -r at; do printf 'ffffffffc07f%04x\n' $((0x$at)); done |
            sample_at /lib/modules/6.1/driver.ko.xz --kernel ffffffffc07f0000 --build-id-of driver.ko >data
        chains --symbol-path modules data >found
        grep -q '^driver_read;mix' found
        has_line 'driver_fail;mix' found
        equal "$(cut -d';' -f1 found | uniq | xargs)" "driver_read driver_fail"
    done
}

@test "a .ko file gives lines and inlines in each section of its text" {
    modules_have_lines gcc "gcc -gdwarf-4 -gz" clang
}

# bats test_tags=extra
@test "AArch64: so does its .ko file" {
    modules_have_lines aarch64-linux-gnu-gcc
}

@test "the running kernel's names are those of /proc/kallsyms" {
    need_kernel_samples
    need_kernel_addresses
    record data -g -F 5000 -- dd if=/dev/urandom of=/dev/null bs=4k count=20000 status=none
    trace-json -q data | jq -r '.stack[0] | select(.module == "[kernel.kallsyms]" and (.inlined | not)) |
        "\(.address) \(.function)"' | sort -u >found
    [[ -s found ]]
    python3 - <<'END'
import bisect, collections
names = collections.defaultdict(set)
for line in open("/proc/kallsyms"):
    names[int(line.split()[0], 16)].add(line.split()[2].split(".")[0])
starts = sorted(names)
for address, name in map(str.split, open("found")):
    listed = names[starts[bisect.bisect_right(starts, int(address, 16)) - 1]]
    assert name.split(".")[0] in listed, (address, name, listed)
END
}

@test "where the recording hides the kernel's address, /proc/kallsyms names only this boot's" {
    need_kernel_addresses
    address=$(awk '$3 == "vfs_read" { print $1; exit }' /proc/kallsyms)
    # hidden FILE [SECONDS]: a recording that says that its clock began so long before this boot's.
    hidden() {
        python3 "$ROOT/tests/lib/perfdata.py" "$1" <<PYTHON
import os, time
r.host(os.uname().nodename)
r.features[4] = struct.pack("<I", len(padded(os.uname().release))) + padded(os.uname().release)
for early in [${2:-}]:
    r.features[29] = words(1, time.time_ns() - early * 10**9, time.clock_gettime_ns(time.CLOCK_BOOTTIME))
r.sample(5, 0x$address, mode=KERNEL)
PYTHON
    }
    hidden this.data 0
    hidden earlier.data 3600
    hidden undated.data
    equal "$(leaves this.data earlier.data | xargs)" "vfs_read kernel-symbols-missing"
    equal "$(leaves undated.data)" kernel-symbols-missing
    equal "$(trace-symbolize --no-symbols earlier.data | leaves)" kernel-symbols-missing
    equal "$(leaves --kallsyms /proc/kallsyms undated.data)" vfs_read
}
