"""Writes made-up recordings that are large in one respect.

usage: generate_growth.py forks COUNT FILE        children of a parent with 300 libraries, each of
                                                  which maps a page of code and is sampled there
       generate_growth.py libraries COUNT FILE    one sample in each of so many small libraries
"""
import os
import subprocess
import sys

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "../lib"))
from perfdata import Recording


def forks(count):
    recording, parent, code = Recording(), 3900000, 0x7E0000000000
    recording.comm(parent, "app", exec=True)
    for i in range(300):
        recording.mmap(parent, 0x7F0000000000 + (i << 16), 4096, f"/absent/{i}.so", inode=i + 1)
    for child in range(3000000, 3000000 + count):
        recording.fork(child, parent)
        recording.mmap(child, code, 4096, "//anon", inode=0)
        recording.sample(child, code + 16)
        recording.exit(child)
        if child % 500 == 0:
            recording.round()
    return recording.pipe()


def libraries(count):
    os.makedirs("libraries", exist_ok=True)
    model_id = b"\xab" * 20
    subprocess.run(["cc", "-g", "-shared", "-xc", "-", f"-Wl,--build-id=0x{model_id.hex()}", "-o", "libraries/model.so"],
                   input=b"int twice(int x) { return 2 * x; }", check=True)
    symbols = subprocess.check_output(["nm", "libraries/model.so"], text=True).splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if line.endswith(" twice"))
    with open("libraries/model.so", "rb") as file:
        model = file.read()
    recording = Recording()
    for i in range(count):
        path, build_id = os.path.abspath(f"libraries/{i}.so"), i.to_bytes(4, "little") + model_id[4:]
        with open(path, "wb") as file:
            file.write(model.replace(model_id, build_id))
        start = (1 << 40) + (i << 16)
        recording.mmap(5, start, 0x2000, path)
        recording.build_id(path, build_id.hex())
        recording.sample(5, start + address + 4)
    return recording.file()


with open(sys.argv[3], "wb") as output:
    output.write({"forks": forks, "libraries": libraries}[sys.argv[1]](int(sys.argv[2])))
