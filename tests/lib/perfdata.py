"""Builds perf.data files record by record, for what perf cannot be made to record here.

The layouts are those of perf_event_open(2) and perf's perf.data-file-format.txt.
"""
import struct
import sys

FIELDS = dict(
    IP=0, TID=1, TIME=2, ADDR=3, READ=4, CALLCHAIN=5, ID=6, CPU=7, PERIOD=8, STREAM_ID=9, RAW=10,
    BRANCH_STACK=11, REGS_USER=12, STACK_USER=13, WEIGHT=14, DATA_SRC=15, IDENTIFIER=16,
    TRANSACTION=17, REGS_INTR=18, PHYS_ADDR=19, AUX=20, CGROUP=21, DATA_PAGE_SIZE=22, CODE_PAGE_SIZE=23,
)
KERNEL, USER, GUEST = 1, 2, 4
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
USUAL = "IP TID TIME CPU PERIOD CALLCHAIN"


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    data = text if isinstance(text, bytes) else text.encode()
    return data + bytes(8 - len(data) % 8)


class Recording:
    """One cpu-clock event. Each record is a microsecond after the last, unless given a time."""

    def __init__(self, fields=USUAL, attr_size=128, branch_type=0):
        self.fields, self.attr_size, self.branch_type = fields.split(), attr_size, branch_type
        self.records, self.features, self.time = [], {}, 0

    def raw(self, kind, body=b"", misc=0):
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def _chosen(self, **values):
        return b"".join(value for name, value in values.items() if name in self.fields)

    def _tick(self, time):
        self.time = self.time + 1000 if time is None else time
        return words(self.time)

    def _change(self, kind, pid, body, misc=0, time=None):
        trailer = self._chosen(TID=struct.pack("<ii", pid, pid), TIME=self._tick(time), ID=words(7),
                               STREAM_ID=words(7), CPU=words(0), IDENTIFIER=words(7))
        self.raw(kind, body + trailer, misc)

    def comm(self, pid, name, tid=None, exec=False, time=None):
        self._change(3, pid, struct.pack("<ii", pid, tid or pid) + padded(name), exec << 13, time)

    def fork(self, pid, parent, tid=None):
        self._change(7, parent, struct.pack("<iiiiQ", pid, parent, tid or pid, parent, self.time))

    def exit(self, pid):
        self._change(4, pid, struct.pack("<iiiiQ", pid, 1, pid, 1, self.time))

    def lost(self, count):
        self._change(2, 0, words(7, count))

    def mmap(self, pid, start, size, path, offset=0, inode=1, data=False, time=None):
        body = struct.pack("<iiQQQIIQQII", pid, pid, start, size, offset, 8, 1, inode, 0, 3 if data else 5, 2)
        self._change(10, pid, body + padded(path), USER | data << 13, time)

    def kernel_mmap(self, start, size, path, offset=0):
        self._change(1, -1, struct.pack("<iiQQQ", -1, 0, start, size, offset) + padded(path), KERNEL)

    def ksymbol(self, start, size, name, gone=False):
        self._change(17, 0, struct.pack("<QIHH", start, size, 1, gone) + padded(name))

    def round(self):
        self.raw(68)

    def sample(self, pid, *stack, tid=None, mode=USER, chain=None, branches=(), period=10, cpu=0, time=None):
        if chain is None:
            chain = [IN_KERNEL if mode == KERNEL else IN_USER, *stack]
        filler = words(0x1111111111111111)
        self.raw(9, self._chosen(
            IDENTIFIER=words(7), IP=words(stack[0]), TID=struct.pack("<ii", pid, pid if tid is None else tid),
            TIME=self._tick(time), ADDR=filler, ID=words(7), STREAM_ID=words(7), CPU=words(cpu),
            PERIOD=words(period), READ=filler, CALLCHAIN=words(len(chain), *chain),
            RAW=struct.pack("<I", 12) + bytes(12),
            BRANCH_STACK=words(len(branches), *(word for site in branches for word in (site, 0, 0))),
            REGS_USER=words(0), STACK_USER=words(0), WEIGHT=filler, DATA_SRC=filler, TRANSACTION=filler,
            REGS_INTR=words(0), PHYS_ADDR=filler, CGROUP=filler, DATA_PAGE_SIZE=filler,
            CODE_PAGE_SIZE=filler, AUX=words(8) + filler), mode)

    def build_id(self, path, hex_id, mode=USER):
        body = struct.pack("<i", -1) + bytes.fromhex(hex_id).ljust(24, b"\0") + padded(path)
        self.features[2] = self.features.get(2, b"") + struct.pack("<IHH", 0, mode, 8 + len(body)) + body

    def host(self, name):
        self.features[3] = struct.pack("<I", len(padded(name))) + padded(name)

    def _attr(self):
        sample_type = sum(1 << FIELDS[name] for name in self.fields)
        sample_id_all = 1 << 18
        attr = struct.pack("<IIQQQQQ", 1, self.attr_size, 0, 10, sample_type, 0, sample_id_all)
        return (attr + bytes(24) + words(self.branch_type)).ljust(self.attr_size, b"\0")

    def file(self):
        attr, data = self._attr() + words(104, 8), b"".join(self.records)
        start = 112 + len(attr)
        table, bodies = b"", b""
        for _, body in sorted(self.features.items()):
            table += words(start + len(data) + 16 * len(self.features) + len(bodies), len(body))
            bodies += body
        bits = sum(1 << number for number in self.features).to_bytes(32, "little")
        header = b"PERFILE2" + words(104, len(attr), 112, len(attr), start, len(data), 0, 0) + bits
        return header + words(7) + attr + data + table + bodies

    def pipe(self):
        attr = self._attr() + words(7)
        return b"PERFILE2" + words(16) + struct.pack("<IHH", 64, 0, 8 + len(attr)) + attr + b"".join(self.records)


if __name__ == "__main__":
    # Runs the script on standard input, and writes the Recording that it leaves in `r`.
    scope = dict(globals(), r=Recording())
    exec(sys.stdin.read(), scope)
    with open(sys.argv[1], "wb") as out:
        out.write(scope["r"].pipe() if "--pipe" in sys.argv else scope["r"].file())
