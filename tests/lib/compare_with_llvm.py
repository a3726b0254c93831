"""compare_with_llvm.py FILE [SYMBOL_FILE]: checks trace-json's frames in FILE against llvm-symbolizer.

Reads trace-json's output. Prints how many addresses and inlined frames it compared, or every
difference that is not of one of these kinds:

alias      Several symbols cover the address. LLVM takes any, or DWARF's name; we take the best known.
tail       We drop ".isra.0", "@@GLIBC_2.34" and their like.
label      LLVM names an inlined C function by its assembler label (__GI_free), we by its name.
scope      For an inlined function without a linkage name, LLVM has no namespace and class.
stub       LLVM does not name PLT stubs. names.bats checks them against objdump.
padding    LLVM stretches a name or a line over the gap after a function; we leave it unnamed.
directory  LLVM puts a relative compilation directory in twice, and keeps "./" inside a path.
"""
import bisect
import json
import os
import re
import subprocess
import sys


def run(*command, lines=()):
    text = "".join(f"{line}\n" for line in lines)
    return subprocess.run(command, input=text, capture_output=True, text=True).stdout


def shorten(names):
    names = list(names)
    bare = [re.sub(r"(\.(isra|constprop|part|cold|lto_priv|llvm|localalias|\d+))*(@.*)?$", "", name)
            for name in names]
    return dict(zip(names, run("c++filt", "--no-params", "--no-verbose", lines=bare).splitlines()))


def our_locations(module):
    """Maps each file offset that was looked up to its frames."""
    locations = {}
    for line in sys.stdin:
        frames, is_caller = [], False
        for frame in json.loads(line)["stack"]:
            frames.append(frame)
            if frame.get("inlined"):
                continue
            if "module" in frame and os.path.realpath(frame["module"]) == module:
                locations[int(frame["offset"], 16) - is_caller] = frames
            # The first user frame under the kernel's is an instruction pointer too.
            frames, is_caller = [], frame["kind"] != "kernel"
    return locations


def by_address(module, locations):
    found = {}
    for fields in re.findall(r"LOAD +(\w+) +(\w+) +\w+ +(\w+) +\w+ +[RW ]+E", run("readelf", "-lW", module)):
        offset, address, size = (int(field, 16) for field in fields)
        found.update({at - offset + address: frames for at, frames in locations.items()
                      if offset <= at < offset + size})
    return found


def llvm(module, addresses, functions):
    output = run("llvm-symbolizer", "--no-demangle", "--output-style=JSON", f"--functions={functions}",
                 f"--obj={module}", lines=map(hex, addresses))
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


class Symbols:
    def __init__(self, path):
        rows = re.findall(r"^(\w+) (?:(\w+) )?[tTwWi] ([^$].*)$", run("nm", "-nS", path), re.M)
        self.rows = [(int(start, 16), int(size or "0", 16), name) for start, size, name in rows]
        self.starts = [row[0] for row in self.rows]

    def covering(self, address):
        after = bisect.bisect_right(self.starts, address)
        near = self.rows[max(0, after - 50):after]
        return ([name for start, size, name in near if address < start + size]
                or [name for start, size, name in near if not size and start == near[-1][0]])


def same_file(ours, theirs):
    ours, theirs = os.path.normpath(ours), os.path.normpath(theirs)
    return ours == theirs or (not os.path.isabs(ours) and theirs.endswith(ours.lstrip("./")))


def agrees(ours, theirs, plain, aliases, short):
    outermost = ours[-1].get("function")
    if outermost is None:
        return not aliases and ours[-1]["unknown"] == "stripped"
    if re.search(r"@plt$|^\.i?plt", outermost):
        return not theirs[0]["Line"]
    if len(ours) != len(theirs) or outermost not in [short[name] for name in aliases]:
        return False
    for our, their, their_plain in zip(ours[:-1], theirs, plain):
        name, linkage_name = their_plain["FunctionName"], their["FunctionName"]
        if linkage_name.startswith(("_Z", "_R")):
            if our["function"] != short[linkage_name]:
                return False
        elif our["function"] != name and not our["function"].endswith("::" + name):
            return False
    return all(our.get("line", 0) == their["Line"]
               and (not their["Line"] or same_file(our["file"], their["FileName"]))
               for our, their in zip(ours, theirs))


def main():
    module = os.path.realpath(sys.argv[1])
    ours = by_address(module, our_locations(module))
    linkage, plain = llvm(module, ours, "linkage"), llvm(module, ours, "short")
    assert len(linkage) == len(plain) == len(ours) > 0, "nothing to compare"
    symbols = Symbols(sys.argv[-1])
    aliases = {address: symbols.covering(address) for address in ours}
    short = shorten({frame["FunctionName"] for frames in linkage for frame in frames}
                    | {name for names in aliases.values() for name in names})
    differences = [f"{address:#x}\n  ours {ours[address]}\n  llvm {theirs}\n  nm {aliases[address]}"
                   for address, theirs, their_plain in zip(ours, linkage, plain)
                   if not agrees(ours[address], theirs, their_plain, aliases[address], short)]
    if differences:
        sys.exit(f"{len(differences)} of {len(ours)} differ:\n" + "\n".join(differences[:5]))
    print(len(ours), sum(len(frames) - 1 for frames in ours.values()))


main()
