// The yardstick for large debug files: what libdw takes just to open one.
#include <elfutils/libdw.h>
#include <fcntl.h>

int main(int argc, char **argv) {
    return argc != 2 || !dwarf_begin(open(argv[1], O_RDONLY), DWARF_C_READ);
}
