/* Tests crash on purpose, and harnesses print what they catch, so a report alone does not prove a
 * failure. What follows it decides. A test's failure confirms the reports before it. A pass excuses
 * them, if it covers enough: one case's pass excuses only a hint, a suite's any report whose
 * process was not seen to die, an exit status of 0 those too, and the whole run's success even one
 * that a bad exit status followed. */
#include "triage/log/parser.h"

#include "base/list.h"

enum {
    MOST_REPORTS = 32,
    DEATH_REACH = 200,  /* Lines from a report to the notice of its process's death. */
    HINT_REACH = 100,   /* Lines from a hint to the verdict that it explains. */
    EXPECTED_REACH = 2, /* Lines from "should panic" to the panic. */
    NO_TESTS_REACH = 3, /* Lines from "0 tests" to the pass that is about them. */
    ENDING = 10,        /* A hint this near the log's end is what ended the run. */
};

typedef enum {
    STANDING_OPEN,
    STANDING_CONFIRMED,
    STANDING_EXCUSED,
    STANDING_EXPECTED,
} Standing;

typedef struct {
    LogReport *report;
    HarnessResult excused_by; /* The least pass that excuses it. */
    Standing standing;
    LogRole role;
    bool is_hint; /* It counts only if a failure follows it closely, or the log ends. */
    bool is_followed;
} Entry;

/* What the verdicts so far add up to. */
typedef struct {
    bool ends_in_failure;
    bool case_failed, step_failed;
    bool has_tested;
    int64_t no_tests_until; /* 0 unless a harness said that it ran none. */
    int64_t passed_until;   /* A log that ends by this line ends in a pass. */
} Account;

struct LogParser {
    const LogFormats *formats;
    GPtrArray *entries;
    Entry *current;
    int64_t expected_until;
    Account account;
    bool is_near_end;
    ScanLevel level;
};

static void entry_free(Entry *entry)
{
    log_report_free(entry->report);
    g_free(entry);
}

LogParser *log_parser_new(const LogFormats *formats)
{
    LogParser *parser = g_new0(LogParser, 1);
    parser->formats = formats;
    parser->entries = list_new(entry_free);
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
                    : parser->account.ends_in_failure ? SCAN_PASSES
                                                      : SCAN_FAILURES;
    each_in (const Entry, entry, parser->entries)
        if (entry->standing == STANDING_OPEN)
            parser->level = MAX(
                parser->level, entry->excused_by == HARNESS_CASE_PASSED ? SCAN_CASES : SCAN_PASSES);
}

void log_parser_near_end(LogParser *parser)
{
    parser->is_near_end = true;
    choose_scan_level(parser);
}

static void expect(LogParser *parser, const LogMatch *found, int64_t number)
{
    g_autofree char *thread = log_match_text(found, CAPTURE_THREAD);
    if (!thread)
        parser->expected_until = number + EXPECTED_REACH;
    each_in (Entry, entry, parser->entries)
        if (thread && !g_strcmp0(thread, log_report_thread(entry->report)))
            entry->standing = STANDING_EXPECTED;
}

/* A log that goes on to more cases after a pass, or far beyond one step's, may have been cut off.
 */
static void take_account(LogParser *parser, HarnessResult result, int64_t number)
{
    Account *account = &parser->account;
    if (result != HARNESS_CASE_PASSED)
        account->ends_in_failure = result >= HARNESS_STEP_FAILED;
    account->case_failed |= result == HARNESS_FAILED;
    if (result == HARNESS_STEP_FAILED || result == HARNESS_RUN_PASSED)
        account->step_failed = result == HARNESS_STEP_FAILED;
    if (!parser->is_near_end)
        return;
    account->has_tested |= result <= HARNESS_SUITE_PASSED && number > account->no_tests_until;
    if (result == HARNESS_STEP_PASSED)
        account->passed_until = MAX(account->passed_until, number + ENDING);
    else
        account->passed_until = result == HARNESS_CASE_PASSED ? 0 : INT64_MAX;
}

static LogEnding ending_of(const Account *account, int64_t line_count)
{
    if (account->ends_in_failure)
        return ENDING_FAILED;
    if (account->no_tests_until && !account->has_tested)
        return ENDING_NO_TESTS;
    if (!account->passed_until || line_count > account->passed_until)
        return ENDING_OPEN;
    return account->case_failed || account->step_failed ? ENDING_MIXED : ENDING_PASSED;
}

static void judge(LogParser *parser, HarnessResult result, int64_t number)
{
    bool is_failure = result >= HARNESS_STEP_FAILED;
    take_account(parser, result, number);
    each_in (Entry, entry, parser->entries) {
        if (entry->standing != STANDING_OPEN)
            continue;
        entry->is_followed |=
            is_failure && number - log_report_last_line(entry->report) <= HINT_REACH;
        if (result == HARNESS_FAILED)
            entry->standing = STANDING_CONFIRMED;
        else if (result == HARNESS_STEP_FAILED)
            entry->excused_by = HARNESS_RUN_PASSED;
        else if (result >= entry->excused_by)
            entry->standing = STANDING_EXCUSED;
    }
}

static bool read_harness_line(LogParser *parser, const LogLine *line, bool remarks)
{
    each_in (HarnessPattern, pattern, parser->formats->harness_patterns) {
        LogMatch found;
        if (!(line->owners & pattern->bit) || (pattern->result >= HARNESS_EXPECTED) != remarks ||
            !log_rules_match(pattern->rules, line->text, &found))
            continue;
        if (pattern->result == HARNESS_EXPECTED)
            expect(parser, &found, line->number);
        else if (pattern->result == HARNESS_NO_TESTS)
            parser->account.no_tests_until = line->number + NO_TESTS_REACH;
        else
            judge(parser, pattern->result, line->number);
        return true;
    }
    return false;
}

static void leave_current(LogParser *parser)
{
    if (parser->current && !log_report_is_whole(parser->current->report))
        g_ptr_array_remove(parser->entries, parser->current);
    parser->current = NULL;
}

/* Drops the report that is least likely to be the cause: one that was excused, else the oldest hint
 * that no failure followed, else the newest hint. False if there is none. */
static bool make_room(LogParser *parser)
{
    if (parser->entries->len < MOST_REPORTS)
        return true;
    Entry *idle = NULL, *newest = NULL;
    each_in (Entry, entry, parser->entries) {
        if (entry->standing >= STANDING_EXCUSED)
            return g_ptr_array_remove(parser->entries, entry);
        if (!entry->is_hint || entry == parser->entries->pdata[0])
            continue;
        newest = entry;
        idle = idle || entry->is_followed ? idle : entry;
    }
    return g_ptr_array_remove(parser->entries, idle ?: newest);
}

static bool join_current(LogParser *parser, const LogFormat *format, const LogLine *line,
                         const LogMatch *found)
{
    Entry *entry = parser->current;
    if (!entry || entry->standing == STANDING_EXCUSED)
        return false;
    bool is_whole = log_report_is_whole(entry->report);
    int64_t distance = line->number - log_report_last_line(entry->report);
    if ((!is_whole && entry->role != LOG_ROLE_DEATH) ||
        distance > (entry->is_hint || !is_whole ? ENDING : DEATH_REACH) ||
        !log_report_continue(entry->report, format, line->text, found, line->number))
        return false;
    if (format->role == LOG_ROLE_DEATH) {
        entry->excused_by = MAX(entry->excused_by, HARNESS_STEP_PASSED);
        entry->is_hint = false;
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
    parser->current = g_new(Entry, 1);
    *parser->current = (Entry){
        .report = log_report_new(format, line, found),
        .excused_by = is_hint ? HARNESS_CASE_PASSED : HARNESS_SUITE_PASSED,
        .standing = line->number <= parser->expected_until ? STANDING_EXPECTED : STANDING_OPEN,
        .role = format->role,
        .is_hint = is_hint,
    };
    parser->expected_until = 0;
    g_ptr_array_add(parser->entries, parser->current);
}

static bool read_start(LogParser *parser, const LogLine *line)
{
    if (!(line->owners & parser->formats->format_bits) && !parser->formats->every_line)
        return false;
    /* A line that only may be a failure does not break into the report of one that is. */
    bool is_busy = is_reading(parser, line->number) && !parser->current->is_hint &&
                   parser->current->standing == STANDING_OPEN &&
                   log_report_is_whole(parser->current->report);
    each_in (LogFormat, format, parser->formats->formats) {
        if (format->bit && !(line->owners & format->bit))
            continue;
        LogMatch found;
        bool is_doubtful = format->role == LOG_ROLE_HINT ||
                           (format->role == LOG_ROLE_FAILURE && format->needs_stack && is_busy &&
                            line->number - log_report_last_line(parser->current->report) <= ENDING);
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
        !(line->owners & parser->formats->decisive_bits) && !parser->formats->every_line;
    if (reading && log_report_read(parser->current->report, line->text, line->number, is_plain))
        return;
    if (line->owners || parser->formats->every_line) {
        read_harness_line(parser, line, true);
        if (read_start(parser, line) || read_harness_line(parser, line, false)) {
            choose_scan_level(parser);
            return;
        }
    }
    if (reading)
        log_report_offer(parser->current->report, line->text);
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

/* From the surest kind of report down; 0 for one that does not count. */
static int weight(const LogParser *parser, const Entry *entry, int64_t line_count)
{
    if (entry->standing == STANDING_EXPECTED)
        return 0;
    if (entry->standing == STANDING_EXCUSED)
        return parser->account.ends_in_failure && !entry->is_hint ? 1 : 0;
    if (!entry->is_hint)
        return 3;
    bool is_last = line_count - log_report_last_line(entry->report) <= ENDING;
    return entry->is_followed || is_last ? 2 : 0;
}

void log_parser_finish(LogParser *parser, int64_t line_count, Evidence *evidence)
{
    leave_current(parser);
    int most = 1;
    each_in (Entry, entry, parser->entries)
        most = MAX(most, weight(parser, entry, line_count));
    each_in (Entry, entry, parser->entries)
        if (weight(parser, entry, line_count) == most)
            add_finding(evidence, log_report_finish(entry->report));
    evidence->ending = ending_of(&parser->account, line_count);
    g_ptr_array_unref(parser->entries);
    g_free(parser);
}
