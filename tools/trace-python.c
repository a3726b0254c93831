// trace-python: runs a command with tools/python's library preloaded.
#include "tools/cli/message.h"
#include "tools/cli/options.h"
#include "tools/cli/python_preload.h"

int main(int argc, char **argv) {
    static const struct option_row no_options[] = {{0}};
    static const struct command command = {
        .name = "trace-python",
        .operands = "COMMAND [ARGUMENT...]",
        .summary = "Run a command so that perf sees the functions of every Python that it starts.",
        .example = "perf record --call-graph dwarf,32768 trace-python python app.py",
        .options = no_options,
        .runs_a_command = true,
    };
    char **program = argv + options_parse(&command, NULL, argc, argv);
    if (!program[0])
        fail_usage("no command to run");

    python_preload(program[0]);
    return command_run(program);
}
