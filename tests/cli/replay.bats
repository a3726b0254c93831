#!/usr/bin/env bats
# What is at an address, at the time of each sample.
load ../lib/setup
load ../lib/recordings

@test "a mapping counts from its time, though another CPU's buffer was written first" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x1000, "/old", time=10)
r.sample(5, 0x1001, time=20)
r.sample(5, 0x1003, time=50)
r.round()
r.sample(5, 0x1002, time=30)
r.mmap(5, 0x1000, 0x1000, "/new", time=40)
r.round()
END
    equal "$(places perf.data | xargs)" "- /old+0x1 - /old+0x2 - /new+0x3"
}

@test "a mapping in the middle of another leaves both ends" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x3000, "/a", offset=0x10000)
r.sample(5, 0x2000)
r.mmap(5, 0x2000, 0x1000, "/b")
for address in 0x1fff, 0x2000, 0x3000, 0x4000:
    r.sample(5, address)
END
    equal "$(places perf.data | xargs)" "- /a+0x11000 - /a+0x10fff - /b+0x0 - /a+0x12000 - no-mapping"
}

@test "data mapped over code ends the code" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x1000, "/a")
r.mmap(5, 0x8000, 0x1000, "/b")
r.sample(5, 0x8000, 0x1010)
r.mmap(5, 0x1000, 0x1000, "/a.txt", data=True)
r.sample(5, 0x8000, 0x1010, 0x8010)
END
    equal "$(places perf.data | xargs)" "- /b+0x0 /a+0x10 - /b+0x0 bad-address"
}

@test "a child has its parent's mappings, but not the later ones, and loses them at exec" {
    make_up perf.data <<'END'
r.comm(5, "parent")
r.mmap(5, 0x1000, 0x1000, "/a")
r.fork(6, 5)
r.mmap(5, 0x1000, 0x1000, "/b")
r.sample(5, 0x1010)
r.sample(6, 0x1010)
r.comm(6, "child", exec=True)
r.sample(6, 0x1010)
END
    equal "$(places perf.data | xargs)" "parent /b+0x10 parent /a+0x10 child no-mapping"
}

@test "a pid that is used again starts afresh, but samples after an exit still resolve" {
    make_up perf.data <<'END'
r.comm(1, "init")
r.comm(5, "first")
r.mmap(5, 0x1000, 0x1000, "/a")
r.exit(5)
r.sample(5, 0x1010)
r.fork(5, 1)
r.sample(5, 0x1010)
END
    equal "$(places perf.data | xargs)" "first /a+0x10 init no-mapping"
}

@test "a sample inside exec is in the old program, and never in the new one at that address" {
    make_up perf.data <<'END'
r.kernel_mmap(2**63, 0x1000, "[kernel.kallsyms]_text", 2**63)
r.mmap(5, 0x1000, 0x1000, "/old")
r.comm(5, "new", exec=True)
r.sample(5, 2**63, mode=KERNEL, chain=[IN_KERNEL, 2**63, IN_USER, 0x1010, 0x1020])
r.mmap(5, 0x1000, 0x1000, "/new")
r.sample(5, 2**63, mode=KERNEL, chain=[IN_KERNEL, 2**63, IN_USER, 0x1010, 0x1020])
r.sample(5, 0x1010)
END
    equal "$(places perf.data | xargs)" \
        "new [kernel.kallsyms]+0x0 /old+0x10 new [kernel.kallsyms]+0x0 mid-exec new /new+0x10"
}

@test "a system-wide recording has the idle task, kernel modules, BPF programs and guests" {
    make_up perf.data <<'END'
text, module, bpf = 0xffffffff81000000, 0xffffffffc0000000, 0xffffffffc0100000
r.kernel_mmap(text, 0x100000, "[kernel.kallsyms]_text", text)
r.kernel_mmap(module, 0x1000, "/lib/modules/6.1/ext4.ko.xz")
r.ksymbol(bpf, 0x100, "bpf_prog_filter")
r.sample(0, bpf + 1, module + 2, text + 3, mode=KERNEL)
r.ksymbol(bpf, 0x100, "bpf_prog_filter", gone=True)
r.sample(0, bpf + 1, mode=KERNEL)
r.sample(0, text + 3, mode=GUEST, chain=[])
END
    equal "$(places perf.data)" "\
swapper bpf_prog_filter+0x1 /lib/modules/6.1/ext4.ko.xz+0x2 [kernel.kallsyms]+0x3
swapper kernel-generated-code
swapper guest-code"
    equal "$(trace-fold -q --kernel perf.data | grep -F ext4)" \
        "swapper;[kernel.kallsyms]_[k];[ext4.ko.xz]_[k];bpf_prog_filter_[k] 10"
}

# As perf 7.2 writes them.
@test "perf inject's mappings are used when marked as a guest's, or named after its copy of the vdso" {
    make_up perf.data <<'END'
def mmap(start, path, misc):
    body = struct.pack("<iiQQQI20sII", 5, 5, start, 0x1000, 0, 20, b"\xab" * 20, 5, 2)
    r._change(10, 5, body + padded(path), misc)
mmap(1 << 40, "/a", 0x4005)
mmap(2 << 40, "/tmp/perf-vdso.so-WaqRS5", 0x4002)
mmap(3 << 40, "/guest", 5)
for number in 1, 2, 3:
    r.sample(5, number << 40)
END
    equal "$(places perf.data | xargs)" "- /a+0x0 - [vdso]+0x0 - no-mapping"
}

@test "an address without a mapping is blamed on lost records only after some were lost" {
    make_up perf.data <<'END'
r.sample(5, 0x1010)
r.lost(4)
r.sample(5, 0x1010)
END
    equal "$(places perf.data | xargs)" "- no-mapping - mapping-lost"
    equal "$(trace-json --info perf.data | jq .lost)" 4
}

@test "a file that is mapped twice keeps each frame's own address" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x1000, "/a")
r.mmap(5, 0x5000, 0x1000, "/a")
r.sample(5, 0x1010, 0x5020, 0x5030, 0x1040)
END
    equal "$(trace-symbolize -q perf.data | trace-json -q | jq -r '.stack[].address' | xargs)" \
        "0x1010 0x5020 0x5030 0x1040"
}

@test "a call chain as long as the kernel allows ends in depth-limit" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x1000, "/a")
r.sample(5, *[0x1010] * 126)
r.sample(5, *[0x1010] * 127)
END
    equal "$(trace-json -q perf.data | jq -r .stack_end | xargs)" "chain-end depth-limit"
}

@test "exec is over once the new program maps a library, even at the old one's address" {
    make_up perf.data <<'END'
r.mmap(5, 0x1000, 0x1000, "/libc")
r.comm(5, "new", exec=True)
r.mmap(5, 2**40, 0x1000, "[vdso]")
r.mmap(5, 0x1000, 0x1000, "/libc")
r.sample(5, 2**63, mode=KERNEL, chain=[IN_KERNEL, 2**63, IN_USER, 0x1010, 0x1020])
END
    [[ $(places perf.data) == *" /libc+0x10 /libc+0x20" ]]
}

@test "a kernel thread's chain is whole, and one whose user part was deferred is not" {
    make_up perf.data <<'END'
r.sample(5, 2**63, mode=KERNEL)
r.sample(5, 2**63, mode=KERNEL, chain=[IN_KERNEL, 2**63, 2**64 - 640, 0x1234])
END
    equal "$(trace-json -q perf.data | jq -r '.stack_end, (.stack | length)' | xargs)" "root 1 user-stack-missing 1"
}
