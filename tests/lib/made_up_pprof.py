"""Writes a profile.proto to standard output from the Python on standard input, which calls these functions."""
import sys

strings, fields = [b""], []


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*pairs):
    def field(number, value):
        if isinstance(value, str):
            strings.append(value.encode())
            value = len(strings) - 1
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        return varint(number << 3 | 2) + varint(len(value)) + value
    return b"".join(field(*pair) for pair in pairs)


def add(number, *pairs):
    fields.append((number, message(*pairs)))


def sample_type(name, unit):
    add(1, (1, name), (2, unit))


def sample(locations, values, **labels):
    add(2, *((1, each) for each in locations), *((2, each) for each in values),
        *((3, message((1, key), (2 if isinstance(value, str) else 3, value))) for key, value in labels.items()))


def mapping(number, start, end, offset, path, build_id=""):
    add(3, (1, number), (2, start), (3, end), (4, offset), (5, path), (6, build_id))


def address(number, mapping_number, value):
    add(4, (1, number), (2, mapping_number), (3, value))


def named(number, name):
    add(5, (1, number), (2, name))
    add(4, (1, number), (4, message((1, number))))


exec(sys.stdin.read())
sys.stdout.buffer.write(message(*fields, *((6, text) for text in strings)))
