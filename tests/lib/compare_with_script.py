"""Usage: compare_with_script.py SCRIPT < JSON

Compares trace-json's samples with what perf script printed for the same recording, frame by frame:
the depth of each stack, and the names in the kernel and in /work. Prints how many names agree.

perf looks a return address up as it is, and so names the next function where a call is the last
instruction of its own. Such a frame, at offset 0, is counted apart unless an interrupt stopped it.
So is a PLT stub, which perf 6.1 may take for a part of _init.
"""
import json
import re
import sys

FRAME = re.compile(r"\s*([0-9a-f]+) (.*?)(?:\+0x([0-9a-f]+))? \((.*)\)")
INTERRUPT = re.compile(r"asm_(sysvec|exc|common_interrupt)|el1h_64_")
# kallsyms has no sizes, so there a label hides the function that it is in.
LABELS = {"secondary_startup_64_no_verify": "secondary_startup_64",
          "entry_SYSCALL_64_after_hwframe": "entry_SYSCALL_64"}


def aliases(path):
    by_address = {}
    for line in open(path):
        address, _, name = line.split()[:3]
        by_address.setdefault(address, set()).add(name.split(".")[0])
    return {(name, other) for names in by_address.values() for name in names for other in names}


def read_script(path):
    for block in open(path).read().strip("\n").split("\n\n"):
        head, *lines = block.split("\n")
        tid, seconds, nanoseconds = re.search(r"(-?\d+) +(\d+)\.(\d+):", head).groups()
        yield (int(seconds + nanoseconds), int(tid)), [FRAME.match(line).groups() for line in lines]


same_code = aliases("kallsyms")
theirs = dict(read_script(sys.argv[1]))
agreed, faults = 0, []
for line in sys.stdin:
    sample = json.loads(line)
    frames = theirs.pop((sample["time_ns"], sample.get("tid", -1)))
    ours = [frame for frame in sample["stack"] if not frame.get("inlined")]
    # We have no file but the program, and without a library's the two walks may differ after it.
    known = next((i + 1 for i, frame in enumerate(frames) if len(frame[0]) < 16 and frame[3] != "/work"), None)
    if sample["stack_end"] == "mid-exec":
        known = sum(frame["kind"] == "kernel" for frame in ours)
    frames, ours = frames[:known], ours[:known]
    if len(ours) != len(frames):
        faults.append(f"{sample['time_ns']}: {len(ours)} frames, but perf has {len(frames)}")
    for depth, ((_, name, offset, module), frame) in enumerate(zip(frames, ours)):
        if not re.search("kernel|\\.ko|^/work", module) or name == "[unknown]":
            continue
        name, found = name.split(".")[0], frame.get("function", frame.get("unknown"))
        is_return = depth and not INTERRUPT.match(frames[depth - 1][1])
        if found in (name, LABELS.get(name)) or (name, found) in same_code:
            agreed += 1
        elif not (is_return and offset == "0") and not (name == "_init" and found.endswith("@plt")):
            faults.append(f"{sample['time_ns']}: {found}, but perf has {name}+0x{offset} in {module}")
if faults or theirs:
    sys.exit("\n".join(faults[:12] + [f"{len(faults)} differ, and {len(theirs)} samples are missing"]))
print(agreed)
