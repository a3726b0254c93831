"""A second reader of trace streams, written from trace(5) alone.

usage: zstd -dc FILE | read_stream.py    prints each sample as trace-json does, in part
"""
import json
import sys


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    def signed(self):
        value = self.number()
        return value >> 1 ^ -(value & 1)

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]


def addresses(stack, biases):
    run = 0
    for i, location in enumerate(stack):
        if i and (len(biases) == len(stack) or location["module"] != stack[i - 1]["module"]):
            run += 1
        yield (location["offset"] + biases[run]) % 2**64


def main():
    records = Fields(sys.stdin.buffer.read())
    table = {tag: [None] for tag in range(1, 9)}
    time = 0
    while records.at < len(records.data):
        tag = records.number()
        f = Fields(records.take(records.number()))

        def ref(kind):
            return table[kind][f.number()]

        value = None
        if tag == 1:
            value = f.data.decode(errors="replace")
        elif tag == 3:
            value = ref(1)
        elif tag == 4:
            f.number()
            value = ref(1)
        elif tag == 5:
            value = dict(module=f.number(), offset=f.number())
            _version, _flags, _no_module, _depth, value["unknown"], _no_lines = (
                f.number(), f.number(), ref(1), f.number(), ref(1), ref(1))
            value["frames"] = [(ref(1), ref(1), ref(1), f.number(), f.number()) for _ in range(f.number())]
        elif tag == 6:
            ref(1)
            value = [ref(5) for _ in range(f.number())]
        elif tag == 7:
            value = [f.number() for _ in range(f.number())]
        elif tag == 8:
            f.number()
            value = (f.signed(), f.signed(), ref(1))
        elif tag == 9:
            event, (pid, tid, comm), stack, biases = ref(3), ref(8), ref(6), ref(7)
            f.number()
            time += f.signed()
            f.signed()
            frames = [[hex(address), table[4][location["module"]], function or location["unknown"], file, line or None]
                      for location, address in zip(stack, addresses(stack, biases))
                      for function, _, file, line, _ in location["frames"] or [(None,) * 5]]
            print(json.dumps([event, time, pid, tid, comm, f.number(), frames], separators=(",", ":")))
        if tag in table:
            table[tag].append(value)


if __name__ == "__main__":
    main()
