#include "threads.h"

#include "cpython.h"
#include "logs.h"
#include "old_glibc.h"

#include <errno.h>
#include <stdlib.h>

WITHOUT_VERSION(pthread_getattr_np);
WITHOUT_VERSION(pthread_attr_getstack);

__thread __attribute__((tls_model("initial-exec"))) struct thread_state this_thread;

void thread_measure(void) {
    int saved_errno = errno;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *lowest = NULL;
        pthread_attr_getstack(&attributes, &lowest, &this_thread.size);
        this_thread.top = (uintptr_t)lowest + this_thread.size;
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
}

// threading._active[get_ident()]._name, which unlike current_thread() runs no Python code.
static char *find_name(void) {
    PyObject *modules = python.from_sys("modules");
    PyObject *threading = modules ? python.dict_named_item(modules, "threading") : NULL;
    PyObject *active = threading ? python.attribute(threading, "_active") : NULL;
    PyObject *key = active ? python.from_unsigned((unsigned long)pthread_self()) : NULL;
    PyObject *thread = key ? python.dict_item(active, key) : NULL;
    char *name = thread ? python_text(thread, "_name") : NULL;
    python.release(key);
    python.release(active);
    python.clear_error();
    return name;
}

bool thread_log_name(void) {
    int saved_errno = errno;
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    python.fetch_error(&type, &value, &traceback);
    char *name = find_name();
    python.restore_error(type, value, traceback);
    bool is_found = name;
    if (name) {
        logs_lock();
        logs_add_thread(name);
        logs_unlock();
    }
    free(name);
    errno = saved_errno;
    return is_found;
}
