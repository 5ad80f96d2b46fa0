#include "triage/log/general/headline.h"

#include "base/list.h"
#include "triage/format/text.h"
#include "triage/log/general/stack.h"
#include "triage/name.h"

enum {
    MOST_PLACES = 3,
    DETAIL_LINES = 8, /* After a headline, in which more may be said of the failure. */
    /* Lines from a headline to its stack. A crash handler prints registers and the like first. */
    CRASH_REACH = 40,
    ERROR_REACH = 12,
    COMPLAINT_REACH = 2,
    PROSE_WORDS = 3,
};

typedef struct {
    LogShape shape;
    Captures captures;
    char *prefix;
    bool case_follows; /* The next line names the case. */
    bool needs_place;  /* Any numbered list looks like it. */
    bool sums_up;
    bool is_weak;
} Headline;

static void headline_clear(Headline *headline)
{
    captures_clear(&headline->captures);
    g_free(headline->prefix);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Headline, headline_clear)

/* Gives the offset in TEXT at which the first place stood, or -1. */
static gssize cut_places(const Excerpt *excerpt, GString *text, Captures *captures)
{
    gssize first = -1;
    LogMatch found;
    for (int i = 0; i < MOST_PLACES && excerpt_match(excerpt, SHAPE_PLACE, text->str, &found);
         i++) {
        if (captures->text[CAPTURE_FILE] && log_match_has(&found, CAPTURE_FILE) && i > 0)
            break;
        captures_keep(captures, &found);
        gssize offset = (gssize)excerpt_cut(text, &found);
        first = first < 0 ? offset : MIN(first, offset);
    }
    g_string_truncate(text, strlen(g_strchomp(text->str)));
    return first;
}

/* NULL if nothing else is left. */
static char *without_places(const Excerpt *excerpt, const char *text, Captures *captures)
{
    g_autoptr(GString) rest = g_string_new(text);
    cut_places(excerpt, rest, captures);
    if (g_str_has_suffix(rest->str, " ."))
        g_string_truncate(rest, rest->len - 1);
    while (rest->len && strchr(" :,", rest->str[rest->len - 1]))
        g_string_truncate(rest, rest->len - 1);
    return rest->len ? g_strdup(g_strchug(rest->str)) : NULL;
}

/* Some words are loggers' tags too, as in "[BUG]", so the whole line is tried after its body. */
static bool match_headline(const Excerpt *excerpt, const GString *text, size_t body,
                           Headline *headline, LogMatch *found)
{
    g_autofree char *prefix = g_strndup(text->str, body);
    bool is_routine = excerpt_match(excerpt, SHAPE_ROUTINE_LEVEL, prefix, NULL);
    for (LogShape shape = 0; shape <= (is_routine ? SHAPE_ALARM : SHAPE_COMPLAINT); shape++) {
        headline->shape = shape;
        if (excerpt_match(excerpt, shape, text->str + body, found) ||
            (body && shape < SHAPE_ERROR && excerpt_match(excerpt, shape, text->str, found)))
            return true;
    }
    return false;
}

/* In "IOError: fatal error in the pool", the words after the type are only its message. */
static void prefer_earlier_exception(const Excerpt *excerpt, const char *text, LogShape shape,
                                     LogMatch *found)
{
    LogMatch exception;
    if (shape < SHAPE_EXCEPTION && !log_match_has(found, CAPTURE_EXPRESSION) &&
        excerpt_match(excerpt, SHAPE_EXCEPTION, text, &exception) &&
        log_match_has(&exception, CAPTURE_KIND) &&
        exception.match.groups[0].start < found->match.groups[0].start)
        *found = exception;
}

/* "[BUG] Segmentation fault" tells only of a signal. */
static void reduce_to_signal(const Excerpt *excerpt, Headline *headline)
{
    char **text = headline->captures.text;
    LogMatch found;
    if (text[CAPTURE_EXPRESSION] || !text[CAPTURE_MESSAGE] || headline->shape > SHAPE_ALARM ||
        !excerpt_match(excerpt, SHAPE_SIGNAL, text[CAPTURE_MESSAGE], &found))
        return;
    captures_keep(&headline->captures, &found);
    g_clear_pointer(&text[CAPTURE_KIND], g_free);
    g_clear_pointer(&text[CAPTURE_MESSAGE], g_free);
    headline->shape = SHAPE_SIGNAL;
}

static bool parse_headline(const Excerpt *excerpt, int index, Headline *headline)
{
    const ExcerptLine *line = &excerpt->lines[index];
    if (!excerpt_match(excerpt, SHAPE_KEYWORDS, line->text, NULL) ||
        excerpt_match(excerpt, SHAPE_BENIGN, line->body, NULL))
        return false;
    g_autoptr(GString) text = g_string_new(line->text);
    gssize place = cut_places(excerpt, text, &headline->captures);
    size_t body = MIN(MIN((size_t)(line->body - line->text), (size_t)place), text->len);
    LogMatch found, function;
    if (!match_headline(excerpt, text, body, headline, &found))
        return false;
    prefer_earlier_exception(excerpt, text->str + body, headline->shape, &found);
    captures_keep(&headline->captures, &found);
    headline->sums_up = log_match_has(&found, CAPTURE_END);
    headline->is_weak = log_match_has(&found, CAPTURE_WEAK);
    headline->case_follows = log_match_has(&found, CAPTURE_CASE_FOLLOWS);
    headline->needs_place = log_match_has(&found, CAPTURE_NUMBERED);
    if (log_match_has(&found, CAPTURE_VAGUE))
        headline->captures.text[CAPTURE_VAGUE] = g_strdup("true");

    gssize start = found.match.groups[0].start - text->str;
    headline->prefix = g_strndup(text->str, place < 0 ? start : MIN(place, start));
    g_autofree char *between =
        place >= 0 && place < start ? g_strndup(text->str + place, start - place) : g_strdup("");
    if (excerpt_match(excerpt, SHAPE_FUNCTION, between, &function))
        captures_keep(&headline->captures, &function);
    reduce_to_signal(excerpt, headline);
    return true;
}

static bool says_what_failed(const Captures *captures)
{
    const char *expression = captures->text[CAPTURE_EXPRESSION];
    const char *message = captures->text[CAPTURE_MESSAGE];
    return (message && !g_str_has_suffix(message, ":")) || captures->text[CAPTURE_SIGNAL] ||
           (expression && !name_listed(expression, "0 false"));
}

static void move_capture(Captures *to, Captures *from, Capture group)
{
    if (!from->text[group])
        return;
    g_free(to->text[group]);
    to->text[group] = g_steal_pointer(&from->text[group]);
}

/* Reports often have a banner, and then a second headline with the details. False if LATER is of
 * another failure. */
static bool merge_headline(Headline *headline, Headline *later)
{
    Captures *ours = &headline->captures, *theirs = &later->captures;
    bool adds_check = theirs->text[CAPTURE_EXPRESSION] && !ours->text[CAPTURE_EXPRESSION] &&
                      headline->shape != SHAPE_SIGNAL;
    if (later->shape == SHAPE_CASE || (says_what_failed(ours) && !adds_check))
        return later->shape == SHAPE_SIGNAL ||
               (later->shape != SHAPE_CASE && !says_what_failed(theirs));
    if (later->shape == SHAPE_SIGNAL) {
        if (ours->text[CAPTURE_FILE] || headline->shape > SHAPE_ALARM)
            return true;
        g_clear_pointer(&ours->text[CAPTURE_KIND], g_free);
        headline->shape = SHAPE_SIGNAL;
    }
    if (adds_check)
        g_clear_pointer(&ours->text[CAPTURE_MESSAGE], g_free);
    if (later->shape == SHAPE_ERROR && ours->text[CAPTURE_KIND])
        g_clear_pointer(&theirs->text[CAPTURE_KIND], g_free);
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (!ours->text[group] || group == CAPTURE_KIND || group == CAPTURE_MESSAGE)
            move_capture(ours, theirs, group);
    return true;
}

/* A line that is no headline, frame or fact may be the message, or the name of the failed case. */
static void read_plain_line(const Excerpt *excerpt, const char *body, Headline *headline)
{
    char **text = headline->captures.text;
    Capture group = headline->case_follows && !text[CAPTURE_CASE] ? CAPTURE_CASE : CAPTURE_MESSAGE;
    if (says_what_failed(&headline->captures) ||
        excerpt_match(excerpt, SHAPE_HEADING, body, NULL) ||
        excerpt_match(excerpt, SHAPE_BOILERPLATE, body, NULL))
        return;
    g_autofree char *start = g_steal_pointer(&text[group]);
    g_autofree char *rest = without_places(excerpt, body, &headline->captures);
    text[group] = start && rest ? g_strconcat(start, " ", rest, NULL) : g_strdup(start ?: rest);
}

/* Gives the last line that is still part of the report. */
static int read_details(const StackSearch *search, Headline *headline)
{
    const Excerpt *excerpt = search->excerpt;
    int at = search->headline + 1;
    for (; at < excerpt->count && at <= search->headline + DETAIL_LINES; at++) {
        const ExcerptLine *line = &excerpt->lines[at];
        const char *body = MAX(line->body, log_text_skip_prefix(line->text, search->prefix));
        g_auto(Headline) later = {0};
        LogMatch found;
        if (excerpt_match(excerpt, SHAPE_TEST_START, line->text, NULL))
            break;
        if (excerpt_match(excerpt, SHAPE_FACT, body, &found)) {
            captures_keep(&headline->captures, &found);
        } else if (general_stack_is_frame(search, at) && !headline->case_follows) {
            break;
        } else if (parse_headline(excerpt, at, &later) && later.shape != SHAPE_COMPLAINT) {
            if (!merge_headline(headline, &later))
                break;
        } else {
            read_plain_line(excerpt, body, headline);
        }
        headline->case_follows &= !headline->captures.text[CAPTURE_CASE];
    }
    return at - 1;
}

/* Whether TEXT has several plain words in a row, outside quotes, which code does not. */
static bool is_prose(const char *text)
{
    g_autofree char *unquoted = g_strndup(text, strcspn(text, "\""));
    g_auto(GStrv) words = g_strsplit(unquoted, " ", -1);
    int in_a_row = 0;
    for (char **word = words; *word && in_a_row < PROSE_WORDS; word++)
        in_a_row = g_ascii_isalnum(**word) && !strpbrk(*word, "(>") ? in_a_row + 1 : 0;
    return in_a_row == PROSE_WORDS;
}

static Finding *make_finding(const Excerpt *excerpt, Headline *headline)
{
    static const char *const kinds[SHAPE_HEADLINE_COUNT] = {[SHAPE_FATAL] = "fatal error",
                                                            [SHAPE_EXCEPTION] = "error",
                                                            [SHAPE_CASE] = "failure",
                                                            [SHAPE_ERROR] = "error",
                                                            [SHAPE_COMPLAINT] = "failure"};
    char **text = headline->captures.text;
    if (headline->shape == SHAPE_SIGNAL)
        g_clear_pointer(&text[CAPTURE_MESSAGE], g_free);
    if (text[CAPTURE_MESSAGE] && !text[CAPTURE_FILE]) {
        g_autofree char *whole = g_steal_pointer(&text[CAPTURE_MESSAGE]);
        text[CAPTURE_MESSAGE] = without_places(excerpt, whole, &headline->captures);
    }
    if (!text[CAPTURE_KIND])
        text[CAPTURE_KIND] = g_strdup(text[CAPTURE_EXPRESSION] ? "assert" : kinds[headline->shape]);
    /* Such words are of many bugs, and so is a place in a helper that many tests share. */
    if (headline->shape >= SHAPE_EXCEPTION && !text[CAPTURE_VAGUE])
        text[CAPTURE_VAGUE] = g_strdup("true");
    Finding *finding = captures_to_finding(&headline->captures, FINDING_GENERAL);
    /* An expression is compared exactly, which would not do for a sentence with values in it. */
    finding->asserted &= !is_prose(finding->message);
    return finding;
}

static int stack_reach(LogShape shape)
{
    if (shape == SHAPE_COMPLAINT)
        return COMPLAINT_REACH;
    return shape <= SHAPE_SIGNAL ? CRASH_REACH : ERROR_REACH;
}

/* The last line of the registers, memory and the like that a crash handler prints after LAST. */
static int end_of_dump(const Excerpt *excerpt, int last)
{
    for (int at = last + 1; at < excerpt->count && at - last <= DETAIL_LINES; at++)
        if (excerpt_match(excerpt, SHAPE_DUMP, excerpt->lines[at].body, NULL))
            last = at;
    return last;
}

bool headline_read(const Excerpt *excerpt, int index, LogShape least, GeneralReport *report)
{
    g_auto(Headline) headline = {0};
    if (!parse_headline(excerpt, index, &headline) || headline.shape > least ||
        general_stack_is_known_frame(excerpt, index, headline.shape != SHAPE_SIGNAL))
        return false;
    bool case_follows = headline.case_follows;
    StackSearch search = {excerpt, index, headline.prefix, false};
    int details_end = headline.shape == SHAPE_COMPLAINT ? index : read_details(&search, &headline);
    search.headline += case_follows; /* A case's name with its place looks like a frame. */
    FoundStack stack = general_stack_near(&search, stack_reach(headline.shape));
    *report = (GeneralReport){headline.shape,
                              headline.sums_up,
                              headline.is_weak,
                              make_finding(excerpt, &headline),
                              index,
                              details_end,
                              MAX(details_end, stack.last)};
    if (headline.shape <= SHAPE_SIGNAL || stack.thread)
        report->last = end_of_dump(excerpt, report->last);
    report->finding->log_line = excerpt->lines[index].number;
    general_stack_give(stack.thread, report->finding);
    if (!headline.needs_place || report->finding->file || report->finding->stacks->len)
        return true;
    g_clear_pointer(&report->finding, finding_free);
    return false;
}

static size_t indent_of(const ExcerptLine *line)
{
    size_t indent = 0;
    for (const char *at = line->body; at > line->text && g_ascii_isspace(at[-1]); at--)
        indent++;
    return indent;
}

/* The line that the stack at FIRST hangs under: the nearest that is indented no further than its
 * heading, and less than the lines between them. -1 if there is none. */
static int line_above_stack(const Excerpt *excerpt, int first, bool has_heading)
{
    int best = first - 1 - has_heading;
    for (int at = best - 1; at >= 0 && first - at <= DETAIL_LINES; at--)
        if (indent_of(&excerpt->lines[at]) < indent_of(&excerpt->lines[best]))
            best = at;
    return best;
}

Finding *headline_above_stack(const Excerpt *excerpt, int first)
{
    bool has_heading =
        first > 0 && excerpt_match(excerpt, SHAPE_HEADING, excerpt->lines[first - 1].body, NULL);
    int index = line_above_stack(excerpt, first, has_heading);
    if (index < 0 || excerpt_match(excerpt, SHAPE_BENIGN, excerpt->lines[index].body, NULL))
        return NULL;
    g_auto(Headline) headline = {.shape = SHAPE_ERROR};
    g_autoptr(GString) text = g_string_new(excerpt->lines[index].body);
    gssize place = cut_places(excerpt, text, &headline.captures);
    if (place < 0 && !has_heading)
        return NULL;
    /* Before a place that the message follows stands only the program's name. */
    const char *message =
        text->str +
        (place > 0 && text->str[place] == ' ' && text->str[place + 1] != '.' ? place : 0);
    headline.captures.text[CAPTURE_MESSAGE] = without_places(excerpt, message, &headline.captures);
    Finding *finding = make_finding(excerpt, &headline);
    finding->log_line = excerpt->lines[index].number;
    return finding;
}
