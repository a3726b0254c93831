// Usage: ping_pong ROUNDS. Two processes on one CPU wake each other: two switches in each round.
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int there[2], back[2];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (argc != 2 || sched_setaffinity(0, sizeof one, &one) || pipe(there) || pipe(back))
        return 1;
    int is_child = !fork();
    char byte = 0;
    for (long round = strtol(argv[1], NULL, 10); round--;)
        if (is_child ? read(there[0], &byte, 1) < 1 || write(back[1], &byte, 1) < 1
                     : write(there[1], &byte, 1) < 1 || read(back[0], &byte, 1) < 1)
            return 1;
}
