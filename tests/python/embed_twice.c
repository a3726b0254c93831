// Runs each of two Python files in an interpreter that is started and finalized for it.
#include <stdio.h>

void Py_Initialize(void);
void Py_Finalize(void);
int PyRun_SimpleFileExFlags(FILE *file, const char *name, int close, void *flags);

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        Py_Initialize();
        PyRun_SimpleFileExFlags(fopen(argv[i], "r"), argv[i], 1, NULL);
        Py_Finalize();
    }
}
