"""Writes a seeded trace stream whose threads and functions have awkward names, for the read-back law.

usage: hostile_names.py SEED | zstd -c    gives the stream's block
"""
import random
import sys

PIECES = ["#", "# ", "//", " ", "  ", "\t", ";", ":", ": ", "1", "12", " 7", "1.5:", "[003]", "(", ")", " (", "|", '"',
          "cc1", "dead", "worker", "w", "/", "-", "+0x1a", "::", "=", "\n", "\r", "\x1b", "\xe9", "\ufeff", "\u202e",
          "(anonymous namespace)::", "ev:", "operator->", "<T>", "%s", "\\"]
chance = random.Random(int(sys.argv[1]))
counts = [0] * 16


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def record(tag, *fields):
    body = b"".join(field if isinstance(field, bytes) else number(field) for field in fields)
    sys.stdout.buffer.write(number(tag) + number(len(body)) + body)
    counts[tag] += 1
    return counts[tag]


def text(value):
    return record(1, value.encode())


def name(longest):
    while True:
        made = "".join(chance.choices(PIECES, k=chance.randint(1, 4)))
        if len(made.encode()) <= longest:
            return text(made)


recording, event = record(2, 0, 0, 0, 0, 2, 0, 0), record(3, text("cycles"), 1, 0)
module, root = record(4, 6, text("/app"), *[0] * 9), text("root")
locations = [record(5, module, 16 * at, 0, 8, 0, 2, 0, 0, 1, name(99), 0, 0, 0, 0) for at in range(1, 200)]
for tid in range(100, 300):
    thread = record(8, recording, 2 * tid, 2 * tid, name(15), 0)
    stack = chance.sample(locations, chance.randint(1, 4))
    record(9, event, thread, record(6, root, len(stack), *stack), 0, 1, 2000, 0, chance.randint(1, 10**9), 1)
record(15, 1)
