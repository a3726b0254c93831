#include "libtrace/base/mapped_file.h"
#include "tests/lib/unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "libtrace/base/memory.h"

enum { SIZE = 1 << 18, BY_HANDLER = 42 };

static int file_of_ones(void) {
    int descriptor = memfd_create("ones", 0);
    assert_int_equal(ftruncate(descriptor, SIZE), 0);
    assert_int_equal(pwrite(descriptor, "\1", 1, SIZE - 1), 1);
    return descriptor;
}

// Returns the wait status of a child that runs the function.
static int in_child(void (*run)(void)) {
    pid_t child = fork();
    if (!child) {
        run();
        _exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    return status;
}

TEST(what_a_file_loses_reads_as_zeroes) {
    AUTO_CLOSE int descriptor = file_of_ones();
    struct mapped_file file;
    assert_true(mapped_file_init(&file, descriptor, SIZE, false));
    const volatile char *bytes = file.bytes;
    assert_int_equal(bytes[SIZE - 1], 1);
    assert_int_equal(ftruncate(descriptor, 0), 0);
    assert_int_equal(bytes[SIZE - 1], 0);
    mapped_file_deinit(&file);
}

static void leave_by_handler(int number) {
    (void)number;
    _exit(BY_HANDLER);
}

static void fault_in_own_mapping(void) {
    int descriptor = file_of_ones();
    struct mapped_file file;
    mapped_file_init(&file, descriptor, SIZE, false);
    const volatile char *own = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (ftruncate(descriptor, 0) == 0)
        (void)own[0];
}

TEST(a_fault_in_the_programs_own_mapping_stays_the_programs) {
    signal(SIGBUS, leave_by_handler);
    assert_int_equal(WEXITSTATUS(in_child(fault_in_own_mapping)), BY_HANDLER);
    signal(SIGBUS, SIG_DFL);
    assert_int_equal(WTERMSIG(in_child(fault_in_own_mapping)), SIGBUS);
}

TEST(the_programs_handler_is_back_once_no_file_is_mapped) {
    AUTO_CLOSE int descriptor = file_of_ones();
    struct mapped_file files[2];
    signal(SIGBUS, leave_by_handler);
    for (size_t i = 0; i < LENGTH(files); i++)
        assert_true(mapped_file_init(&files[i], descriptor, SIZE, true));
    for (size_t i = 0; i < LENGTH(files); i++)
        mapped_file_deinit(&files[i]);
    assert_ptr_equal(signal(SIGBUS, SIG_DFL), leave_by_handler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_file_loses_reads_as_zeroes),
        cmocka_unit_test(a_fault_in_the_programs_own_mapping_stays_the_programs),
        cmocka_unit_test(the_programs_handler_is_back_once_no_file_is_mapped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
