"""Usage: generate.py SEED

Writes into the current directory the C sources of a program and its two plugins, and in graph.json
every call that they can make. Each function is one line, so a frame's line must be its function's.
"""
import json
import random
import re
import sys

HEADER = """\
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
extern volatile long sink;
#define APART __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
void switch_stack(void **old_top, void *new_top);
"""

# A fiber in the manner of most libraries: its first function returns to the start of another.
SWITCH = """\
        .text
        .globl switch_stack
        .type switch_stack, @function
switch_stack:
        .cfi_startproc
        .cfi_undefined rip
        push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
        mov %rsp, (%rdi)
        mov %rsi, %rsp
        pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
        ret
        .cfi_endproc
        .size switch_stack, . - switch_stack
        .section .note.GNU-stack, "", @progbits
"""

choose = random.Random(int(sys.argv[1]))
files = {name: [] for name in ("main.c", "more.c", "alpha.c", "beta.c")}
graph = {}


def define(file, name, text, calls=(), tail_calls=(), through_library=(), **traits):
    files[file].append(text)
    graph[name] = dict(file=file, line=len(files[file]) + 1, calls=list(calls), tail_calls=list(tail_calls),
                       through_library=list(through_library), **traits,
                       shape=re.sub(r"(f|alpha|beta)\d_\d\w*|static ", "", text))
    return name


def loop(seed):
    return f"for (long i = 0; i < n; i++) sink += i * {seed};"


def add_leaf(file, name):
    """Few seeds, so that many have the same code."""
    return define(file, name, f"APART long {name}(long n) {{ {loop(choose.choice((3, 5, 7)))} return n; }}")


def add_caller(file, name, below):
    a, b = choose.choice(below), choose.choice(below)
    head = f"APART long {name}(long n)"
    kind = choose.choice("plain tail inline cold pointer alloca aligned recursive early static sort".split())
    if kind == "tail":
        return define(file, name, f"{head} {{ sink += {a}(n); return {b}(n); }}", [a], [b])
    if kind == "inline":
        inner = define(file, f"{name}_in", f"INLINE void {name}_in(long n) {{ {loop(9)} sink += {a}(n); }}", [a])
        return define(file, name, f"{head} {{ {inner}(n); sink += {b}(n); return n; }}", [inner, b])
    if kind == "static":
        first, second = (define(file, f"{name}_{twin}", f"static APART void {name}_{twin}(long n) {{ {loop(11)} }}")
                         for twin in "ab")
        return define(file, name, f"{head} {{ {first}(n); {second}(n); sink += {a}(n); return n; }}", [first, second, a])
    if kind == "cold":
        rare = define(file, f"{name}_rare", f"static APART __attribute__((cold)) void {name}_rare(long n) {{ {loop(13)} }}")
        return define(file, name, f"{head} {{ if (sink & 1) {{ {rare}(n); {loop(15)} sink += {a}(n); }} "
                      f"sink += {b}(n); return n; }}", [rare, a, b])
    if kind == "sort":
        order = define(file, f"{name}_order", f"static APART int {name}_order(const void *a, const void *b) "
                       f"{{ sink += {a}(4); return *(const int *)a - *(const int *)b; }}", [a])
        return define(file, name, f"{head} {{ int v[] = {{3, 1, 2}}; qsort(v, 3, sizeof *v, {order}); "
                      "sink += *v; return n; }", through_library=[order], uses_library=True)
    body = {
        "plain": f"{loop(17)} sink += {a}(n); sink += {b}(n);",
        "pointer": f"long (*volatile next)(long) = sink & 1 ? {a} : {b}; sink += next(n);",
        "alloca": f"volatile char *room = alloca(n + 9); room[3] = 1; sink += {a}(n) + {b}(n); sink += room[3];",
        "aligned": f"volatile char room[70] __attribute__((aligned(64))); volatile char *more = alloca(n + 1); "
                   f"*more = room[n & 63] = 1; sink += {a}(n) + {b}(n); sink += room[n & 63] + *more;",
        "recursive": f"sink += n > 8 ? {name}(n / 2) : {a}(n) + {b}(n); sink++;",
        "early": f"if (__builtin_expect(sink & 2, 1)) {{ {loop(19)} return n; }} sink += {a}(n); sink += {b}(n);",
    }[kind]
    return define(file, name, f"{head} {{ {body} return n; }}", [a, b] + [name] * (kind == "recursive"))


def add_layers(prefix, homes, width):
    layer = [add_leaf(choose.choice(homes), f"{prefix}0_{i}") for i in range(width)]
    for depth in (1, 2, 3):
        layer = [add_caller(choose.choice(homes), f"{prefix}{depth}_{i}", layer) for i in range(width)]
    return layer


def work(tops, rounds):
    some = choose.sample(tops, 3)
    return f"for (int round = 0; round < {rounds}; round++) {{ {' '.join(f'sink += {top}(16);' for top in some)} }}", some


tops = add_layers("f", ["main.c", "more.c"], 8)
for plugin in "alpha", "beta":
    text, some = work(add_layers(plugin, [f"{plugin}.c"], 3), 1500)
    define(f"{plugin}.c", f"{plugin}_run", f"APART void {plugin}_run(void) {{ {text} }}", some)
    define("main.c", f"use_{plugin}", f'APART void use_{plugin}(void) {{ void *h = dlopen("./{plugin}.so", RTLD_NOW); '
           f'((void (*)(void))dlsym(h, "{plugin}_run"))(); dlclose(h); sink++; }}', [f"{plugin}_run"], uses_library=True)

text, some = work(tops, 20)
define("main.c", "on_signal", f"APART void on_signal(int number) {{ {text} }}", some, is_handler=True)
text, some = work(tops, 20000)
define("more.c", "in_thread", f"APART void *in_thread(void *unused) {{ {text} return 0; }}", some, is_entry=True)
text, some = work(tops, 1000)
define("main.c", "in_context", "static ucontext_t home, away; static APART void in_context(void) "
       f"{{ for (;;) {{ {text} swapcontext(&away, &home); }} }}", some, is_entry=True, uses_library=True)
text, some = work(tops, 1000)
define("main.c", "in_fiber", "static void *home_top, *fiber_top; static APART void in_fiber(void) "
       f"{{ for (;;) {{ {text} switch_stack(&fiber_top, home_top); }} }}", some, is_entry=True, uses_library=True)
define("main.c", "fiber_ended", "static APART void fiber_ended(void) { _exit(9); }", ["in_fiber"], is_entry=True)
text, some = work(tops, 10000)
define("more.c", "in_child", f"APART void in_child(void) {{ {text} }}", some)
text, some = work(tops, 1500)
define("main.c", "main", " ".join(f"""
    int main(int count, char **words) {{
    if (count > 1) {{ in_child(); _exit(0); }}
    signal(SIGALRM, on_signal); setitimer(ITIMER_REAL, &(struct itimerval){{{{0, 3000}}, {{0, 3000}}}}, 0);
    pthread_t thread; pthread_create(&thread, 0, in_thread, 0);
    getcontext(&away); away.uc_stack = (stack_t){{memset(malloc(1 << 16), 0x5a, 1 << 16), 0, 1 << 16}};
    makecontext(&away, in_context, 0);
    void **top = (void **)calloc(1, 1 << 16) + 8000; top[-1] = fiber_ended; top[-2] = in_fiber; fiber_top = top - 8;
    for (int i = 0; i < 12; i++) {{
    {text} use_alpha(); use_beta(); raise(SIGALRM); swapcontext(&home, &away); switch_stack(&home_top, fiber_top); }}
    pthread_join(thread, 0); setitimer(ITIMER_REAL, &(struct itimerval){{0}}, 0);
    if (!fork()) {{ in_child(); execl(words[0], words[0], "again", (char *)0); _exit(1); }}
    int status; wait(&status); _exit(status != 0); }}""".split()),
    some + ["in_child", "use_alpha", "use_beta"], is_entry=True, uses_library=True)

shared = [name for name in graph if name[-1].isdigit()]
with open("program.h", "w") as out:
    out.write(HEADER + "".join(f"long {name}(long n);\n" for name in shared))
    out.write("void *in_thread(void *unused);\nvoid in_child(void);\n")
for name, lines in files.items():
    with open(name, "w") as out:
        out.write("\n".join(['#include "program.h"', *lines, "volatile long sink;" * (name != "more.c"), ""]))
with open("switch.s", "w") as out:
    out.write(SWITCH)
with open("graph.json", "w") as out:
    json.dump(graph, out)
