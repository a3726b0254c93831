"""Holds the instructions in trace-annotate's JSON, on standard input, to those of objdump: their
boundaries, the targets of calls and jumps, and the registers of x86-64's vector instructions.

    compare_with_objdump.py OBJDUMP FILE

Prints how many instructions and how many targets were compared.
"""
import json
import re
import subprocess
import sys

objdump, path = sys.argv[1:]
instructions = {int(each["address"], 16): each for each in json.load(sys.stdin)["instructions"]}

stretches = []
for address in sorted(instructions):
    if not stretches or address - stretches[-1][1] > 30000:
        stretches.append([address, address])
    stretches[-1][1] = address
expected = {}
for first, last in stretches:
    command = [objdump, "-dwz", f"--start-address={first}", f"--stop-address={last + 16}", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for address, code, text in re.findall(r"^ *(\w+):\t([^\t\n]+)\t(.*)", listing, re.M):
        expected[int(address, 16)] = len(code.replace(" ", "")), text

jump = re.compile(r"(?:\S+ )*?(?:j\w+|call|bl?|b\.\w+|[ct]bn?z)\s+(?:.*, )?([0-9a-f]+) <.*")
registers = re.compile(r"%(?!riz)\w+").findall
targets = wrong = 0
for address, ours in instructions.items():
    digits, text = expected.get(address, (0, "the middle of an instruction"))
    target = jump.fullmatch(text)
    targets += bool(target)
    if (digits != len(ours["bytes"])
            or (target and ours.get("target_address") != "0x" + target[1])
            or (ours["text"][0] == "v" and registers(ours["text"]) != registers(text))):
        wrong += 1
        if wrong < 20:
            print(ours, "but objdump has", text, file=sys.stderr)
print(len(instructions), targets)
sys.exit(wrong > 0)
