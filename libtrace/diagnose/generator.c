#include "libtrace/diagnose/generator.h"

#include "libtrace/diagnose/provenance.h"

// A stream may say that a process is its own ancestor.
enum { MOST_ANCESTORS = 64 };

// Whole runtimes come before libraries that a program may load and never use, and Python, which
// hosts many of those, comes last.
static const struct generator generators[] = {
    {.name = "the JVM",
     .files = "libjvm.so*",
     .advice = "Run Java 17 or later with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, "
               "or run jcmd PID Compiler.perfmap before it ends",
     .gap = "The JVM lists only the code that it has when it writes the map. Run jcmd PID "
            "Compiler.perfmap right after recording, once the program has warmed up.",
     .sign = "+DumpPerfMapAtExit",
     .map = {.program = "java",
             .program_options = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                                "-XX:+PreserveFramePointer"}},
    {.name = ".NET",
     .files = "libcoreclr.so*",
     .advice = "Record again with DOTNET_PerfMapEnabled=1 (COMPlus_PerfMapEnabled=1 before .NET 6)",
     .map = {.environment = "DOTNET_PerfMapEnabled=1"}},
    {.name = "V8",
     .files = "@(node|nodejs|libnode.so*|libv8*|d8|deno|chrome|chromium|electron)",
     .advice = "Run it with V8's flag --perf-basic-prof",
     .gap = "Start it with --perf-basic-prof, which unlike --perf-basic-prof-only-functions lists "
            "all code, and let it exit before you symbolize.",
     .sign = " --perf-basic-prof",
     .map = {.program = "node?(js)", .program_options = "--perf-basic-prof"},
     .lines_advice = "Record with -k mono, and have V8 write a jitdump with --perf-prof",
     .lines = {.drop = "k clockid",
               .add = "-k mono",
               .program = "node?(js)",
               .program_options = "--perf-prof"}},
    {.name = "LuaJIT",
     .files = "?(lib)luajit*",
     .advice = "Build LuaJIT with XCFLAGS=-DLUAJIT_USE_PERFTOOLS, and record again"},
    {.name = "oneDNN",
     .files = "@(libdnnl*|libmkldnn*|libtorch_cpu.so*|libtensorflow*|_pywrap_tensorflow*)",
     .advice = "Record again with DNNL_JIT_PROFILE=4 and -k mono",
     .map = {.environment = "DNNL_JIT_PROFILE=4", .drop = "k clockid", .add = "-k mono"}},
    {.name = "Numba",
     .files = "libllvmlite.so*",
     .advice = "Run it under trace-python, and record again",
     .map = {.wrapper = "trace-python"},
     .lines_advice = "Give the function's @njit debug=True, or set NUMBA_DEBUGINFO=1",
     .lines = {.environment = "NUMBA_DEBUGINFO=1"}},
    {.name = "LLVM",
     .files = "libLLVM*",
     .advice = "Run it under trace-python, which names the code of LLVM's JIT in any program",
     .map = {.wrapper = "trace-python"}},
    {.name = "Python",
     .python = PYTHON_INTERPRETER,
     .advice = "If this is Python's own code, run it under trace-python or, from 3.12, with -X "
               "perf; an extension's generator needs its own switch"},
};

static const struct generator *const python = &generators[LENGTH(generators) - 1];

static bool is_file_of(const struct generator *generator, const char *path) {
    return generator->files ? file_name_matches(path, generator->files)
                            : python_file_of(path) == generator->python;
}

static string_id first_of(const struct trace *trace, const struct jit_process *process, size_t from,
                          size_t to, const struct generator *generator) {
    for (size_t i = from; i < to; i++)
        if (is_file_of(generator, trace_text(trace, trace_loaded(trace, process, i))))
            return trace_loaded(trace, process, i);
    return 0;
}

// A forked child's files are listed with its parent's. `memo` may be NULL.
static const char *loaded_file(const struct trace *trace, module_id module,
                               const struct generator *generator, struct map *memo) {
    for (int forks = 0; forks < MOST_ANCESTORS; forks++) {
        const struct jit_process *process = trace_module(trace, module)->process;
        if (!process)
            break;
        size_t shared = trace_first_loaded_count(trace, process);
        uint64_t unknown = 0, *known = memo ? map_at(memo, map_key(process->first_loaded,
                                                                   generator_number(generator)))
                                            : &unknown;
        if (!*known)
            *known = 1 + (uint64_t)first_of(trace, process, 0, shared, generator);
        string_id path =
            (string_id)(*known - 1)
                ?: first_of(trace, process, shared, trace_loaded_count(trace, process), generator);
        if (path)
            return trace_text(trace, path);
        module = process->parent;
    }
    return NULL;
}

uint32_t generator_number(const struct generator *generator) {
    return generator ? (uint32_t)(generator - generators) + 1 : 0;
}

static struct generator_match search_after(const struct trace *trace, module_id module,
                                           const struct generator *previous, struct map *memo) {
    for (size_t i = generator_number(previous); i < LENGTH(generators) - (previous != NULL); i++) {
        const char *file = loaded_file(trace, module, &generators[i], memo);
        if (file)
            return (struct generator_match){&generators[i], file};
    }
    return (struct generator_match){0};
}

struct generator_match generator_after(const struct trace *trace, module_id module,
                                       const struct generator *previous) {
    return search_after(trace, module, previous, NULL);
}

struct generator_match generator_of(const struct trace *trace, module_id module, struct map *memo) {
    return search_after(trace, module, NULL, memo);
}

static bool command_has(const struct trace *trace, recording_id recording, const char *text) {
    return strstr(trace_text(trace, trace_recording(trace, recording)->command_line), text);
}

bool python_was_set_up(const struct trace *trace, recording_id recording, module_id jit) {
    return jit &&
           (loaded_file(trace, jit, &(struct generator){.python = PYTHON_HOOK}, NULL) ||
            command_has(trace, recording, " -X perf") || command_has(trace, recording, " -Xperf"));
}

bool generator_was_asked(const struct trace *trace, module_id module,
                         const struct generator *generator) {
    recording_id recording = trace_module(trace, module)->facts.recording;
    if (generator == python)
        return python_was_set_up(trace, recording, module);
    return generator->sign && command_has(trace, recording, generator->sign);
}
