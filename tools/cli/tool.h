// What the commands that read samples have in common: the shared options, the input, the output,
// the choice of event, the closing messages and the exit status.
#pragma once

#include "formats/stream/writer.h"
#include "libtrace/analyze/view.h"
#include "libtrace/pipeline/pipeline.h"
#include "tools/cli/chosen.h"
#include "tools/cli/joined.h"
#include "tools/cli/message.h"
#include "tools/cli/options.h"
#include "tools/cli/span_notes.h"

// What trace-record writes, and the others read, if no file is named.
#define DEFAULT_STREAM "profile.trace"

// The rows that several commands have. `view` points to a struct view_options.
#define EVENT_OPTION(tool)                                                                         \
    { "event", OPTION_LIST, &(tool)->events.names, "NAME", "use the samples of this event", 'e' }
#define WEIGHT_OPTION(tool)                                                                        \
    { "weight", OPTION_TEXT, &(tool)->options.weight, "NAME", "weigh each sample by this field", 0 }
#define NO_INLINE_OPTION(view)                                                                     \
    { "no-inline", OPTION_FLAG, &(view)->no_inline, NULL, "leave out inlined calls", 0 }
#define RAW_NAMES_OPTION(view)                                                                     \
    {                                                                                              \
        "raw-names", OPTION_FLAG, &(view)->raw_names, NULL,                                        \
            "keep arguments, compiler tails and versions", 0                                       \
    }
#define SPLIT_UNNAMED_OPTION(view)                                                                 \
    {                                                                                              \
        "split-unnamed", OPTION_FLAG, &(view)->splits_unnamed, NULL,                               \
            "tell the functions of stripped code apart", 0                                         \
    }
#define PYTHON_OPTION(view)                                                                        \
    {                                                                                              \
        "python", OPTION_CHOICE, &(view)->python, "mixed|all|only|own",                            \
            "what to show of stacks with Python frames", 0                                         \
    }
#define JOIN_WORKERS_OPTION(tool)                                                                  \
    {                                                                                              \
        "join-workers", OPTION_FLAG, &(tool)->join_workers, NULL,                                  \
            "put a thread pool's samples under their callers", 0                                   \
    }
#define NO_JOIN_WORKERS_OPTION(tool)                                                               \
    {                                                                                              \
        "no-join-workers", OPTION_FLAG, &(tool)->no_join_workers, NULL,                            \
            "do not, even under --python only", 0                                                  \
    }
#define NO_SNAPSHOTS_OPTION(tool)                                                                  \
    {                                                                                              \
        "no-snapshots", OPTION_FLAG, &(tool)->no_snapshots, NULL,                                  \
            "keep the program's stack memory out of the stream", 0                                 \
    }

// Zeroed before tool_parse.
struct tool {
    bool
        reads_no_samples; // it calls tool_open_output and tool_deinit, and its operands are its own
    // Between tool_parse and tool_open, a command sets what it needs of these.
    struct pipeline_options options; // depth starts as LOOKUP_LINES
    bool binary_output;      // options.writes_stream implies this, the next, and names with samples
    bool keeps_events_apart; // it writes each sample with its event, so --event sums nothing
    bool omits_notes; // on missing names and lost records, which would mislead or repeat its output
    bool keeps_everything; // its stream has all that its inputs had, so it may replace one
    bool has_more_input;   // pipeline_start will be called again, so an event may still turn up
    bool owns_output;      // -o is not a file for tool_open to make
    bool goes_by_count;    // it adds up counts, so under --weight and for spans it gets periods as
                           // counts
    struct text_list fields;   // names, or NAME=VALUE, that some sample's event must have
    struct view_options *view; // if it shows stacks: some views join workers unasked
    bool joins_under_python;   // workers are joined in the processes that ran under trace-python

    struct text_list paths; // the operands, or the default input
    const char *output_path;
    struct event_choice events;         // through EVENT_OPTION
    bool no_snapshots;                  // through NO_SNAPSHOTS_OPTION
    bool join_workers, no_join_workers; // through their options

    // After tool_open.
    struct trace *trace;
    struct pool *pool;
    struct pipeline *pipeline;
    FILE *out;
    struct stream_writer *stream; // after tool_start_stream
    struct chosen_samples chosen;
    struct joined_samples joined;
    event_id summed; // the first event of this pass over the input that was added to others

    const struct command *command;
    unsigned threads;
    bool quiet, no_cache, replaces_input;
    ARRAY(uint8_t)
    runs_python; // by module of generated code: 0 until it is asked, then 1 + the answer
    recording_id last_made_private;
    bool has_told_of_snapshots;
    struct span_notes span_notes;
    struct arena environment;
};

void tool_parse(struct tool *tool, const struct command *command, int argc, char **argv);

// Exits on a value of --label that is not KEY=VALUE.
void tool_check_labels(const struct text_list *labels);

// The first opens the output, unless it is one of the inputs, and makes the pool.
void tool_open_output(struct tool *tool, const struct text_list *inputs);
void tool_deinit(struct tool *tool);

// Opens the output, and starts the input on tool->paths.
void tool_open(struct tool *tool);

// The next sample, of the event named by --event if there is one. At the end it fails the tool if
// no input could be read or none had that event. Only a command that writes a stream goes on after
// a failed input, so that the stream tells of the failure; tool_finish then fails it.
bool tool_next(struct tool *tool, struct sample *sample);

// Exits with a usage error if the two events have different units.
void tool_check_units(const struct tool *tool, event_id a, event_id b);

// Under `goes_by_count`, what the counts of an event are of: "ns", or the name of a field. NULL if
// they are of samples.
const char *tool_count_unit(const struct tool *tool, event_id event);

// For a command that writes a stream. Snapshots and some fields hold the program's memory, so the
// second makes the output as private as the recording when it writes any.
void tool_start_stream(struct tool *tool);
void tool_write_sample(struct tool *tool, const struct sample *sample,
                       const struct suspended_unwind *suspended);

// After the input's end: the event named by --event, or else the one with most samples, with a note
// if that leaves others out. 0 if there are no events.
event_id tool_choose_event(struct tool *tool);

// Commits the output, says what was wrong with the input and what has no name, frees everything,
// and returns the exit status.
enum exit_status tool_finish(struct tool *tool);
