#include "formats/diagnose/diagnosis_text.h"

#include <ctype.h>

#include "libtrace/analyze/view.h"
#include "libtrace/base/text.h"
#include "libtrace/diagnose/figures.h"

enum { COLUMNS = 80, LINES = 23, INDENT = 8, MOST_NAMED = 3 };

static const char bold[] = "\033[1m", cyan[] = "\033[36m";

struct page {
    const struct diagnosis *diagnosis;
    struct diagnosis_style style;
    struct buffer text;
    size_t lines;
};

enum detail { DETAIL_TITLE, DETAIL_REMEDY, DETAIL_FULL };

// The findings of a cause that are shown as one. The first speaks for all.
struct entry {
    const struct diagnosis_finding *const *findings;
    size_t count;
    struct impact impact;
    enum detail detail;
};

// An option stays on one line with its value, a number with its noun, and so does a short aside.
static size_t unbroken_size(const char *text) {
    size_t aside = *text == '(' ? strcspn(text, ")") : 0;
    size_t size = aside < COLUMNS / 2 ? aside : 0;
    size += strcspn(text + size, " ");
    if (!size || !text[size])
        return size;
    bool has_value =
        *text == '-' && isalpha((unsigned char)text[size - 1]) &&
        (isupper((unsigned char)text[size + 1]) || text_starts_with(text + size, " dwarf"));
    if (has_value || strspn(text, "0123456789") == size)
        size += 1 + strcspn(text + size + 1, " ");
    return size;
}

static void start_colour(struct page *page, const char *colour) {
    buffer_add_text(&page->text, page->style.colour && colour ? colour : "");
}

static void end_line(struct page *page, size_t width, const char *colour) {
    buffer_add_text(&page->text, page->style.colour && colour ? "\033[m\n" : "\n");
    page->lines += width ? (width + COLUMNS - 1) / COLUMNS : 1;
}

// `margin` goes before the first line, and as many spaces before the others.
static void add_paragraph(struct page *page, const char *margin, const struct buffer *text,
                          const char *colour) {
    if (!text->count)
        return;
    AUTO_FREE char *raw = allocated(strndup(text->items, text->count));
    AUTO_ARRAY struct buffer printable = {0};
    text_add_printable(&printable, raw);
    size_t indent = strlen(margin), column = indent;
    start_colour(page, colour);
    buffer_add_text(&page->text, margin);
    for (const char *at = buffer_text(&printable); *at;) {
        size_t gap = strspn(at, " "), size = unbroken_size(at + gap);
        size_t width = text_width(at + gap, size);
        if (column > indent && column + gap + width >= COLUMNS) {
            end_line(page, column, NULL);
            buffer_format(&page->text, "%*s", (int)(column = indent), "");
            at += gap;
            gap = 0;
        }
        buffer_add(&page->text, at, gap + size);
        column += gap + width;
        at += gap + size;
    }
    end_line(page, column, colour);
}

// Never wrapped, so that it can be pasted. It is printable already.
static void add_command(struct page *page, const struct buffer *command) {
    if (!command->count)
        return;
    buffer_format(&page->text, "%*s", INDENT + 2, "");
    start_colour(page, cyan);
    buffer_add(&page->text, command->items, command->count);
    end_line(page, INDENT + 2 + text_width(command->items, command->count), cyan);
}

static void add_title(struct page *page, const struct entry *entry) {
    const struct diagnosis_finding *first = entry->findings[0];
    AUTO_ARRAY struct buffer share = {0};
    AUTO_ARRAY struct buffer title = {0};
    if (entry->impact.scope != IMPACT_UNKNOWN)
        diagnosis_add_share(&share, entry->impact.part, entry->impact.whole);
    const char *many = first->title_of_many, *number = many ? strchr(many, '#') : NULL;
    if (entry->count == 1)
        buffer_add(&title, first->title.items, first->title.count);
    else if (number)
        buffer_format(&title, "%.*s%zu%s", (int)(number - many), many, entry->count, number + 1);
    else
        buffer_format(&title, "%s: %zu modules", reason_info(first->reason)->sentence,
                      entry->count);
    buffer_format(&title, "%s  [%s]", entry->impact.scope == IMPACT_CALLERS ? " (in callers)" : "",
                  reason_slug(first->reason));
    AUTO_FREE char *margin = allocate_format("%6s  ", share.count ? buffer_text(&share) : "-");
    add_paragraph(page, margin, &title, bold);
}

static void add_members(struct page *page, const struct entry *entry, struct buffer *out) {
    for (size_t i = 0; i < entry->count && i < MOST_NAMED; i++) {
        const struct diagnosis_finding *finding = entry->findings[i];
        bool leaves = entry->impact.scope == IMPACT_LEAVES;
        buffer_add_text(out, i ? ", " : "");
        view_add_module_name(page->diagnosis->trace, out, finding->module);
        buffer_add_text(out, " ");
        diagnosis_add_share(out, leaves ? finding->tally.leaf_samples : finding->tally.samples,
                            page->diagnosis->samples);
    }
    if (entry->count > MOST_NAMED)
        buffer_format(out, ", %zu more", entry->count - MOST_NAMED);
    buffer_add_text(out, ".");
}

static void add_entry(struct page *page, const struct entry *entry) {
    static const char margin[INDENT + 1] = "        ";
    const struct diagnosis_finding *first = entry->findings[0];
    add_title(page, entry);
    if (entry->detail == DETAIL_TITLE)
        return;
    if (entry->detail == DETAIL_REMEDY) {
        AUTO_ARRAY struct buffer remedy = {0};
        if (first->shortcut.count) {
            add_command(page, &first->shortcut);
            return;
        }
        buffer_add(&remedy, first->remedy.items, first->remedy.count);
        if (first->command.count && remedy.count)
            remedy.items[remedy.count - 1] = '.';
        add_paragraph(page, margin, &remedy, NULL);
        return;
    }
    AUTO_ARRAY struct buffer members = {0};
    if (entry->count > 1)
        add_members(page, entry, &members);
    add_paragraph(page, margin, &members, NULL);
    add_paragraph(page, margin, &first->evidence, NULL);
    AUTO_ARRAY struct buffer remedy = {0};
    if (first->shortcut.count) {
        buffer_add_text(&remedy, SHORTCUT_LEAD);
        add_paragraph(page, margin, &remedy, NULL);
        add_command(page, &first->shortcut);
        remedy.count = 0;
    }
    diagnosis_add_longer_way(&remedy, first);
    add_paragraph(page, margin, &remedy, NULL);
    add_command(page, &first->command);
}

static void add_summary(struct page *page) {
    const struct diagnosis *diagnosis = page->diagnosis;
    AUTO_ARRAY struct buffer summary = {0};
    diagnosis_add_summary(&summary, diagnosis);
    buffer_add(&page->text, summary.items, summary.count);
    end_line(page, summary.count, NULL);
}

// Where its first finding is nearly all of a cause, that one alone is shown.
static struct entry entry_for(const struct diagnosis_cause *cause) {
    struct entry entry = {cause->findings.items, cause->findings.count, cause->impact,
                          DETAIL_TITLE};
    const struct impact *first = &entry.findings[0]->impact;
    if (first->matters && first->scope == cause->impact.scope &&
        cause->impact.part - first->part <= cause->impact.whole / 100)
        return (struct entry){entry.findings, 1, *first, DETAIL_TITLE};
    while (entry.impact.scope == IMPACT_LEAVES && entry.count > 1 &&
           !entry.findings[entry.count - 1]->tally.leaf_samples)
        entry.count--;
    return entry;
}

typedef ARRAY(struct entry) entry_list;

static bool is_unnamed(const struct diagnosis_finding *finding) {
    enum reason_family family = reason_info(finding->reason)->family;
    return finding->tally.leaf_samples && family != FAMILY_LINE && family != FAMILY_DOUBT;
}

// What the entries leave out: first the unnamed leaves, so that the page accounts for them all.
static void add_rest(struct page *page, const entry_list *entries) {
    const struct diagnosis *diagnosis = page->diagnosis;
    uint64_t unnamed = 0;
    size_t modules = 0, others = 0;
    bool any_brief = false;
    for (size_t i = 0; i < diagnosis->causes.count; i++) {
        const struct diagnosis_cause *cause = &diagnosis->causes.items[i];
        any_brief |= i < entries->count && entries->items[i].detail != DETAIL_FULL;
        for (size_t j = i < entries->count ? entries->items[i].count : 0; j < cause->findings.count;
             j++) {
            const struct diagnosis_finding *finding = cause->findings.items[j];
            unnamed += is_unnamed(finding) ? finding->tally.leaf_samples : 0;
            *(is_unnamed(finding) ? &modules : &others) += 1;
        }
    }
    AUTO_ARRAY struct buffer line = {0};
    if (modules) {
        diagnosis_add_share(&line, unnamed, diagnosis->samples);
        buffer_format(&line, " %s in %zu module%s%s", entries->count ? "more" : "unnamed", modules,
                      plural(modules), others ? ", and " : "");
    }
    if (others)
        buffer_format(&line, "%zu lesser finding%s", others, plural(others));
    if (line.count)
        buffer_format(&line, "; --all lists %s.", modules + others == 1 ? "it" : "them");
    else if (any_brief)
        buffer_add_text(&line, "--all explains each of these.");
    if (line.count)
        end_line(page, 0, NULL);
    add_paragraph(page, "", &line, NULL);
}

static void lay_out(struct page *page, const entry_list *entries) {
    page->text.count = page->lines = 0;
    add_summary(page);
    ARRAY_EACH(entry, entries) {
        if (entry == entries->items || entry[-1].detail != DETAIL_TITLE)
            end_line(page, 0, NULL);
        add_entry(page, entry);
    }
    if (!page->style.all)
        add_rest(page, entries);
}

static bool fits(struct page *page, const entry_list *entries) {
    lay_out(page, entries);
    return page->lines <= LINES;
}

// The first entry is told in full, and the others get their titles. Then each in turn gets as much
// as there is room for, but no more than the one before it.
static void fit_to_screen(struct page *page, entry_list *entries) {
    if (entries->count)
        entries->items[0].detail = DETAIL_FULL;
    while (entries->count > MOST_NAMED && !fits(page, entries))
        entries->count--;
    for (size_t i = 1; i < entries->count; i++) {
        entries->items[i].detail = entries->items[i - 1].detail;
        while (entries->items[i].detail != DETAIL_TITLE && !fits(page, entries))
            entries->items[i].detail--;
    }
}

void diagnosis_write_text(const struct diagnosis *diagnosis, struct diagnosis_style style,
                          FILE *out) {
    struct page page = {.diagnosis = diagnosis, .style = style};
    AUTO_ARRAY entry_list entries = {0};
    if (style.all) {
        ARRAY_EACH(finding, &diagnosis->findings)
            array_push(&entries, (struct entry){(const struct diagnosis_finding *const *)finding, 1,
                                                (*finding)->impact, DETAIL_FULL});
    } else {
        ARRAY_EACH(cause, &diagnosis->causes)
            if (cause->impact.matters)
                array_push(&entries, entry_for(cause));
        fit_to_screen(&page, &entries);
    }
    lay_out(&page, &entries);
    fwrite(page.text.items, 1, page.text.count, out);
    array_deinit(&page.text);
}
