// A fixed amount of work in four functions of different kinds. Its argument makes one of them take
// longer, by that percentage of the whole. The rounds give each about a quarter of the time.
#include <stdlib.h>

enum { ROUNDS = 100, CELLS = 1 << 18 };

static unsigned cells[CELLS];
static volatile unsigned sink;

__attribute__((noinline)) static void hash(unsigned count) {
    unsigned value = sink;
    for (unsigned i = 0; i < count; i++)
        value = value * 31 + (value >> 7 ^ i);
    sink = value;
}

__attribute__((noinline)) static void divide(unsigned count) {
    unsigned value = sink;
    for (unsigned i = 1; i <= count; i++)
        value += ~value / i;
    sink = value;
}

__attribute__((noinline)) static void scatter(unsigned count) {
    for (unsigned i = 0, at = sink; i < count; i++)
        cells[(at = at * 1664525 + 1013904223) >> 14] += i;
}

__attribute__((noinline)) static void chase(unsigned count) {
    unsigned at = sink;
    for (unsigned i = 0; i < count; i++)
        at += cells[at % CELLS] + 1;
    sink = at;
}

int main(int argc, char **argv) {
    long extra = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (int round = 0; round < ROUNDS * (100 + 4 * extra) / 100; round++) {
        hash(700000);
        if (round >= ROUNDS)
            continue;
        divide(200000);
        scatter(600000);
        chase(130000);
    }
    return 0;
}
