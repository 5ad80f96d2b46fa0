/* Most reports in a long log are excused or dropped, and most frames of a huge one are past its
 * limits. So the lines of a stack are buffered as text, and parsed only when something needs them.
 */
#include "triage/log/report.h"

#include "base/list.h"
#include "triage/format/captures.h"
#include "triage/format/text.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signals.h"

enum {
    MOST_FRAMES = 256,
    MOST_STACKS = 64,
    MOST_UNKNOWN_LINES = 6,
    LINES_BEFORE = 3,
    MOST_SHAPES = 256,
    LONGEST_PREFIX = 256,
    MOST_BUFFERED = 64 * 1024,
};

struct LogReport {
    const LogFormat *first_format; /* The format that named the failure. */
    const LogFormat *format;       /* The one being read now. */
    char *prefix, *first_prefix;   /* What stood before the first line in each of those. */
    Captures captures;
    int64_t last_line, line_in_file;
    bool ended;

    GPtrArray *stacks; /* Thread. */
    Thread *stack;     /* The one that frames go to; NULL if the next frame starts one. */
    Thread *failing;
    int64_t last_index;
    GString *buffered_frames; /* Lines of frames, each ending in a NUL. */
    /* To save matching patterns, a line counts as a frame if it starts as the last frame did and
     * holds that rule's trigger. */
    guint frame_opening;
    const char *frame_trigger;

    GPtrArray *unknown_lines; /* Lines that may be the message. */
    GArray *shapes;           /* Of nearby lines. One whose shape recurs is routine output. */
    char *before;             /* The text before the report, for more shapes. */
};

static void start_stack(LogReport *report)
{
    if (report->stack && report->stack->frames->len == 0)
        return;
    guint count = report->stacks->len;
    if (count >= MOST_STACKS)
        g_ptr_array_remove_index(report->stacks,
                                 count - 1 - (report->stacks->pdata[count - 1] == report->failing));
    report->stack = thread_new();
    report->last_index = -1;
    g_ptr_array_add(report->stacks, report->stack);
}

static void take_heading(LogReport *report, const LogMatch *found)
{
    start_stack(report);
    g_autofree char *name = capture_text(found, CAPTURE_STACK);
    if (name) {
        const char *part = log_match_has(found, CAPTURE_PEER)     ? STACK_PEER
                           : log_match_has(found, CAPTURE_ORIGIN) ? STACK_ORIGIN
                                                                  : "";
        g_free(report->stack->name);
        report->stack->name = g_strconcat(part, name, NULL);
    }
    g_autofree char *thread = log_match_text(found, CAPTURE_THREAD);
    bool is_named = thread && g_str_equal(thread, report->captures.text[CAPTURE_THREAD] ?: "1") &&
                    report->format->role != LOG_ROLE_FAILURE && report->stacks->len > 1 &&
                    !((Thread *)report->stacks->pdata[0])->name;
    is_named |= thread && !g_strcmp0(thread, report->captures.text[CAPTURE_THREAD]);
    if (log_match_has(found, CAPTURE_CAUSE) ||
        (!report->failing && (is_named || log_match_has(found, CAPTURE_FAILING))))
        report->failing = report->stack;
}

/* A debugger prints the frame where it stopped, and then again as the first of the stack. */
static void restart_stack(LogReport *report, const Frame *first)
{
    GPtrArray *frames = report->stack->frames;
    if (frames->len == 1 && !g_strcmp0(((Frame *)frames->pdata[0])->function, first->function))
        g_ptr_array_set_size(frames, 0);
    else
        start_stack(report);
}

static void add_source_line(LogReport *report, const LogMatch *found)
{
    GPtrArray *frames = report->stack ? report->stack->frames : NULL;
    Frame *last = frames && frames->len ? frames->pdata[frames->len - 1] : NULL;
    if (last && !last->file)
        captures_fill_frame(found, last);
}

static void add_frame(LogReport *report, const LogMatch *found)
{
    Frame *frame = frame_new();
    captures_fill_frame(found, frame);
    if (!report->stack)
        start_stack(report);
    if (log_match_has(found, CAPTURE_INDEX)) {
        int64_t index = (int64_t)MIN(log_match_number(found, CAPTURE_INDEX, 10), G_MAXINT);
        if (report->stack->frames->len && (index == 0 || index < report->last_index))
            restart_stack(report, frame);
        report->last_index = index;
    }
    /* A return address of NAME+0 really belongs to the function before NAME, which ended in a call.
     */
    GPtrArray *frames = report->stack->frames;
    if (frames->len && log_match_has(found, CAPTURE_SYMBOL_OFFSET) && frame->symbol_offset == 0 &&
        !((Frame *)frames->pdata[frames->len - 1])->signal)
        g_clear_pointer(&frame->function, g_free);

    g_ptr_array_insert(frames, report->format->outermost_first ? 0 : -1, frame);
    if (frames->len > MOST_FRAMES)
        g_ptr_array_set_size(frames, MOST_FRAMES);
    if (report->format->from_handler)
        frames_mark_trampoline(frames);
}

static void take_frame(LogReport *report, const LogMatch *found)
{
    if (log_match_has(found, CAPTURE_CONTINUES))
        add_source_line(report, found);
    else if (!log_match_has(found, CAPTURE_FIRST) || !report->stack)
        add_frame(report, found);
}

static void parse_buffered_frames(LogReport *report)
{
    const GString *lines = report->buffered_frames;
    LogMatch found;
    for (const char *line = lines->str; line < lines->str + lines->len; line += strlen(line) + 1)
        if (log_rules_match(report->format->frames, line, &found))
            take_frame(report, &found);
    g_string_truncate(report->buffered_frames, 0);
}

static void buffer_frame(LogReport *report, const char *line)
{
    const Thread *stack = report->stack;
    bool is_surplus = stack && report->stacks->len >= MOST_STACKS && stack != report->failing;
    bool is_full = stack && stack->frames->len >= MOST_FRAMES && !report->format->outermost_first;
    if (is_surplus || is_full)
        return;
    g_string_append_len(report->buffered_frames, line, (gssize)strlen(line) + 1);
    if (report->buffered_frames->len > MOST_BUFFERED)
        parse_buffered_frames(report);
}

static void read_frame(LogReport *report, const char *text, const LogMatch *found)
{
    report->frame_opening = log_text_opening(text);
    report->frame_trigger =
        found->match.groups[0].start == text ? log_rule_trigger(found->rule) : NULL;
    if (log_report_has_stack(report))
        buffer_frame(report, text);
    else
        take_frame(report, found);
}

static bool is_another_frame(const LogReport *report, const char *text)
{
    return report->frame_trigger && log_text_opening(text) == report->frame_opening &&
           strstr(text, report->frame_trigger) && log_report_has_stack(report);
}

bool log_report_read(LogReport *report, const char *line, int64_t number, bool is_plain)
{
    const char *text = log_text_skip_prefix(line, report->prefix);
    LogMatch found;
    if (is_plain && is_another_frame(report, text)) {
        buffer_frame(report, text);
    } else if (log_rules_match(report->format->lines, text, &found)) {
        captures_keep(&report->captures, &found);
        if (log_match_has(&found, CAPTURE_STACK)) {
            parse_buffered_frames(report);
            take_heading(report, &found);
        }
        report->ended = log_match_has(&found, CAPTURE_END);
    } else if (log_rules_match(report->format->frames, text, &found)) {
        read_frame(report, text, &found);
    } else {
        return false;
    }
    report->last_line = number;
    return true;
}

void log_report_add_unknown_line(LogReport *report, const char *line)
{
    if (!report->format->text_follows)
        return;
    const char *text = log_text_skip_prefix(line, report->prefix);
    text += strspn(text, "# ");
    if (report->shapes->len < MOST_SHAPES / 2)
        g_array_append_vals(report->shapes, &(guint){log_text_shape(text)}, 1);
    if (*text && report->unknown_lines->len < MOST_UNKNOWN_LINES && report->stacks->len == 0)
        g_ptr_array_add(report->unknown_lines, g_strndup(text, CAPTURE_LONGEST));
}

/* The first unknown line that is unlike its neighbours and has no logger's tag, such as "[INFO]".
 */
static char *choose_message(LogReport *report)
{
    g_auto(GStrv) lines = g_strsplit(report->before ?: "", "\n", MOST_SHAPES / 2);
    for (char **earlier = lines; *earlier; earlier++) {
        guint shape = log_text_shape(log_text_skip_prefix(*earlier, report->first_prefix));
        g_array_append_val(report->shapes, shape);
    }
    each_in (const char, unknown, report->unknown_lines) {
        guint shape = log_text_shape(unknown), alike = 0;
        for (guint i = 0; i < report->shapes->len; i++)
            alike += g_array_index(report->shapes, guint, i) == shape;
        if (alike <= 1 && g_ascii_isalnum(unknown[strspn(unknown, "-=*_ `'\"(<!./:&")]) &&
            *unknown != '[' && *unknown != '{')
            return g_strdup(unknown);
    }
    return NULL;
}

static void begin(LogReport *report, const LogFormat *format, const char *line,
                  const LogMatch *first, int64_t number)
{
    parse_buffered_frames(report);
    report->frame_trigger = NULL;
    report->format = format;
    report->last_line = number;
    report->ended = false;
    report->stack = NULL;
    g_free(report->prefix);
    report->prefix = g_strndup(line, MIN(first->match.groups[0].start - line, LONGEST_PREFIX));
    if (format->role == LOG_ROLE_STACK)
        log_report_read(report, line, number, false);
}

static void read_lines_before(LogReport *report, const LogLine *line)
{
    g_autofree char *before = g_strndup(line->before, line->before_size);
    LogMatch found;
    for (int i = 0; i < LINES_BEFORE && *g_strchomp(before); i++) {
        char *newline = strrchr(before, '\n'), *last = newline ? newline + 1 : before;
        if (log_rules_match(report->first_format->before, last, &found)) {
            captures_keep(&report->captures, &found);
            return;
        }
        *last = '\0';
    }
}

LogReport *log_report_new(const LogFormat *format, const LogLine *line, const LogMatch *first)
{
    LogReport *report = g_new0(LogReport, 1);
    report->first_format = format;
    report->line_in_file = line->number_in_file;
    report->stacks = list_new(thread_free);
    report->buffered_frames = g_string_new(NULL);
    report->unknown_lines = list_new(g_free);
    report->shapes = g_array_new(false, false, sizeof(guint));
    captures_keep(&report->captures, first);
    if (format->before->len)
        read_lines_before(report, line);
    begin(report, format, line->text, first, line->number);
    if (format->text_follows) {
        report->before = g_strndup(line->before, line->before_size);
        report->first_prefix = g_strdup(report->prefix);
    }
    return report;
}

void log_report_free(LogReport *report)
{
    captures_clear(&report->captures);
    g_free(report->prefix);
    g_free(report->first_prefix);
    g_free(report->before);
    g_string_free(report->buffered_frames, true);
    g_ptr_array_unref(report->stacks);
    g_ptr_array_unref(report->unknown_lines);
    g_array_unref(report->shapes);
    g_free(report);
}

bool log_report_has_stack(const LogReport *report)
{
    each_in (Thread, stack, report->stacks)
        if (stack->frames->len)
            return true;
    return false;
}

bool log_report_continue(LogReport *report, const LogFormat *format, const char *line,
                         const LogMatch *first, int64_t number)
{
    /* A failed check ends in an abort or a trap, so a fault after one is a failure of its own. */
    g_autofree char *signal = log_match_text(first, CAPTURE_SIGNAL);
    LogRole role = report->first_format->role;
    bool was_signal = report->captures.text[CAPTURE_SIGNAL] || role != LOG_ROLE_FAILURE;
    if (!was_signal && signal && signal_is_fault(signal_parse(signal)) && format->lines->len)
        return false;
    if (report->first_format->role == LOG_ROLE_HINT && !report->captures.text[CAPTURE_EXPRESSION])
        return false;
    if (format == report->format && log_report_has_stack(report))
        return false;
    g_clear_pointer(&report->captures.text[CAPTURE_THREAD], g_free);
    captures_keep(&report->captures, first);
    begin(report, format, line, first, number);
    return true;
}

bool log_report_is_open(const LogReport *report, int64_t number)
{
    return !report->ended && number - report->last_line <= report->format->most_unknown_lines;
}

int64_t log_report_last_line(const LogReport *report)
{
    return report->last_line;
}

const char *log_report_thread(const LogReport *report)
{
    return report->captures.text[CAPTURE_THREAD];
}

bool log_report_is_complete(const LogReport *report)
{
    if (report->first_format->needs_stack && report->first_format == report->format)
        return log_report_has_stack(report);
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (report->captures.text[group])
            return true;
    return log_report_has_stack(report) || report->unknown_lines->len ||
           report->first_format->lines->len == 0 || report->first_format->role == LOG_ROLE_DEATH;
}

/* For a report with no stack, makes one frame of the function or offset that it names. */
static void add_only_frame(LogReport *report)
{
    char **captures = report->captures.text;
    if (log_report_has_stack(report) ||
        !(captures[CAPTURE_LAST_RESORT] || captures[CAPTURE_OFFSET]))
        return;
    Frame *frame = frame_new();
    frame->function =
        captures[CAPTURE_LAST_RESORT] ? name_demangle(captures[CAPTURE_LAST_RESORT]) : NULL;
    frame->module = g_strdup(captures[CAPTURE_MODULE]);
    frame->offset = g_ascii_strtoull(captures[CAPTURE_OFFSET] ?: "0", NULL, 16);
    start_stack(report);
    g_ptr_array_add(report->stack->frames, frame);
}

static void move_stacks(LogReport *report, Finding *finding)
{
    while (report->stacks->len) {
        Thread *stack = g_ptr_array_steal_index(report->stacks, 0);
        if (stack->frames->len)
            g_ptr_array_insert(finding->stacks, stack == report->failing ? 0 : -1, stack);
        else
            thread_free(stack);
    }
}

Finding *log_report_finish(LogReport *report)
{
    const LogFormat *format = report->first_format;
    char **text = report->captures.text;
    parse_buffered_frames(report);
    add_only_frame(report);
    text[CAPTURE_KIND] = text[CAPTURE_KIND] ?: g_strdup(format->kind);
    bool says_nothing = name_listed(text[CAPTURE_EXPRESSION] ?: "0", "0 false");
    if (!text[CAPTURE_MESSAGE] && says_nothing && text[CAPTURE_KIND])
        text[CAPTURE_MESSAGE] = choose_message(report);
    if (format->is_vague && !text[CAPTURE_VAGUE])
        text[CAPTURE_VAGUE] = g_strdup("true");

    Finding *finding = captures_to_finding(&report->captures, format->name);
    finding->log_line = report->line_in_file;
    move_stacks(report, finding);
    if (!*finding->message && format->role == LOG_ROLE_FAILURE) {
        g_free(finding->message);
        finding->message = g_strdup(format->name);
    }
    return finding;
}
