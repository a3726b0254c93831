"""Writes damaged copies of a 64-bit ELF file, the same ones on every run.

usage: damage_elf.py FILE DIRECTORY COPIES PART...

A part is the name of a section, "header", "segments", "sections" or "end". Each copy is
DIRECTORY/PART-N/FILE. It has a few bytes of the part overwritten, or the file or section cut short.
"""
import pathlib
import random
import struct
import sys

source, directory, copies = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3])
whole = source.read_bytes()
segments, sections, _, _, segment_size, segment_count, section_size, section_count, names = (
    struct.unpack_from("<QQIHHHHHH", whole, 32))
headers = [sections + i * section_size for i in range(section_count)]
extents = dict(header=(0, 64), segments=(segments, segment_size * segment_count),
               sections=(sections, section_size * section_count))
size_fields = {}
for header in headers:
    at = struct.unpack_from("<Q", whole, headers[names] + 24)[0] + struct.unpack_from("<I", whole, header)[0]
    name = whole[at:whole.index(0, at)].decode()
    extents[name], size_fields[name] = struct.unpack_from("<QQ", whole, header + 24), header + 32

for part in sys.argv[4:]:
    for number in range(copies):
        chance, data = random.Random(f"{part} {number}"), bytearray(whole)
        if part == "end":
            del data[chance.randrange(len(data)):]
        elif part in size_fields and number % 4 == 3:
            struct.pack_into("<Q", data, size_fields[part], chance.randrange(extents[part][1]))
        else:
            start, size = extents[part]
            for _ in range(chance.randint(1, 4)):
                junk = chance.choice([chance.randbytes(1), chance.randbytes(4), bytes(4), b"\xff" * 8])
                at = start + chance.randrange(size - len(junk))
                data[at:at + len(junk)] = junk
        copy = directory / f"{part.lstrip('.')}-{number}" / source.name
        copy.parent.mkdir(parents=True)
        copy.write_bytes(data)
