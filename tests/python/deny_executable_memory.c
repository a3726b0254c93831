// Runs a command that may not make memory executable, as under systemd's MemoryDenyWriteExecute.
#include <sys/prctl.h>
#include <unistd.h>

// From Linux 6.3.
enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };

int main(int argc, char **argv) {
    if (argc > 1 && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0)
        execvp(argv[1], argv + 1);
    return 1;
}
