"""Writes a perf recording, in pipe form, with a sample for each line of standard input.

A line has addresses in hex: the sampled one, and then any return addresses.

    sample_at.py FILE                        linker addresses in an ELF file
    sample_at.py FILE --as NAME              the same, mapped under another name such as [vdso]
    sample_at.py NAME --kernel START         addresses in the kernel or a module, loaded at START

It reaches code that a real recording hits only by luck, and code for other machines.
"""
import argparse
import re
import struct
import subprocess
import sys

MMAP2, SAMPLE, ATTR = 10, 9, 64
KERNEL, USER, HAS_BUILD_ID = 1, 2, 1 << 14
CHAIN_CONTEXT = {KERNEL: -128, USER: -512}
LOAD_BIAS, KERNEL_TEXT = 0x7F0000000000, 0xFFFFFFFF81000000


def record(kind, misc, body):
    body += bytes(-len(body) % 8)
    sys.stdout.buffer.write(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)


def mapping(mode, pid, start, size, offset, name, build_id):
    identity = struct.pack("<B3x20s", len(build_id), build_id)
    record(MMAP2, mode | (HAS_BUILD_ID if build_id else 0),
           struct.pack("<iiQQQ", pid, pid, start, size, offset) + identity
           + struct.pack("<II", 5, 2) + name.encode() + b"\0")


def readelf(option, path):
    return subprocess.run(["readelf", "-W", option, path], capture_output=True, text=True).stdout


def build_id_of(path):
    found = re.search(r"Build ID: (\w+)", readelf("-n", path))
    return bytes.fromhex(found[1]) if found else b""


parser = argparse.ArgumentParser()
parser.add_argument("file")
parser.add_argument("--as", dest="name")
parser.add_argument("--kernel", type=lambda text: int(text, 16))
parser.add_argument("--build-id-of")
options = parser.parse_args()
build_id = build_id_of(options.build_id_of or options.file)

sys.stdout.buffer.write(b"PERFILE2" + struct.pack("<Q", 16))
software, size, cpu_clock, period, ip_tid_and_chain = 1, 128, 0, 1, 0x23
attr = struct.pack("<IIQQQ", software, size, cpu_clock, period, ip_tid_and_chain).ljust(size, b"\0")
record(ATTR, 0, attr + struct.pack("<Q", 1))

if options.kernel is not None:
    mode, bias = KERNEL, 0
    anchor = options.kernel if options.file.startswith("[kernel.kallsyms]") else 0
    if options.kernel and not anchor:
        mapping(mode, -1, KERNEL_TEXT, 1 << 26, KERNEL_TEXT, "[kernel.kallsyms]_text", b"")
    mapping(mode, -1, options.kernel, 1 << 26, anchor, options.file, build_id)
else:
    mode, bias = USER, LOAD_BIAS
    for fields in re.findall(r"LOAD +(\w+) +(\w+) +\w+ +(\w+) +\w+ +[RW ]+E", readelf("-l", options.file)):
        offset, address, size = (int(field, 16) for field in fields)
        mapping(mode, 1, bias + address, size, offset, options.name or options.file, build_id)

for line in sys.stdin:
    chain = [bias + int(address, 16) for address in line.split()]
    record(SAMPLE, mode, struct.pack(f"<QiiQq{len(chain)}Q", chain[0], 1, 1, 1 + len(chain),
                                     CHAIN_CONTEXT[mode], *chain))
