"""Prints each way in which the code breaks the rules of ARCHITECTURE.md, "What each folder may touch".

usage: rooms.py SOURCE-TREE OBJECT-TREE
"""
import graphlib
import re
import subprocess
import sys
from pathlib import Path

ROOT, OBJECTS = map(Path, sys.argv[1:])
RANKS = {"libtrace": 0, "formats": 1, "tools": 2, "library": 2}

# tools/cli/allocator.c interposes these, which does not make it a dependency of their callers.
INTERPOSED = {"malloc", "calloc", "realloc", "posix_memalign"}
HOST = r"(f?open|openat|opendir|l?stat|statx|access|readlink|realpath|uname|getenv|clock_gettime)(64)?|file_(open|read)\w*"
PRINTING = r"stdout|stderr|(__)?printf(_chk)?|puts|perror|_?exit"

# Which files may not use which symbols, or anything from which folders.
FORBIDDEN = [
    (r"libtrace/|formats/|library/", PRINTING, None),
    (r"formats/(perf/|pprof/|stream/|text/(?!folded_writer)|open)", HOST, r"libtrace/(?!(base|model|read)$)"),
    (r"libtrace/(model|replay|analyze)/", HOST, r"libtrace/(locate|unwind|symbolize|jit|pipeline)"),
    (r"libtrace/unwind/", HOST + r"|(trace|finder|symbolizer|jit_names|replay)_\w+", r"libtrace/(symbolize|jit|pipeline)"),
    (r"tools/python/", None, r"(?!tools/python$)"),
]
# These start child processes, which must end without running the program's exit handlers.
ALLOWED = {("libtrace/locate/download_worker.c", "_exit"), ("libtrace/base/isolated.c", "_exit")}


def folder(path):
    return str(Path(path).parent)


def symbols_of(sources):
    """For each, the names that its object defines, and those that it uses."""
    by_object = {str(OBJECTS / Path(source).with_suffix(".o")): source for source in sources}
    symbols = {source: (set(), set()) for source in sources}
    for line in subprocess.check_output(["nm", "-gPA", *by_object], text=True).splitlines():
        path, row = line.rsplit(": ", 1)
        name, kind = row.split()[:2]
        if name not in INTERPOSED:
            symbols[by_object[path]][kind == "U"].add(name)
    return symbols


def includes_of(source):
    names = re.findall(r'^#include "(.*\.h)"', (ROOT / source).read_text(), re.MULTILINE)
    return {name if "/" in name else f"{folder(source)}/{name}" for name in names}


def circle_in(graph, what):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        print(f"a circle of {what}:", " <- ".join(error.args[1]))


sources = sorted(str(path.relative_to(ROOT)) for top in RANKS for path in (ROOT / top).rglob("*.[ch]"))
symbols = symbols_of([source for source in sources if source.endswith(".c") and not source.startswith("tools/python/")])
home = {name: source for source, (defined, _) in symbols.items() for name in defined if name != "main"}
uses = {source: includes_of(source) for source in sources}
for source, (_, used) in symbols.items():
    uses[source] |= {home[name] for name in used if name in home}

folders = {}
for source in sources:
    folders.setdefault(folder(source), set()).update(set(map(folder, uses[source])) - {folder(source)})
    for other in sorted(uses[source]):
        if RANKS[other.split("/")[0]] > RANKS[source.split("/")[0]]:
            print(f"{source} uses {other}, which is above it")
    for files, names, places in FORBIDDEN:
        if not re.match(files, source):
            continue
        for name in sorted(symbols.get(source, ((), ()))[1]):
            if names and re.fullmatch(names, name) and (source, name) not in ALLOWED:
                print(f"{source} may not use {name}")
        for other in sorted(uses[source]):
            if places and re.match(places, folder(other)):
                print(f"{source} may not use {other}")
circle_in(uses, "files")
circle_in(folders, "folders")
