// A sample stays open until the next one starts, so blank lines and comments may stand anywhere.
#include "formats/text/script_reader.h"

#include "formats/text/imported.h"
#include "formats/text/lines.h"
#include "formats/text/script_frames.h"
#include "formats/text/script_survey.h"
#include "formats/text/script_syntax.h"

static const char not_understood[] = "is neither a sample's header nor a frame";
static const char cut_short[] = "is cut short, and its sample is left out";

enum state {
    BETWEEN_SAMPLES,
    IN_SAMPLE,
    IN_DOUBTFUL_SAMPLE, // only frames can show that its first line was a header
    IN_COMMENT,         // the same, but without frames that line was a comment
    IN_SKIPPED,         // a record that is no sample, or a sample whose header was rejected
};

struct script_reader {
    const struct reader_context *context;
    struct trace *trace;
    struct lines lines;
    struct script_frames frames;
    enum script_layout layout;
    recording_id recording;
    bool recording_has_samples; // its facts are then settled
    bool any_samples, any_chains, after_blank;
    // What the samples so far have had, and so what the next is expected to have.
    bool headers_have_events, blanks_part_chains;

    enum state state;
    struct sample open;
    string_id event_name;
    uint64_t header_number;
    bool has_chain;

    struct sample closed;
    bool has_closed;
};

static bool recognizes(struct input *input) {
    return script_survey(input) != SCRIPT_NONE;
}

static void *open_reader(const struct reader_context *context, struct error *error) {
    (void)error;
    struct script_reader *reader = NEW(struct script_reader);
    reader->context = context;
    reader->trace = reader->frames.trace = context->trace;
    reader->layout = script_survey(context->input);
    reader->lines = lines_over(context->input);
    reader->recording = reader_add_recording(context);
    return reader;
}

static bool in_sample(const struct script_reader *reader) {
    return reader->state == IN_SAMPLE || reader->state == IN_DOUBTFUL_SAMPLE ||
           reader->state == IN_COMMENT;
}

static void reject_unless_title(struct script_reader *reader, uint64_t number) {
    if (reader->any_samples || in_sample(reader) || !lines_take_title(&reader->lines))
        lines_reject(&reader->lines, number, not_understood);
}

static void close_sample(struct script_reader *reader) {
    bool was_open =
        in_sample(reader) && (reader->state != IN_COMMENT || reader->frames.gathered.count);
    bool was_no_header = reader->state == IN_DOUBTFUL_SAMPLE && !reader->frames.gathered.count;
    reader->state = BETWEEN_SAMPLES;
    if (was_no_header)
        reject_unless_title(reader, reader->header_number);
    if (!was_open || was_no_header)
        return;
    reader->closed = reader->open;
    reader->closed.stack = script_frames_to_stack(
        &reader->frames, reader->has_chain ? REASON_CHAIN_END : REASON_NO_CALL_CHAINS);
    if (!reader->closed.stack) {
        lines_reject(&reader->lines, reader->header_number, "starts a sample of too many frames");
        return;
    }
    reader->closed.event = trace_add_event(
        reader->trace, (struct event){.name = reader->event_name,
                                      .flags = reader->has_chain ? EVENT_HAS_CALL_CHAINS : 0});
    reader->has_closed = reader->any_samples = true;
    reader->recording_has_samples |=
        trace_thread(reader->trace, reader->closed.thread)->recording == reader->recording;
    reader->headers_have_events =
        strcmp(trace_text(reader->trace, reader->event_name), IMPORTED_EVENT) != 0;
    reader->blanks_part_chains |= reader->has_chain && reader->after_blank;
}

// trace-export escapes what would be lost at the ends of a comm, or would make a comment of its
// line.
static string_id add_comm(struct trace *trace, struct span comm) {
    const char *first = span_cut_prefix(&comm, "\\x20")   ? " "
                        : span_cut_prefix(&comm, "\\x23") ? "#"
                        : span_cut_prefix(&comm, "\\x2f") ? "/"
                                                          : "";
    const char *last = span_cut_suffix(&comm, "\\x20") ? " " : "";
    if (!*first && !*last)
        return trace_add_bytes(trace, comm.at, comm.size);
    AUTO_FREE char *name = allocate_format("%s%.*s%s", first, (int)comm.size, comm.at, last);
    return trace_add_text(trace, name);
}

// perf calls a thread whose name it does not know ":TID".
static thread_id thread_of(struct script_reader *reader, const struct script_header *header) {
    struct thread thread = {.recording = reader->recording, .pid = header->pid, .tid = header->tid};
    struct span comm = header->comm;
    uint64_t tid;
    if (span_is(comm, "[unknown]") && header->tid == 0)
        thread.tid = NOT_RECORDED;
    else if (!span_cut_prefix(&comm, ":") || !span_to_decimal(comm, &tid) ||
             tid != (uint64_t)header->tid)
        thread.comm = add_comm(reader->trace, header->comm);
    return trace_add_thread(reader->trace, thread);
}

// --show-task-events and its like put other records among the samples.
static bool skip_record(struct script_reader *reader, struct span text) {
    text = span_trim(text);
    if (!span_cut_prefix(&text, "PERF_RECORD_"))
        return false;
    uint64_t lost;
    if (span_cut_prefix(&text, "LOST lost ") && span_to_decimal(text, &lost))
        trace_recording(reader->trace, reader->recording)->lost += lost;
    close_sample(reader);
    reader->state = IN_SKIPPED;
    return true;
}

// Whether the line is a header even if no frame follows. Prose such as "Processed 12 chunks:" must
// not start a new event.
static bool is_certain(const struct script_reader *reader, const struct script_header *header) {
    bool names_both = header->has_tid && header->event.size;
    if (map_get(&reader->trace->event_by_name, reader->event_name) && reader->any_samples)
        return header->has_time || names_both;
    return header->has_time ? header->has_tid || !reader->any_samples
                            : names_both && !reader->any_samples;
}

static void open_sample(struct script_reader *reader, const struct script_header *header,
                        bool is_comment) {
    struct span event = header->event;
    if (header->has_time &&
        skip_record(reader,
                    event.size ? span_between(event.at, span_end(header->rest)) : header->rest))
        return;
    close_sample(reader);
    reader->open = (struct sample){.time = header->time,
                                   .has_time = header->has_time,
                                   .period = header->period,
                                   .count = 1,
                                   .thread = thread_of(reader, header),
                                   .cpu = header->cpu};
    reader->event_name = event.size ? trace_add_bytes(reader->trace, event.at, event.size)
                                    : trace_add_text(reader->trace, IMPORTED_EVENT);
    reader->header_number = reader->lines.number;
    reader->state = is_comment                   ? IN_COMMENT
                    : is_certain(reader, header) ? IN_SAMPLE
                                                 : IN_DOUBTFUL_SAMPLE;
    reader->has_chain = false;
    reader->frames.gathered.count = 0;
    struct span frame = script_header_frame(header->rest);
    if (frame.size)
        script_frames_add(&reader->frames, frame);
}

static void open_untimed_sample(struct script_reader *reader, struct span text) {
    const char *record = span_find(text, "PERF_RECORD_");
    if (record && skip_record(reader, span_between(record, span_end(text))))
        return;
    struct script_header header;
    script_parse_untimed_header(text, &header);
    open_sample(reader, &header, false);
}

// The lines of --header. A second such header starts another recording.
static void read_comment(struct script_reader *reader, struct span text) {
    const char *colon = span_find(text, ":");
    if (!colon)
        return;
    struct span key = span_trim_end(span_between(text.at, colon));
    struct span value = span_trim(span_between(colon + 1, span_end(text)));
    if (span_is(key, "# captured on"))
        close_sample(reader);
    if (span_is(key, "# captured on") && reader->recording_has_samples) {
        reader->recording = reader_add_recording(reader->context);
        reader->recording_has_samples = false;
    }
    struct recording *recording = trace_recording(reader->trace, reader->recording);
    string_id *field = span_is(key, "# hostname")     ? &recording->host
                       : span_is(key, "# os release") ? &recording->kernel_release
                       : span_is(key, "# arch")       ? &recording->arch
                       : span_is(key, "# cmdline")    ? &recording->command_line
                                                      : NULL;
    if (!field || *field || reader->recording_has_samples ||
        (reader->state != IN_COMMENT && in_sample(reader)))
        return;
    *field = trace_add_bytes(reader->trace, value.at, value.size);
    if (field == &recording->host)
        reader_set_host(reader->trace, reader->recording, recording->host);
}

static bool add_frame(struct script_reader *reader, struct span text) {
    if (reader->layout == SCRIPT_HEADERLESS && (reader->after_blank || !in_sample(reader)))
        open_untimed_sample(reader, (struct span){"", 0});
    if (!in_sample(reader))
        return false;
    // With a call chain below it, an address in the header was that of the data.
    size_t before = reader->frames.gathered.count;
    reader->frames.gathered.count = reader->has_chain ? before : 0;
    if (!script_frames_add(&reader->frames, text)) {
        reader->frames.gathered.count = before;
        return false;
    }
    reader->has_chain = reader->any_chains = true;
    return true;
}

// What -F iregs, insn and srccode add below a sample.
static bool is_annex(struct span text) {
    text = span_trim(text);
    return span_starts_with(text, "ABI:") || span_starts_with(text, "insn:") ||
           span_starts_with(text, "ilen:") || span_starts_with(text, "|");
}

// Whether the lines so far are a header, or a call chain, that the next line may go on with.
static bool expects_frame(const struct script_reader *reader) {
    return !reader->after_blank &&
           (reader->state == IN_SKIPPED
                ? reader->any_chains
                : in_sample(reader) && (reader->has_chain || !reader->frames.gathered.count));
}

// An editor may have turned the tab before a frame into spaces, or dropped it. Without times, a
// header of the thread "cc1" starts as a frame does, so there it takes the lines above to tell.
static bool is_untabbed_frame(const struct script_reader *reader, struct span text) {
    struct script_frame frame;
    if (!script_parse_frame(text, &frame))
        return false;
    bool is_telling = frame.padded || frame.has_module_field;
    if (reader->layout != SCRIPT_UNTIMED && is_telling)
        return true;
    return expects_frame(reader) && (is_telling || !reader->frames.has_modules) &&
           !script_names_thread_and_event(text);
}

// Whether a header here would lack the blank line that those before it have had.
static bool breaks_chain(const struct script_reader *reader) {
    return reader->blanks_part_chains && reader->has_chain && in_sample(reader) &&
           !reader->after_blank;
}

// Without times any line could be a header, unless it breaks the pattern of the samples so far.
static bool may_be_untimed_header(const struct script_reader *reader, const struct line *line) {
    struct script_header header;
    script_parse_untimed_header(line->text, &header);
    return reader->layout == SCRIPT_UNTIMED && !line->fault &&
           script_header_is_credible(line->text, &header) &&
           (span_find(line->text, "PERF_RECORD_") ||
            (!breaks_chain(reader) && (header.event.size || !reader->headers_have_events)));
}

static void read_strange_line(struct script_reader *reader, const struct line *line) {
    // It may have been a header, and then its frames must not go to the sample before.
    if (reader->after_blank || !reader->has_chain) {
        bool is_title = !reader->any_samples && !in_sample(reader);
        if (reader->after_blank || reader->frames.gathered.count)
            close_sample(reader);
        if (!in_sample(reader) && !is_title)
            reader->state = IN_SKIPPED;
    }
    if (line->fault)
        lines_reject(&reader->lines, line->number, line->fault);
    else
        reject_unless_title(reader, line->number);
}

static void read_frame(struct script_reader *reader, const struct line *line) {
    bool skipped = reader->state == IN_SKIPPED && reader->layout != SCRIPT_HEADERLESS;
    if (!skipped && !add_frame(reader, line->text))
        lines_reject(&reader->lines, line->number,
                     in_sample(reader) ? not_understood : "belongs to no sample");
}

static void read_content(struct script_reader *reader, const struct line *line) {
    struct span text = line->text;
    struct script_header header;
    struct script_source source;
    bool tabbed = span_starts_with(text, "\t");
    if (script_parse_header(text, &header) && script_header_is_credible(text, &header) &&
        (header.has_tid || header.event.size ||
         (reader->layout != SCRIPT_UNTIMED && !breaks_chain(reader)))) {
        open_sample(reader, &header, false);
    } else if (tabbed || is_untabbed_frame(reader, text)) {
        read_frame(reader, line);
    } else if (span_starts_with(text, "  ") && script_parse_source(text, &source) &&
               reader->state != BETWEEN_SAMPLES &&
               !(reader->layout == SCRIPT_UNTIMED && script_names_thread_and_event(text))) {
        if (in_sample(reader))
            script_frames_add_source(&reader->frames, text);
    } else if ((is_annex(text) && !reader->after_blank && in_sample(reader) &&
                !script_names_thread_and_event(text)) ||
               (is_annex(text) && reader->layout != SCRIPT_UNTIMED) || skip_record(reader, text)) {
        return;
    } else if (may_be_untimed_header(reader, line)) {
        open_untimed_sample(reader, text);
    } else {
        read_strange_line(reader, line);
    }
}

// A file may lack its last newline. But where the frames have had modules, a whole one ends in ")".
static bool is_cut(const struct script_reader *reader, const struct line *line) {
    struct script_source source;
    if (!line->unended || span_ends_with(line->text, ")"))
        return false;
    if (span_starts_with(line->text, "  ") && script_parse_source(line->text, &source))
        return false;
    return reader->frames.has_modules || !line->text.size;
}

// A comm may start as a comment does. If only the frames below can tell, this opens a sample for
// them that is dropped without any, and says no.
static bool is_header_of_odd_thread(struct script_reader *reader, const struct line *line) {
    struct script_header header;
    if (script_parse_header(line->text, &header))
        return script_header_is_credible(line->text, &header) &&
               (header.has_tid || !span_find(line->text, "# "));
    if (!may_be_untimed_header(reader, line) || script_is_header_field(line->text))
        return false;
    script_parse_untimed_header(line->text, &header);
    if (script_header_frame(header.rest).size)
        return true;
    if (reader->after_blank || !in_sample(reader) || reader->state == IN_COMMENT) {
        open_sample(reader, &header, true);
        reader->after_blank = false;
    }
    return false;
}

static void read_line(struct script_reader *reader, const struct line *line) {
    if (line->blank) {
        reader->after_blank = true;
        return;
    }
    if (line->comment && !is_header_of_odd_thread(reader, line)) {
        read_comment(reader, line->text);
        return;
    }
    if (is_cut(reader, line)) {
        if (reader->after_blank || !reader->any_chains)
            close_sample(reader);
        reader->state = BETWEEN_SAMPLES;
        lines_reject(&reader->lines, line->number, cut_short);
        return;
    }
    read_content(reader, line);
    reader->after_blank = false;
}

// Even an empty call chain has a blank line after it.
static void read_end(struct script_reader *reader) {
    if (reader->state == IN_SAMPLE && reader->any_chains && !reader->frames.gathered.count &&
        !reader->after_blank) {
        lines_reject(&reader->lines, reader->header_number, cut_short);
        reader->state = BETWEEN_SAMPLES;
    }
    close_sample(reader);
}

static bool next_sample(void *opened, struct record *record) {
    struct script_reader *reader = opened;
    reader->has_closed = false;
    for (struct line line; !reader->has_closed; read_line(reader, &line)) {
        if (!lines_await(&reader->lines)) {
            record->kind = RECORD_PAUSE;
            return true;
        }
        if (!lines_next(&reader->lines, &line))
            break;
    }
    if (!reader->has_closed)
        read_end(reader);
    if (!reader->has_closed)
        lines_report(&reader->lines, reader->context, reader->recording);
    *record = (struct record){.kind = RECORD_WHOLE_SAMPLE, .whole.sample = reader->closed};
    return reader->has_closed;
}

static void close_reader(void *opened) {
    struct script_reader *reader = opened;
    lines_deinit(&reader->lines);
    script_frames_deinit(&reader->frames);
    free(reader);
}

const struct input_format script_format = {
    .recognizes = recognizes, .open = open_reader, .next = next_sample, .close = close_reader};
