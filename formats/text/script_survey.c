#include "formats/text/script_survey.h"

#include "formats/text/lines.h"
#include "formats/text/preview.h"
#include "formats/text/script_syntax.h"

// Where a line stands. A comment counts only if it could be a header.
enum place {
    AFTER_BLANK,
    AFTER_COMMENT,
    AFTER_OTHER,
    AFTER_BARE_FRAME,
    AFTER_HEADER,
    IN_CHAIN,
    AFTER_SAMPLE
};

struct tally {
    size_t timed;    // lines with a time
    size_t telling;  // lines that nothing but perf script would write
    size_t familiar; // lines that it could have written
    size_t others;
    size_t untimed; // other lines right above a frame
    // Frames with no tab and no header above them: all, those since the last blank line, and the
    // groups of several that a blank line has ended.
    size_t bare, bare_run, bare_chains;
    enum place place;
    bool has_file_header, has_records;
};

static bool count_header(struct tally *tally, struct span text) {
    struct script_header header;
    if (!script_parse_header(text, &header) || !script_header_is_credible(text, &header))
        return false;
    tally->timed++;
    tally->telling +=
        (header.has_tid && header.event.size) || script_header_frame(header.rest).size;
    tally->place = AFTER_HEADER;
    return true;
}

static bool count_frame(struct tally *tally, struct span text) {
    struct script_frame frame;
    if (!script_parse_frame(text, &frame))
        return false;
    bool is_telling = frame.padded || frame.has_module_field;
    bool is_below_header = tally->place == AFTER_OTHER || tally->place == AFTER_COMMENT;
    if (!span_starts_with(text, "\t") && !tally->timed) {
        if (!(is_below_header && is_telling) && tally->place != IN_CHAIN) {
            tally->bare += is_telling;
            tally->bare_run += is_telling;
            return false;
        }
        // A thread may be called "cc1", and then its one-line sample starts as a frame does.
        if (script_names_thread_and_event(text))
            return false;
    }
    tally->telling += is_telling;
    tally->untimed += is_below_header || tally->place == AFTER_BARE_FRAME;
    tally->others -= tally->place == AFTER_OTHER || tally->place == AFTER_BARE_FRAME;
    tally->place = IN_CHAIN;
    return true;
}

static bool count_untimed_sample(struct tally *tally, struct span text) {
    struct script_header header;
    script_parse_untimed_header(text, &header);
    struct span frame = script_header_frame(header.rest);
    // Listings of symbols and dumps of memory fill addresses with zeroes, and perf does not.
    if (!frame.size || span_starts_with(span_trim(frame), "00"))
        return false;
    tally->untimed++;
    tally->telling++;
    tally->place = AFTER_SAMPLE;
    return true;
}

static void count_line(struct tally *tally, struct span text) {
    struct script_source source;
    size_t bare_before = tally->bare;
    bool familiar = count_header(tally, text) || count_frame(tally, text) ||
                    (span_starts_with(text, "  ") && script_parse_source(text, &source)) ||
                    count_untimed_sample(tally, text);
    tally->familiar += familiar;
    tally->others += !familiar;
    if (!familiar)
        tally->place = tally->bare > bare_before ? AFTER_BARE_FRAME : AFTER_OTHER;
}

// A thread's name may start as a comment does.
static void count_comment(struct tally *tally, struct span text) {
    struct script_header header;
    script_parse_untimed_header(text, &header);
    if (count_header(tally, text) ||
        (script_header_is_credible(text, &header) && count_untimed_sample(tally, text)))
        tally->familiar++;
    else if (tally->place <= AFTER_COMMENT)
        tally->place = script_header_is_credible(text, &header) && !script_is_header_field(text)
                           ? AFTER_COMMENT
                           : AFTER_BLANK;
}

enum script_layout script_survey(struct input *input) {
    struct input preview;
    preview_take(input, &preview);
    struct lines lines = lines_over(&preview);
    struct tally tally = {0};
    for (struct line line;
         tally.familiar + tally.others < PREVIEW_LINES && lines_next(&lines, &line);) {
        tally.has_file_header |= span_starts_with(line.text, "# perf version :");
        tally.has_records |= span_find(line.text, ": PERF_RECORD_") != NULL;
        if (line.blank) {
            tally.place = AFTER_BLANK;
            tally.bare_chains += tally.bare_run > 1;
            tally.bare_run = 0;
        } else if (!span_find(line.text, "PERF_RECORD_")) {
            (line.comment ? count_comment : count_line)(&tally, line.text);
        }
    }
    if ((tally.has_file_header || tally.has_records) && !tally.familiar && !tally.others)
        return SCRIPT_TIMED;
    if (tally.bare_chains && !tally.timed && 2 * tally.bare > tally.familiar + tally.others)
        return SCRIPT_HEADERLESS;
    if (!tally.telling || tally.familiar < tally.others)
        return SCRIPT_NONE;
    return tally.untimed > tally.timed ? SCRIPT_UNTIMED
           : tally.timed               ? SCRIPT_TIMED
                                       : SCRIPT_HEADERLESS;
}
