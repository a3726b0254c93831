"""Prints the functions and lines at addresses: python3 look_up.py FILE ADDRESS..."""
import os
import sys
from ctypes import CDLL, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p

lib = CDLL("libtracesym.so.1")
lib.tracesym_open.restype = c_void_p
lib.tracesym_look_up.argtypes = [c_void_p, c_char_p, c_char_p, c_uint64]
lib.tracesym_frame_count.restype = c_size_t
lib.tracesym_frame_line.restype = c_uint32
for name in "error", "frame_function", "frame_file", "frame_reason", "reason_remedy":
    getattr(lib, "tracesym_" + name).restype = c_char_p


def describe(handle: c_void_p, index: c_size_t) -> bytes:
    function: bytes = lib.tracesym_frame_function(handle, index) or b"?"
    file = lib.tracesym_frame_file(handle, index)
    reason = lib.tracesym_frame_reason(handle, index)
    place = b" at %s:%d" % (file, lib.tracesym_frame_line(handle, index)) if file else b""
    advice = b" (%s: %s)" % (reason, lib.tracesym_reason_remedy(reason)) if reason else b""
    return function + place + advice


def main(path: str, *addresses: str) -> None:
    handle = c_void_p(lib.tracesym_open())
    for address in addresses:
        if lib.tracesym_look_up(handle, os.fsencode(path), None, int(address, 16)) < 0:
            sys.exit(os.fsdecode(lib.tracesym_error(handle)))
        for index in range(lib.tracesym_frame_count(handle)):
            print(describe(handle, c_size_t(index)).decode(errors="replace"))
    lib.tracesym_close(handle)


main(*sys.argv[1:])
