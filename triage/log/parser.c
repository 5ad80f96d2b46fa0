/* Tests crash on purpose, and harnesses print what they catch, so a report alone does not prove a
 * failure. The harness's next lines decide. A failed test confirms the reports before it. A pass
 * excuses them, depending on what passed:
 *
 *   one case       excuses only hints, which are reports that passing runs print too;
 *   a suite        also excuses a report whose process was not seen to die;
 *   a step         (an exit status of 0) also excuses one whose process died;
 *   the whole run  also excuses one that a failed step followed. */
#include "triage/log/parser.h"

#include "base/list.h"

enum {
    MOST_REPORTS = 32,
    DEATH_DISTANCE = 200,  /* Lines from a report to the notice of its process's death. */
    HINT_DISTANCE = 100,   /* Lines from a hint to the failure that it explains. */
    EXPECTED_DISTANCE = 2, /* Lines from "should panic" to the panic. */
    CASE_DISTANCE = 4,     /* Lines from a failed case to its exception. */
    NEARBY_LINES = 10,     /* So few lines count as adjacent, as a hint to the log's end. */
};

typedef enum {
    REPORT_OPEN,
    REPORT_CONFIRMED,
    REPORT_EXCUSED,
    REPORT_EXPECTED,
} ReportState;

typedef struct {
    LogReport *report;
    HarnessResult excused_by; /* The weakest pass that excuses it. */
    ReportState state;
    LogRole role;
    bool is_hint;      /* It counts only if a failure follows it closely, or the log ends. */
    bool is_followed;  /* By a failure, within HINT_DISTANCE. */
    bool is_announced; /* It is what the harness printed under a failed case. */
} FormatCandidate;

/* What the harness has said so far. */
typedef struct {
    bool ends_in_failure;
    bool case_failed, step_failed;
    int64_t passed_until; /* A log that ends by this line ends in a pass. */
} HarnessSummary;

struct LogParser {
    const LogFormats *formats;
    GPtrArray *candidates;
    FormatCandidate *current;
    int64_t expected_until, announced_until;
    HarnessSummary summary;
    bool is_near_end;
    ScanLevel level;
};

static void candidate_free(FormatCandidate *candidate)
{
    log_report_free(candidate->report);
    g_free(candidate);
}

LogParser *log_parser_new(const LogFormats *formats)
{
    LogParser *parser = g_new0(LogParser, 1);
    parser->formats = formats;
    parser->candidates = list_new(candidate_free);
    return parser;
}

static bool is_reading(const LogParser *parser, int64_t number)
{
    return parser->current && log_report_is_open(parser->current->report, number);
}

bool log_parser_wants_line(const LogParser *parser, int64_t number)
{
    return is_reading(parser, number) || parser->formats->every_line;
}

const Triggers *log_parser_triggers(const LogParser *parser)
{
    return parser->formats->triggers[parser->level];
}

/* Passes are common, so they are sought only while they could change something. */
static void choose_scan_level(LogParser *parser)
{
    parser->level = parser->is_near_end               ? SCAN_CASES
                    : parser->summary.ends_in_failure ? SCAN_PASSES
                                                      : SCAN_FAILURES;
    each_in (const FormatCandidate, candidate, parser->candidates)
        if (candidate->state == REPORT_OPEN)
            parser->level =
                MAX(parser->level,
                    candidate->excused_by == HARNESS_CASE_PASSED ? SCAN_CASES : SCAN_PASSES);
}

bool log_parser_sees_failure(const LogParser *parser)
{
    return parser->summary.ends_in_failure ||
           (parser->current && parser->current->role == LOG_ROLE_DEATH);
}

void log_parser_near_end(LogParser *parser)
{
    parser->is_near_end = true;
    choose_scan_level(parser);
}

static void mark_expected(LogParser *parser, const LogMatch *found, int64_t number)
{
    g_autofree char *thread = log_match_text(found, CAPTURE_THREAD);
    if (!thread)
        parser->expected_until = number + EXPECTED_DISTANCE;
    each_in (FormatCandidate, candidate, parser->candidates)
        if (thread && !g_strcmp0(thread, log_report_thread(candidate->report)))
            candidate->state = REPORT_EXPECTED;
}

/* A pass ends the log only if no more cases follow it, nor many lines after a step's pass.
 * Otherwise the log may have been cut off.
 */
static void update_summary(LogParser *parser, HarnessResult result, int64_t number)
{
    HarnessSummary *summary = &parser->summary;
    if (result != HARNESS_CASE_PASSED)
        summary->ends_in_failure = result >= HARNESS_STEP_FAILED;
    summary->case_failed |= result == HARNESS_FAILED;
    if (result == HARNESS_STEP_FAILED || result == HARNESS_RUN_PASSED)
        summary->step_failed = result == HARNESS_STEP_FAILED;
    if (!parser->is_near_end)
        return;
    if (result == HARNESS_STEP_PASSED)
        summary->passed_until = MAX(summary->passed_until, number + NEARBY_LINES);
    else
        summary->passed_until = result == HARNESS_CASE_PASSED ? 0 : INT64_MAX;
}

static LogEnding ending_of(const HarnessSummary *summary, int64_t line_count)
{
    if (summary->ends_in_failure)
        return ENDING_FAILED;
    if (!summary->passed_until || line_count > summary->passed_until)
        return ENDING_OPEN;
    return summary->case_failed || summary->step_failed ? ENDING_MIXED : ENDING_PASSED;
}

static void apply_harness_result(LogParser *parser, HarnessResult result, int64_t number)
{
    bool is_failure = result >= HARNESS_STEP_FAILED;
    update_summary(parser, result, number);
    parser->announced_until = result == HARNESS_FAILED ? number + CASE_DISTANCE : 0;
    each_in (FormatCandidate, candidate, parser->candidates) {
        /* Programs log "FAILED" too, and that must not keep a hint alive in a run that passed. */
        if (candidate->is_hint && candidate->state == REPORT_CONFIRMED &&
            result == HARNESS_RUN_PASSED)
            candidate->state = REPORT_EXCUSED;
        if (candidate->state != REPORT_OPEN)
            continue;
        candidate->is_followed |=
            is_failure && number - log_report_last_line(candidate->report) <= HINT_DISTANCE;
        if (result == HARNESS_FAILED)
            candidate->state = REPORT_CONFIRMED;
        else if (result == HARNESS_STEP_FAILED)
            candidate->excused_by = HARNESS_RUN_PASSED;
        else if (result >= candidate->excused_by)
            candidate->state = REPORT_EXCUSED;
    }
}

static bool read_harness_line(LogParser *parser, const LogLine *line, bool non_results)
{
    each_in (HarnessPattern, pattern, parser->formats->harness_patterns) {
        LogMatch found;
        if (!(line->trigger_bits & pattern->bit) ||
            (pattern->result >= HARNESS_EXPECTED) != non_results ||
            !log_rules_match(pattern->rules, line->text, &found))
            continue;
        if (pattern->result == HARNESS_EXPECTED)
            mark_expected(parser, &found, line->number);
        else
            apply_harness_result(parser, pattern->result, line->number);
        return true;
    }
    return false;
}

static void leave_current(LogParser *parser)
{
    if (parser->current && !log_report_is_complete(parser->current->report))
        g_ptr_array_remove(parser->candidates, parser->current);
    parser->current = NULL;
}

/* Drops the report that is least likely to be the cause: one that was excused, else the oldest hint
 * that no failure followed, else the newest hint. False if there is none. */
static bool make_room(LogParser *parser)
{
    if (parser->candidates->len < MOST_REPORTS)
        return true;
    FormatCandidate *idle = NULL, *newest = NULL;
    each_in (FormatCandidate, candidate, parser->candidates) {
        if (candidate->state >= REPORT_EXCUSED)
            return g_ptr_array_remove(parser->candidates, candidate);
        if (!candidate->is_hint || candidate == parser->candidates->pdata[0])
            continue;
        newest = candidate;
        idle = idle || candidate->is_followed ? idle : candidate;
    }
    return g_ptr_array_remove(parser->candidates, idle ?: newest);
}

static bool join_current(LogParser *parser, const LogFormat *format, const LogLine *line,
                         const LogMatch *found)
{
    FormatCandidate *candidate = parser->current;
    if (!candidate || candidate->state == REPORT_EXCUSED)
        return false;
    bool is_complete = log_report_is_complete(candidate->report);
    int64_t distance = line->number - log_report_last_line(candidate->report);
    if ((!is_complete && candidate->role != LOG_ROLE_DEATH) ||
        distance > (candidate->is_hint || !is_complete ? NEARBY_LINES : DEATH_DISTANCE) ||
        !log_report_continue(candidate->report, format, line->text, found, line->number))
        return false;
    if (format->role == LOG_ROLE_DEATH) {
        candidate->excused_by = MAX(candidate->excused_by, HARNESS_STEP_PASSED);
        candidate->is_hint = false;
    }
    return true;
}

static void open_report(LogParser *parser, const LogFormat *format, const LogLine *line,
                        const LogMatch *found)
{
    bool is_hint = format->role == LOG_ROLE_STACK || format->role == LOG_ROLE_HINT;
    bool follows = format->role == LOG_ROLE_DEATH || format->role == LOG_ROLE_STACK;
    if (follows && join_current(parser, format, line, found))
        return;
    leave_current(parser);
    if (!make_room(parser))
        return;
    parser->current = g_new(FormatCandidate, 1);
    *parser->current = (FormatCandidate){
        .report = log_report_new(format, line, found),
        .excused_by = is_hint ? HARNESS_CASE_PASSED : HARNESS_SUITE_PASSED,
        .state = line->number <= parser->expected_until ? REPORT_EXPECTED : REPORT_OPEN,
        .role = format->role,
        .is_hint = is_hint,
        .is_announced = line->number <= parser->announced_until,
    };
    parser->expected_until = 0;
    g_ptr_array_add(parser->candidates, parser->current);
}

static bool read_start(LogParser *parser, const LogLine *line)
{
    if (!(line->trigger_bits & parser->formats->format_bits) && !parser->formats->every_line)
        return false;
    /* A hint, or a doubtful start, must not interrupt the report of a certain failure. */
    bool is_busy = is_reading(parser, line->number) && !parser->current->is_hint &&
                   parser->current->state == REPORT_OPEN &&
                   log_report_is_complete(parser->current->report);
    each_in (LogFormat, format, parser->formats->formats) {
        if (format->bit && !(line->trigger_bits & format->bit))
            continue;
        LogMatch found;
        bool is_doubtful =
            format->role == LOG_ROLE_HINT ||
            (format->role == LOG_ROLE_FAILURE && format->needs_stack && is_busy &&
             line->number - log_report_last_line(parser->current->report) <= NEARBY_LINES);
        if ((is_busy && is_doubtful) || !log_rules_match(format->start, line->text, &found))
            continue;
        open_report(parser, format, line, &found);
        return true;
    }
    return false;
}

void log_parser_read(LogParser *parser, const LogLine *line)
{
    bool reading = is_reading(parser, line->number);
    bool is_plain =
        !(line->trigger_bits & parser->formats->decisive_bits) && !parser->formats->every_line;
    if (reading && log_report_read(parser->current->report, line->text, line->number, is_plain))
        return;
    if (line->trigger_bits || parser->formats->every_line) {
        read_harness_line(parser, line, true);
        if (read_start(parser, line) || read_harness_line(parser, line, false)) {
            choose_scan_level(parser);
            return;
        }
    }
    if (reading)
        log_report_add_unknown_line(parser->current->report, line->text);
}

static const Frame *top_frame(const Finding *finding)
{
    const Thread *stack = finding->stacks->len ? finding->stacks->pdata[0] : NULL;
    return stack && stack->frames->len ? stack->frames->pdata[0] : NULL;
}

static guint depth(const Finding *finding)
{
    return finding->stacks->len ? ((Thread *)finding->stacks->pdata[0])->frames->len : 0;
}

/* Harnesses repeat a report in their summary, and a crash file repeats the log's banner. */
static bool is_repeat(const Finding *a, const Finding *b)
{
    const Frame *top_a = top_frame(a), *top_b = top_frame(b);
    return !g_strcmp0(a->format, b->format) && !g_strcmp0(a->message, b->message) &&
           !g_strcmp0(a->file, b->file) && a->line == b->line &&
           (!top_a || !top_b || a->file ||
            (!g_strcmp0(top_a->function, top_b->function) && top_a->offset == top_b->offset &&
             (depth(a) == 1 || depth(a) == depth(b))));
}

static void add_finding(Evidence *evidence, Finding *finding)
{
    each_in (Finding, earlier, evidence->findings) {
        if (!is_repeat(earlier, finding))
            continue;
        if (depth(earlier) <= 1 && depth(finding) > depth(earlier)) {
            GPtrArray *fuller = finding->stacks;
            finding->stacks = earlier->stacks;
            earlier->stacks = fuller;
        }
        finding_free(finding);
        return;
    }
    g_ptr_array_add(evidence->findings, finding);
}

/* Higher for a report that more surely shows the failure; 0 for one that does not count. */
static int certainty(const LogParser *parser, const FormatCandidate *candidate, int64_t line_count)
{
    if (candidate->state == REPORT_EXPECTED)
        return 0;
    if (candidate->state == REPORT_EXCUSED)
        return parser->summary.ends_in_failure && !candidate->is_hint ? 1 : 0;
    if (!candidate->is_hint)
        return 4;
    bool is_last = line_count - log_report_last_line(candidate->report) <= NEARBY_LINES;
    return candidate->is_followed || is_last ? 2 + candidate->is_announced : 0;
}

void log_parser_finish(LogParser *parser, int64_t line_count, Evidence *evidence)
{
    leave_current(parser);
    int most = 1;
    each_in (FormatCandidate, candidate, parser->candidates)
        most = MAX(most, certainty(parser, candidate, line_count));
    each_in (FormatCandidate, candidate, parser->candidates)
        if (certainty(parser, candidate, line_count) == most)
            add_finding(evidence, log_report_finish(candidate->report));
    evidence->ending = ending_of(&parser->summary, line_count);
    g_ptr_array_unref(parser->candidates);
    g_free(parser);
}
