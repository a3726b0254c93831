#include "formats/text/script_syntax.h"

#include "libtrace/base/nanoseconds.h"
#include "libtrace/model/sample.h"

// Each width counts the space before the field.
enum { TID_WIDTH = 6, PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17, LONGEST_COMM = 15 };

static bool to_id(struct span word, int32_t *id) {
    uint64_t number;
    if (span_is(word, "-1"))
        *id = NOT_RECORDED;
    else if (span_to_decimal(word, &number) && number <= INT32_MAX)
        *id = (int32_t)number;
    else
        return false;
    return true;
}

static bool to_ids(struct span word, struct script_header *header) {
    const char *slash = memchr(word.at, '/', word.size);
    int32_t pid = NOT_RECORDED, tid;
    if ((slash && !to_id(span_between(word.at, slash), &pid)) ||
        !to_id(span_between(slash ? slash + 1 : word.at, span_end(word)), &tid))
        return false;
    header->pid = pid;
    header->tid = tid;
    return true;
}

static bool to_cpu(struct span word, int32_t *cpu) {
    if (!span_cut_prefix(&word, "[") || !span_cut_suffix(&word, "]"))
        return false;
    return to_id(span_is(word, "-01") ? (struct span){"-1", 2} : word, cpu);
}

static bool to_time(struct span word, uint64_t *time) {
    if (!span_cut_suffix(&word, ":"))
        return false;
    size_t size = word.size;
    uint64_t seconds, fraction;
    if (!span_cut_number(&word, ".", 10, &fraction) || !span_to_decimal(word, &seconds))
        return false;
    size_t digits = size - word.size - 1;
    if (digits > 9)
        return false;
    for (; digits < 9; digits++)
        fraction *= 10;
    return !__builtin_mul_overflow(seconds, SECOND, time) &&
           !__builtin_add_overflow(*time, fraction, time);
}

static bool is_event(struct span word) {
    return word.size > 1 && span_ends_with(word, ":");
}

// The letters of -F misc.
static bool is_misc(struct span word) {
    for (size_t i = 0; i < word.size; i++)
        if (!strchr("KUHGgMESp", word.at[i]))
            return false;
    return word.size;
}

// Whether the word that was cut from the end of `before` fills a field of this width.
static bool fills(struct span before, struct span word, size_t width) {
    struct span text = span_trim_end(before);
    return (size_t)(span_end(word) - span_end(text)) + !text.size >= width;
}

// From the right, as the comm may hold anything. If `doubtful`, a number needs the width of a tid.
static void parse_thread(struct span text, bool doubtful, struct script_header *header) {
    struct span before = text, word = span_cut_last_word(&before);
    if (is_misc(word))
        word = span_cut_last_word(&before);
    if (to_cpu(word, &header->cpu)) {
        text = before;
        word = span_cut_last_word(&before);
    }
    doubtful &= !span_find(word, "/") && header->cpu == NOT_RECORDED;
    header->has_tid = (!doubtful || fills(before, word, TID_WIDTH)) && to_ids(word, header);
    header->comm = span_trim(header->has_tid ? before : text);
}

static void parse_period_and_event(struct span text, struct script_header *header) {
    struct span after = text, word = span_cut_first_word(&after);
    struct span further = after, next = span_cut_first_word(&further);
    bool may_be_address = (size_t)(after.at - text.at) >= ADDRESS_WIDTH && !is_event(next);
    if (!may_be_address && span_to_decimal(word, &header->period)) {
        text = after;
        word = next;
        after = further;
    }
    if (is_event(word)) {
        header->event = (struct span){word.at, word.size - 1};
        text = after;
    }
    header->rest = text;
}

static struct script_header blank_header(struct span line) {
    struct span none = {span_end(line), 0};
    return (struct script_header){.comm = none,
                                  .event = none,
                                  .rest = none,
                                  .period = 1,
                                  .pid = NOT_RECORDED,
                                  .tid = NOT_RECORDED,
                                  .cpu = NOT_RECORDED};
}

bool script_parse_header(struct span line, struct script_header *header) {
    bool found = false;
    uint64_t time;
    for (struct span rest = line, word; (word = span_cut_first_word(&rest)).size;) {
        if (!to_time(word, &time))
            continue;
        struct script_header reading = blank_header(line);
        parse_period_and_event(rest, &reading);
        parse_thread(span_between(line.at, word.at), !reading.event.size, &reading);
        // A word of the comm may look like a time, so one after a tid is better.
        if (reading.has_tid || (!found && reading.comm.size <= LONGEST_COMM)) {
            reading.time = time;
            reading.has_time = found = true;
            *header = reading;
        }
        if (reading.has_tid || reading.comm.size > LONGEST_COMM)
            break;
    }
    return found;
}

// The word has just been cut from the start of `text`.
static bool is_padded_address(struct span text, struct span word) {
    uint64_t address;
    return (size_t)(span_end(word) - text.at) >= ADDRESS_WIDTH && span_to_hex(word, &address);
}

static bool is_in_comm(struct span line, struct span word) {
    struct span text = span_trim(line), rest = span_between(span_end(word), span_end(line));
    uint64_t number;
    for (struct span comm_end = word; span_end(comm_end) - text.at <= LONGEST_COMM;) {
        struct span before = rest;
        comm_end = span_cut_first_word(&rest);
        struct span after = rest, next = span_cut_first_word(&after);
        if (!comm_end.size)
            break;
        if (span_to_decimal(comm_end, &number) && span_end(comm_end) - before.at >= TID_WIDTH &&
            !is_padded_address(before, comm_end) &&
            (is_event(next) || is_event(span_cut_first_word(&after))))
            return true;
    }
    return false;
}

void script_parse_untimed_header(struct span line, struct script_header *header) {
    *header = blank_header(line);
    struct span rest = line;
    while (rest.size) {
        struct span after = rest, word = span_cut_first_word(&after);
        // A word of the comm may end in a colon too. Then the event's follows a number, and soon.
        if (is_event(word) && !is_in_comm(line, word)) {
            header->event = (struct span){word.at, word.size - 1};
            header->rest = after;
            break;
        }
        // A comm such as "cc1" is hex too, but is padded to one less.
        if (is_padded_address(rest, word)) {
            header->rest = rest;
            break;
        }
        rest = after;
    }
    struct span thread = span_between(line.at, rest.at);
    struct span before = thread, last = span_cut_last_word(&before);
    bool has_period = fills(before, last, PERIOD_WIDTH) && span_to_decimal(last, &header->period);
    parse_thread(has_period ? before : thread, has_period || !header->event.size, header);
}

bool script_header_is_credible(struct span line, const struct script_header *header) {
    struct span text = span_trim(line);
    bool has_tab = span_starts_with(line, "\t");
    if (!has_tab && !span_starts_with(text, "#") && !span_starts_with(text, "//"))
        return true;
    struct span rest = line, word = span_cut_first_word(&rest);
    return header->comm.size <= LONGEST_COMM &&
           (!has_tab || (header->has_tid && header->event.size && !is_padded_address(line, word)));
}

bool script_names_thread_and_event(struct span line) {
    struct script_header header;
    script_parse_untimed_header(line, &header);
    return header.has_tid && header.event.size && header.comm.size <= LONGEST_COMM;
}

bool script_is_header_field(struct span line) {
    return span_is(line, "#") || span_is(line, "# ========") ||
           (span_starts_with(line, "# ") && span_find(line, " : ") &&
            !script_names_thread_and_event(line));
}

static bool is_module_path(const char *open) {
    return open[1] == '/' || open[1] == '[';
}

// The last "(" that starts a path.
static const char *find_module_path(struct span text) {
    for (size_t i = text.size; i >= 3; i--)
        if (text.at[i - 3] == ' ' && text.at[i - 2] == '(' && is_module_path(text.at + i - 2))
            return text.at + i - 2;
    return NULL;
}

// A path may hold brackets, paired or not, and fields such as -F insn may follow it.
static void cut_module(struct span *text, struct script_frame *frame) {
    const char *open = span_last_group(*text);
    if (open && (open == text->at || !is_space(open[-1])))
        open = NULL;
    bool inlined = span_ends_with(*text, " (inlined)");
    const char *path = inlined || (open && is_module_path(open)) ? NULL : find_module_path(*text);
    open = path ? path : open;
    const char *close = open ? memrchr(open, ')', (size_t)(span_end(*text) - open)) : NULL;
    if (!close)
        return;
    struct span module = span_between(open + 1, close);
    uint64_t offset;
    span_cut_number(&module, "+0x", 16, &offset);
    frame->has_module_field = true;
    frame->inlined = inlined;
    if (!inlined && !span_is(module, "[unknown]") && !span_is(module, "unknown"))
        frame->module = module;
    *text = span_between(text->at, open);
}

bool script_parse_frame(struct span line, struct script_frame *frame) {
    struct span rest = line, word = span_cut_first_word(&rest), none = {line.at, 0};
    *frame = (struct script_frame){
        .symbol = none, .module = none, .padded = is_padded_address(line, word)};
    if (!span_to_hex(word, &frame->address))
        return false;
    cut_module(&rest, frame);
    struct span symbol = span_trim(rest);
    uint64_t offset;
    span_cut_number(&symbol, "+0x", 16, &offset);
    // trace-export puts "::" before a name that starts with a bracket, which other readers drop.
    struct span bracket = symbol;
    while (span_cut_prefix(&bracket, "::"))
        continue;
    if (span_starts_with(bracket, "("))
        span_cut_prefix(&symbol, "::");
    if (!span_is(symbol, "[unknown]") && !span_is(symbol, "??"))
        frame->symbol = symbol;
    return true;
}

// An address in the text of an x86-64 or AArch64 kernel, and a function's name.
static bool is_kernel_frame(struct span text) {
    struct span address = span_cut_first_word(&text), name = span_cut_first_word(&text);
    return (span_starts_with(address, "ffffffff") || span_starts_with(address, "ffff8000")) &&
           name.size && !span_find(name, "=") && !span_trim(text).size;
}

// The last address counts, as -F addr puts that of the data first. A tracepoint's payload may hold
// numbers too, so one that follows a payload needs a module, unless it is plainly the kernel's.
struct span script_header_frame(struct span rest) {
    struct span found = {rest.at, 0};
    bool plain = false;
    for (struct span at = rest; at.size;) {
        struct span after = at, word = span_cut_first_word(&after);
        if (is_padded_address(at, word)) {
            found = at;
            plain |= at.at == rest.at;
        }
        at = after;
    }
    if (plain || is_kernel_frame(found))
        return found;
    struct script_frame frame;
    found = found.size ? found : rest;
    if (!find_module_path(found) || !script_parse_frame(found, &frame))
        found.size = 0;
    return found;
}

bool script_parse_source(struct span line, struct script_source *source) {
    struct span text = span_trim(line);
    *source = (struct script_source){.file = {text.at, 0}};
    source->inlined = span_cut_suffix(&text, " (inlined)") || span_is(text, "(inlined)");
    struct span rest = text;
    uint64_t number;
    if (span_cut_suffix(&rest, ")") && span_cut_number(&rest, " (discriminator ", 10, &number))
        text = rest;
    // Where perf finds no line it writes "??:0", ":?", "libfoo.so[1a2b]" or "function+12".
    if (span_cut_number(&text, ":", 10, &number)) {
        if (number && number <= UINT32_MAX && !span_is(text, "??")) {
            source->file = text;
            source->line = (uint32_t)number;
        }
        return true;
    }
    return span_is(text, "(inlined)") || span_ends_with(text, ":?") ||
           span_cut_number(&text, "+", 10, &number) ||
           (span_cut_suffix(&text, "]") && span_cut_number(&text, "[", 16, &number));
}
