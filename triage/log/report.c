/* Most reports in a long log are excused or dropped, and most frames of a huge one are past its
 * limits. So the lines of a stack are only put by, and are taken apart when something needs them.
 */
#include "triage/log/report.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/log/text.h"
#include "triage/name.h"
#include "triage/signals.h"

enum {
    MOST_FRAMES = 256,
    MOST_STACKS = 64,
    MOST_OFFERS = 6,
    MOST_SHAPES = 256,
    LONGEST_PREFIX = 256,
    LONGEST_TEXT = 2048,
    MOST_PUT_BY = 64 * 1024,
};

struct LogReport {
    const LogFormat *opener;     /* The format that named the failure. */
    const LogFormat *format;     /* The one being read now. */
    char *prefix, *first_prefix; /* What stood before the first line in each of those. */
    char *facts[CAPTURE_TEXT_COUNT];
    int64_t last_line, line_in_file;
    bool ended;

    GPtrArray *stacks; /* Thread. */
    Thread *stack;     /* The one that frames go to; NULL if the next frame starts one. */
    Thread *failing;
    int64_t last_index;
    GString *put_by; /* Lines of frames, each ending in a NUL. */
    /* A line that opens as the last frame did, and has its rule's trigger, is taken for another. */
    guint frame_opening;
    const char *frame_trigger;

    GPtrArray *offers; /* Lines that may be the message. */
    GArray *shapes;    /* Of the lines around, to tell the message from other threads' chatter. */
    char *before;      /* The text that led up to it, for the same. */
};

static char *bounded_text(const LogMatch *found, Capture group)
{
    char *text = log_match_text(found, group);
    if (text && strlen(text) > LONGEST_TEXT)
        text[LONGEST_TEXT] = '\0';
    return text;
}

static void take_facts(LogReport *report, const LogMatch *found)
{
    if (log_match_has(found, CAPTURE_CAUSE)) {
        g_clear_pointer(&report->facts[CAPTURE_KIND], g_free);
        g_clear_pointer(&report->facts[CAPTURE_MESSAGE], g_free);
    }
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (!report->facts[group] &&
            !(group == CAPTURE_THREAD && log_match_has(found, CAPTURE_STACK)))
            report->facts[group] = bounded_text(found, group);
}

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
    g_autofree char *name = bounded_text(found, CAPTURE_STACK);
    if (name) {
        const char *part = log_match_has(found, CAPTURE_PEER)     ? STACK_PEER
                           : log_match_has(found, CAPTURE_ORIGIN) ? STACK_ORIGIN
                                                                  : "";
        g_free(report->stack->name);
        report->stack->name = g_strconcat(part, name, NULL);
    }
    g_autofree char *thread = log_match_text(found, CAPTURE_THREAD);
    bool is_named = thread && g_str_equal(thread, report->facts[CAPTURE_THREAD] ?: "1") &&
                    report->format->role != LOG_ROLE_FAILURE && report->stacks->len > 1 &&
                    !((Thread *)report->stacks->pdata[0])->name;
    is_named |= thread && !g_strcmp0(thread, report->facts[CAPTURE_THREAD]);
    if (log_match_has(found, CAPTURE_CAUSE) ||
        (!report->failing && (is_named || log_match_has(found, CAPTURE_FAILING))))
        report->failing = report->stack;
}

static Frame *frame_from_match(const LogMatch *found)
{
    Frame *frame = frame_new();
    g_autofree char *function = bounded_text(found, CAPTURE_FUNCTION);
    if (function && name_is_known(function))
        frame->function = name_demangle(function);
    frame->file = bounded_text(found, CAPTURE_FILE);
    frame->line = (int)MIN(log_match_number(found, CAPTURE_LINE, 10), G_MAXINT);
    frame->module = bounded_text(found, CAPTURE_MODULE);
    frame->offset = log_match_number(found, CAPTURE_OFFSET, 16);
    frame->symbol_offset = log_match_number(found, CAPTURE_SYMBOL_OFFSET, 16) +
                           log_match_number(found, CAPTURE_SYMBOL_DECIMAL, 10);
    frame->signal = log_match_has(found, CAPTURE_SIGNAL);
    return frame;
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

static void add_place(LogReport *report, const LogMatch *found)
{
    GPtrArray *frames = report->stack ? report->stack->frames : NULL;
    Frame *last = frames && frames->len ? frames->pdata[frames->len - 1] : NULL;
    if (last && !last->file) {
        last->file = bounded_text(found, CAPTURE_FILE);
        last->line = (int)MIN(log_match_number(found, CAPTURE_LINE, 10), G_MAXINT);
    }
}

static void add_frame(LogReport *report, const LogMatch *found)
{
    Frame *frame = frame_from_match(found);
    if (!report->stack)
        start_stack(report);
    if (log_match_has(found, CAPTURE_INDEX)) {
        int64_t index = (int64_t)MIN(log_match_number(found, CAPTURE_INDEX, 10), G_MAXINT);
        if (report->stack->frames->len && (index == 0 || index < report->last_index))
            restart_stack(report, frame);
        report->last_index = index;
    }
    /* A return address at a function's very start follows a call that ends the one before. */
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
        add_place(report, found);
    else if (!log_match_has(found, CAPTURE_FIRST) || !report->stack)
        add_frame(report, found);
}

static void take_put_by(LogReport *report)
{
    const GString *lines = report->put_by;
    LogMatch found;
    for (const char *line = lines->str; line < lines->str + lines->len; line += strlen(line) + 1)
        if (log_rules_match(report->format->frames, line, &found))
            take_frame(report, &found);
    g_string_truncate(report->put_by, 0);
}

static void put_by(LogReport *report, const char *line)
{
    const Thread *stack = report->stack;
    bool is_surplus = stack && report->stacks->len >= MOST_STACKS && stack != report->failing;
    bool is_full = stack && stack->frames->len >= MOST_FRAMES && !report->format->outermost_first;
    if (is_surplus || is_full)
        return;
    g_string_append_len(report->put_by, line, (gssize)strlen(line) + 1);
    if (report->put_by->len > MOST_PUT_BY)
        take_put_by(report);
}

static void read_frame(LogReport *report, const char *text, const LogMatch *found)
{
    report->frame_opening = log_text_opening(text);
    report->frame_trigger =
        found->match.groups[0].start == text ? log_rule_trigger(found->rule) : NULL;
    if (log_report_has_stack(report))
        put_by(report, text);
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
        put_by(report, text);
    } else if (log_rules_match(report->format->lines, text, &found)) {
        take_facts(report, &found);
        if (log_match_has(&found, CAPTURE_STACK)) {
            take_put_by(report);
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

void log_report_offer(LogReport *report, const char *line)
{
    if (!report->format->text_follows)
        return;
    const char *text = log_text_skip_prefix(line, report->prefix);
    text += strspn(text, "# ");
    if (report->shapes->len < MOST_SHAPES / 2)
        g_array_append_vals(report->shapes, &(guint){log_text_shape(text)}, 1);
    if (*text && report->offers->len < MOST_OFFERS && report->stacks->len == 0)
        g_ptr_array_add(report->offers, g_strndup(text, LONGEST_TEXT));
}

/* The first line offered that is not like those around it, and carries no logger's tag. */
static char *choose_offer(LogReport *report)
{
    g_auto(GStrv) lines = g_strsplit(report->before ?: "", "\n", MOST_SHAPES / 2);
    for (char **earlier = lines; *earlier; earlier++) {
        guint shape = log_text_shape(log_text_skip_prefix(*earlier, report->first_prefix));
        g_array_append_val(report->shapes, shape);
    }
    each_in (const char, offer, report->offers) {
        guint shape = log_text_shape(offer), alike = 0;
        for (guint i = 0; i < report->shapes->len; i++)
            alike += g_array_index(report->shapes, guint, i) == shape;
        if (alike <= 1 && *offer != '[' && *offer != '{')
            return g_strdup(offer);
    }
    return NULL;
}

static void begin(LogReport *report, const LogFormat *format, const char *line,
                  const LogMatch *first, int64_t number)
{
    take_put_by(report);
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

LogReport *log_report_new(const LogFormat *format, const LogLine *line, const LogMatch *first)
{
    LogReport *report = g_new0(LogReport, 1);
    report->opener = format;
    report->line_in_file = line->number_in_file;
    report->stacks = list_new(thread_free);
    report->put_by = g_string_new(NULL);
    report->offers = list_new(g_free);
    report->shapes = g_array_new(false, false, sizeof(guint));
    take_facts(report, first);
    begin(report, format, line->text, first, line->number);
    if (format->text_follows) {
        report->before = g_strndup(line->before, line->before_size);
        report->first_prefix = g_strdup(report->prefix);
    }
    return report;
}

void log_report_free(LogReport *report)
{
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        g_free(report->facts[group]);
    g_free(report->prefix);
    g_free(report->first_prefix);
    g_free(report->before);
    g_string_free(report->put_by, true);
    g_ptr_array_unref(report->stacks);
    g_ptr_array_unref(report->offers);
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
    bool was_signal = report->facts[CAPTURE_SIGNAL] || report->opener->role != LOG_ROLE_FAILURE;
    if (!was_signal && signal && signal_is_fault(signal_parse(signal)) && format->lines->len)
        return false;
    if (report->opener->role == LOG_ROLE_HINT && !report->facts[CAPTURE_EXPRESSION])
        return false;
    if (format == report->format && log_report_has_stack(report))
        return false;
    g_clear_pointer(&report->facts[CAPTURE_THREAD], g_free);
    take_facts(report, first);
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
    return report->facts[CAPTURE_THREAD];
}

bool log_report_is_whole(const LogReport *report)
{
    if (report->opener->needs_stack && report->opener == report->format)
        return log_report_has_stack(report);
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (report->facts[group])
            return true;
    return log_report_has_stack(report) || report->opener->lines->len == 0 ||
           report->opener->role == LOG_ROLE_DEATH;
}

/* What the report says of the place, for when it has no stack. */
static void add_only_frame(LogReport *report)
{
    char **facts = report->facts;
    if (log_report_has_stack(report) || !(facts[CAPTURE_LAST_RESORT] || facts[CAPTURE_OFFSET]))
        return;
    Frame *frame = frame_new();
    frame->function = facts[CAPTURE_LAST_RESORT] ? name_demangle(facts[CAPTURE_LAST_RESORT]) : NULL;
    frame->module = g_strdup(facts[CAPTURE_MODULE]);
    frame->offset = g_ascii_strtoull(facts[CAPTURE_OFFSET] ?: "0", NULL, 16);
    start_stack(report);
    g_ptr_array_add(report->stack->frames, frame);
}

static void move_stacks(LogReport *report, Finding *finding)
{
    add_only_frame(report);
    while (report->stacks->len) {
        Thread *stack = g_ptr_array_steal_index(report->stacks, 0);
        if (stack->frames->len)
            g_ptr_array_insert(finding->stacks, stack == report->failing ? 0 : -1, stack);
        else
            thread_free(stack);
    }
}

static void settle_facts(LogReport *report)
{
    char **facts = report->facts;
    if (!facts[CAPTURE_KIND])
        facts[CAPTURE_KIND] = g_strdup(report->opener->kind);
    if (!facts[CAPTURE_MESSAGE] && !facts[CAPTURE_EXPRESSION])
        facts[CAPTURE_MESSAGE] = choose_offer(report);
    if (facts[CAPTURE_EXPRESSION] && facts[CAPTURE_MESSAGE] && !facts[CAPTURE_DETAIL])
        facts[CAPTURE_DETAIL] = g_steal_pointer(&facts[CAPTURE_MESSAGE]);

    int signal = facts[CAPTURE_SIGNAL]
                     ? signal_parse(facts[CAPTURE_SIGNAL])
                     : (int)g_ascii_strtoull(facts[CAPTURE_SIGNAL_HEX] ?: "", NULL, 16);
    if (signal_name(signal)) {
        g_free(facts[CAPTURE_SIGNAL]);
        facts[CAPTURE_SIGNAL] = g_strdup(signal_name(signal));
    }
    g_clear_pointer(&facts[CAPTURE_SIGNAL_HEX], g_free);
}

Finding *log_report_finish(LogReport *report)
{
    char **facts = report->facts;
    Finding *finding = finding_new();
    take_put_by(report);
    settle_facts(report);
    move_stacks(report, finding);
    finding->format = g_strdup(report->opener->name);
    finding->log_line = report->line_in_file;
    finding->asserted = facts[CAPTURE_EXPRESSION] != NULL;
    finding->message = g_strdup(facts[CAPTURE_EXPRESSION] ?: facts[CAPTURE_MESSAGE]
                                ?: facts[CAPTURE_KIND] ?: facts[CAPTURE_SIGNAL] ?: "");
    if (!*finding->message && report->opener->role == LOG_ROLE_FAILURE) {
        g_free(finding->message);
        finding->message = g_strdup(report->opener->name);
    }
    finding->function = g_steal_pointer(&facts[CAPTURE_FUNCTION]);
    finding->file = g_steal_pointer(&facts[CAPTURE_FILE]);
    finding->line = (int)MIN(g_ascii_strtoull(facts[CAPTURE_LINE] ?: "", NULL, 10), G_MAXINT);

    static const Capture used[] = {CAPTURE_EXPRESSION, CAPTURE_MESSAGE, CAPTURE_LINE,
                                   CAPTURE_LAST_RESORT};
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        g_clear_pointer(&facts[used[i]], g_free);
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (facts[group])
            g_hash_table_insert(finding->fields, g_strdup(capture_name(group)),
                                g_steal_pointer(&facts[group]));
    return finding;
}
