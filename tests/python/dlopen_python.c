// Usage: dlopen_python LIBPYTHON SCRIPT. Runs Python as PyInstaller's programs do.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv) {
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*python_main)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;
    return python_main ? python_main(argc - 1, argv + 1) : 2;
}
