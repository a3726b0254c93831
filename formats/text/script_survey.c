#include "formats/text/script_survey.h"

#include "formats/text/lines.h"
#include "formats/text/script_syntax.h"

struct tally {
    size_t timed;    // lines with a time
    size_t telling;  // lines that nothing but perf script would write
    size_t familiar; // lines that it could have written
    size_t others;
    size_t untimed; // other lines right above a frame
    bool after_other, has_file_header, has_records;
};

static bool count_header(struct tally *tally, struct span text) {
    struct script_header header;
    if (span_starts_with(text, "\t") || !script_parse_header(text, &header))
        return false;
    tally->timed++;
    tally->telling +=
        (header.has_tid && header.event.size) || script_header_frame(header.rest).size;
    return true;
}

static bool count_frame(struct tally *tally, struct span text) {
    struct script_frame frame;
    if (!script_parse_frame(text, &frame) || !(span_starts_with(text, "\t") || tally->timed))
        return false;
    tally->telling += frame.padded || frame.has_module_field;
    tally->untimed += tally->after_other;
    tally->others -= tally->after_other;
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
    return true;
}

static void count_line(struct tally *tally, struct span text) {
    struct script_source source;
    bool familiar = count_header(tally, text) || count_frame(tally, text) ||
                    (span_starts_with(text, "  ") && script_parse_source(text, &source)) ||
                    count_untimed_sample(tally, text);
    tally->familiar += familiar;
    tally->others += !familiar;
    tally->after_other = !familiar;
}

enum script_layout script_survey(struct input *input) {
    struct input preview;
    lines_preview(input, &preview);
    struct lines lines = lines_over(&preview);
    struct tally tally = {0};
    for (struct line line;
         tally.familiar + tally.others < PREVIEW_LINES && lines_next(&lines, &line);) {
        tally.has_file_header |= span_starts_with(line.text, "# perf version :");
        tally.has_records |= span_find(line.text, ": PERF_RECORD_") != NULL;
        if (line.blank)
            tally.after_other = false;
        else if (!line.comment && !span_find(line.text, "PERF_RECORD_"))
            count_line(&tally, line.text);
    }
    if ((tally.has_file_header || tally.has_records) && !tally.familiar && !tally.others)
        return SCRIPT_TIMED;
    if (!tally.telling || tally.familiar < tally.others)
        return SCRIPT_NONE;
    return tally.timed ? SCRIPT_TIMED : tally.untimed ? SCRIPT_UNTIMED : SCRIPT_HEADERLESS;
}
