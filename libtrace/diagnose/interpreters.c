#include "libtrace/diagnose/interpreters.h"

#include "libtrace/diagnose/provenance.h"

enum verdict { UNSEEN, TELLS_NOTHING, HIDES_FUNCTION, IS_FUNCTION };

void interpreter_reader_deinit(struct interpreter_reader *reader) {
    array_deinit(&reader->verdicts);
    array_deinit(&reader->runtimes);
    map_deinit(&reader->memo);
}

static enum verdict judge(struct interpreter_reader *reader, location_id id) {
    const struct trace *trace = reader->trace;
    module_id module_number = trace_location(trace, id)->facts.module;
    const struct module *module = trace_module(trace, module_number);
    const struct runtime **runtime = array_at(&reader->runtimes, module_number);
    if (!*runtime)
        *runtime = (module->process ? runtime_of(trace, module_number, &reader->memo).runtime
                                    : runtime_of_file(trace_text(trace, module->facts.path)))
                       ?: c_language;
    const char *function = trace_text(trace, trace_outer_function(trace, id));
    const char *interpreter = (*runtime)->interpreter, *stubs = (*runtime)->stubs;
    if (!module->process)
        return interpreter && name_matches(function, interpreter) ? HIDES_FUNCTION : TELLS_NOTHING;
    if (stubs && name_matches(function, interpreter))
        return HIDES_FUNCTION;
    // Generated code without a name is a finding of its own.
    return *function && stubs && name_matches(function, stubs) ? TELLS_NOTHING : IS_FUNCTION;
}

module_id interpreter_reader_read(struct interpreter_reader *reader, struct stack stack) {
    for (size_t i = 0; i < stack.depth; i++) {
        uint8_t *verdict = array_at(&reader->verdicts, stack.locations[i]);
        *verdict = *verdict ?: (uint8_t)judge(reader, stack.locations[i]);
        if (*verdict == IS_FUNCTION)
            break;
        if (*verdict == HIDES_FUNCTION)
            return trace_location(reader->trace, stack.locations[i])->facts.module;
    }
    return 0;
}
