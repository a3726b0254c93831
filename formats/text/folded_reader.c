#include "formats/text/folded_reader.h"

#include <ctype.h>
#include <inttypes.h>

#include "formats/text/folded_frames.h"
#include "formats/text/imported.h"
#include "formats/text/lines.h"
#include "formats/text/preview.h"

struct folded_reader {
    const struct reader_context *context;
    struct lines lines;
    struct folded_frames frames;
    recording_id recording;
    event_id event;
    thread_id thread;
    uint64_t title_end, total;
    bool noted_number;
};

// Any number that a program might write as a weight, whether or not we can use it.
static bool is_number(struct span word) {
    span_cut_prefix(&word, "-");
    for (size_t i = 0; i < word.size; i++)
        if (!isdigit((unsigned char)word.at[i]) && !(i && strchr(".,e+-", word.at[i])))
            return false;
    return word.size;
}

// py-spy writes a space and a weight for the samples that had no frames.
static bool split(struct span line, struct span *stack, struct span *weight) {
    *weight = span_cut_last_word(&line);
    *stack = span_trim(line);
    // stackcollapse-perf.pl writes a space for a frame whose name it has cut away.
    if (span_ends_with(*stack, ";") && span_end(line) - span_end(*stack) > 1)
        stack->size++;
    return line.size && is_number(*weight);
}

static bool ends_in_number(struct span stack) {
    struct span rest, number;
    return split(stack, &rest, &number);
}

// Prose may end in a number too. A lone frame is one word, but for what it has in brackets.
static bool looks_like_stack(struct span stack) {
    stack = span_trim_end(stack);
    bool has_letter = false, has_space = false, bracketed = false;
    for (size_t i = 0; i < stack.size; i++) {
        has_letter |= isalpha((unsigned char)stack.at[i]) || (stack.at[i] & 0x80);
        bracketed |= strchr("([<", stack.at[i]) != NULL;
        has_space |= !bracketed && is_space(stack.at[i]) && stack.at[i + 1] != '(';
    }
    struct span frames = stack;
    span_cut_suffix(&frames, ";");
    if (span_find(frames, ";"))
        return has_letter;
    return has_letter && !has_space && !strchr("=:,;", stack.at[stack.size - 1]);
}

// A thread may be called "#1 worker", which trace-fold writes as "#1_worker".
static bool is_comment(const struct line *line) {
    struct span text = span_trim(line->text), stack, weight;
    if (!line->comment || span_starts_with(text, "# ") || span_starts_with(text, "// "))
        return line->comment;
    return !split(text, &stack, &weight) ||
           (!span_find(stack, ";") && !looks_like_stack(stack) && span_find(stack, " "));
}

struct survey {
    size_t stacks, with_callers, two_weights, others;
    uint64_t title_end; // the number of the title's last line
};

// A title may itself end in a number. It is then told from a stack by the blank line below it.
static struct survey take_survey(struct input *input) {
    struct input preview;
    preview_take(input, &preview);
    struct lines lines = lines_over(&preview);
    struct survey survey = {0};
    bool in_title = true, title_has_weight = false;
    for (struct line line;
         survey.stacks + survey.others < PREVIEW_LINES && lines_next(&lines, &line);) {
        if (is_comment(&line) || line.blank) {
            survey.title_end = in_title && line.blank ? line.number : survey.title_end;
            continue;
        }
        struct span stack, weight, shorter;
        bool weighed = split(line.text, &stack, &weight);
        bool twice = weighed && split(stack, &shorter, &weight);
        if (weighed && !stack.size) {
            in_title = false;
        } else if (weighed && looks_like_stack(twice ? shorter : stack)) {
            in_title = false;
            survey.stacks++;
            survey.with_callers += span_find(stack, ";") != NULL;
            survey.two_weights += twice;
        } else if (in_title && !line.fault && !span_find(line.text, ";") &&
                   lines_take_title(&lines)) {
            title_has_weight |= weighed;
            survey.title_end = title_has_weight ? survey.title_end : line.number;
            survey.others += lines.titles > 1;
        } else {
            in_title = false;
            survey.others++;
        }
    }
    return survey;
}

// Many a table has rows of a word and a number, so lone frames must be all that there is.
static bool recognizes(struct input *input) {
    struct survey survey = take_survey(input);
    return survey.stacks && survey.others <= (survey.with_callers ? survey.stacks : 0);
}

static void *open_reader(const struct reader_context *context, struct error *error) {
    struct survey survey = take_survey(context->input);
    if (survey.two_weights == survey.stacks) {
        error_set(error, "each line ends in two numbers, as differential folded stacks do; "
                         "keep the first with sed 's/ [^ ]*$//'");
        return NULL;
    }
    struct trace *trace = context->trace;
    struct folded_reader *reader = NEW(struct folded_reader);
    reader->context = context;
    reader->lines = lines_over(context->input);
    reader->frames.trace = trace;
    reader->title_end = survey.title_end;
    reader->recording = reader_add_recording(context);
    reader->event =
        trace_add_event(trace, (struct event){.name = trace_add_text(trace, IMPORTED_EVENT),
                                              .flags = EVENT_HAS_CALL_CHAINS});
    reader->thread = trace_add_thread(
        trace,
        (struct thread){.recording = reader->recording, .pid = NOT_RECORDED, .tid = NOT_RECORDED});
    return reader;
}

// "12.0" is 12, but "12.000" may be twelve thousand.
static bool read_weight(struct span word, uint64_t *weight) {
    if (!span_cut_suffix(&word, ".0"))
        span_cut_suffix(&word, ".00");
    return span_to_decimal(word, weight);
}

static void note_number(struct folded_reader *reader, uint64_t line) {
    listener_notice(&reader->context->listener,
                    "%s: line %" PRIu64 " ends in two numbers; the first is read as part of "
                    "a name, not as a differential weight",
                    reader->context->input->name, line);
    reader->noted_number = true;
}

// Returns why the line cannot be read, or NULL.
static const char *read_line(struct folded_reader *reader, const struct line *line,
                             struct sample *sample) {
    struct span text, word;
    uint64_t weight;
    if (line->fault)
        return line->fault;
    if (!split(line->text, &text, &word))
        return "does not end in a weight";
    if (!read_weight(word, &weight))
        return "has a weight that is not a plain whole number";
    if (weight > INT64_MAX - reader->total)
        return "takes the total weight past 2^63";
    stack_id stack = folded_frames_to_stack(&reader->frames, text);
    if (!stack)
        return "has too many frames";
    if (!reader->noted_number && ends_in_number(text))
        note_number(reader, line->number);
    reader->total += weight;
    *sample = (struct sample){.period = weight,
                              .count = weight,
                              .event = reader->event,
                              .thread = reader->thread,
                              .stack = stack,
                              .cpu = NOT_RECORDED};
    return NULL;
}

static bool next_sample(void *opened, struct record *record) {
    struct folded_reader *reader = opened;
    *record = (struct record){.kind = RECORD_WHOLE_SAMPLE};
    for (struct line line;;) {
        if (!lines_await(&reader->lines)) {
            record->kind = RECORD_PAUSE;
            return true;
        }
        if (!lines_next(&reader->lines, &line))
            break;
        if (line.blank || is_comment(&line) || line.number <= reader->title_end)
            continue;
        const char *fault = read_line(reader, &line, &record->whole.sample);
        if (!fault)
            return true;
        lines_reject(&reader->lines, line.number, fault);
    }
    lines_report(&reader->lines, reader->context, reader->recording);
    return false;
}

static void close_reader(void *opened) {
    struct folded_reader *reader = opened;
    lines_deinit(&reader->lines);
    folded_frames_deinit(&reader->frames);
    free(reader);
}

const struct input_format folded_format = {
    .recognizes = recognizes, .open = open_reader, .next = next_sample, .close = close_reader};
