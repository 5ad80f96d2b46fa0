#include "triage/log/general/general.h"

#include "base/list.h"
#include "triage/log/general/headline.h"
#include "triage/log/general/stack.h"
#include "triage/name.h"
#include "triage/signals.h"

/* In lines. */
enum {
    NEARBY = 12,          /* From a report to the failure that it explains. */
    ERROR_DISTANCE = 100, /* The same, for an error with a stack in a run known to have failed. */
    LAST_LINES = 6,       /* Of a log with no verdict, in which a mere error line counts. */
    ADJACENT = 3,
    EXPECTED_DISTANCE = 2, /* From "should panic" to the panic. */
};

enum {
    LEAST_NATIVE_FRAMES = 3 /* In a crash's stack with no headline. */
};

/* How surely a report shows the cause. Of those with the highest rank, the first is taken. */
typedef enum {
    RANK_NONE,
    RANK_SUMMARY,
    RANK_COMPLAINT,
    RANK_ERROR_LINE,
    RANK_ABORT,
    RANK_PLACED_ERROR, /* An error with a place. */
    RANK_CASE,
    RANK_FATAL_LINE,
    RANK_ERROR_STACK,
    RANK_FAULT,        /* Or an abort with a stack. */
    RANK_FATAL_REPORT, /* With an expression, a place or a stack. */
} Rank;

typedef struct {
    const Excerpt *excerpt;
    int failure; /* The index of the line where the run failed, or of the last. */
    bool has_failed;
    /* A run that is stored has an exit status and a test to describe its failure. A log alone has
     * neither, so even a mere error line is better than nothing. */
    bool takes_errors;
} Reading;

static Finding *first_finding(const GPtrArray *findings)
{
    return findings->len ? findings->pdata[0] : NULL;
}

bool general_is_needed(const GPtrArray *findings)
{
    const Finding *first = first_finding(findings);
    return !first || finding_is_signal(first) || (!first->stacks->len && !first->function);
}

/* Whether it tells how the process ended but not why, as "terminating with an exception" does. */
static bool is_only_death(const Finding *finding)
{
    return finding_is_signal(finding) ||
           (!finding->file && !finding->stacks->len &&
            !g_strcmp0(finding->message, finding_field(finding, "kind")));
}

static bool is_fault(const Finding *finding)
{
    return signal_is_fault(signal_parse(finding_field(finding, "signal") ?: "0"));
}

static Rank rank_of_fatal(const Reading *reading, const GeneralReport *report, int distance)
{
    const Finding *finding = report->finding;
    bool is_detailed = finding->asserted || finding->file || finding->stacks->len;
    if (is_detailed && report->shape != SHAPE_SIGNAL)
        return RANK_FATAL_REPORT;
    if (finding->stacks->len) /* An abort is only the end of some failure. */
        return is_fault(finding) ? RANK_FATAL_REPORT : RANK_FAULT;
    if (distance > NEARBY)
        return RANK_NONE;
    if (report->shape == SHAPE_SIGNAL)
        return is_fault(finding) ? RANK_FAULT : RANK_ABORT;
    return report->shape == SHAPE_FATAL || reading->has_failed ? RANK_FATAL_LINE : RANK_NONE;
}

static Rank rank_of_complaint(const Reading *reading, const GeneralReport *report, int distance)
{
    if (!reading->takes_errors || distance > (reading->has_failed ? NEARBY : LAST_LINES))
        return RANK_NONE;
    if (report->sums_up)
        return RANK_SUMMARY;
    return report->finding->stacks->len ? RANK_PLACED_ERROR : RANK_COMPLAINT;
}

static Rank rank_of(const Reading *reading, const GeneralReport *report)
{
    const Finding *finding = report->finding;
    int distance = MAX(reading->failure - report->last, report->first - reading->failure);
    if (report->shape <= SHAPE_ALARM)
        return rank_of_fatal(reading, report, distance);
    if (distance > (reading->has_failed ? ERROR_DISTANCE : NEARBY))
        return RANK_NONE;
    if (report->shape == SHAPE_COMPLAINT)
        return rank_of_complaint(reading, report, distance);
    if (finding->stacks->len && (reading->takes_errors || report->shape != SHAPE_CASE))
        return RANK_ERROR_STACK;
    if (!reading->takes_errors)
        return RANK_NONE;
    if (finding_field(finding, "case"))
        return RANK_CASE;
    if (finding->file)
        return RANK_PLACED_ERROR;
    return reading->failure - report->first < (reading->has_failed ? NEARBY : LAST_LINES)
               ? RANK_ERROR_LINE
               : RANK_NONE;
}

static bool harness_says(const Excerpt *excerpt, int index, HarnessResult *result)
{
    each_in (const HarnessPattern, pattern, excerpt->formats->harness_patterns) {
        LogMatch found;
        *result = pattern->result;
        if (log_rules_match(pattern->rules, excerpt->lines[index].text, &found))
            return true;
    }
    return false;
}

/* Whether the harness says that the report at INDEX was deliberate, or that its test passed. No
 * pass counts after DEATH, which may be NULL. */
static bool is_excused(const Excerpt *excerpt, int index, const Finding *death)
{
    int end = death ? excerpt_index(excerpt, death->log_line) : excerpt->count;
    HarnessResult result, least = HARNESS_CASE_PASSED;
    for (int at = MAX(index - EXPECTED_DISTANCE, 0); at < end; at++) {
        if (!harness_says(excerpt, at, &result) || (result == HARNESS_EXPECTED) != (at < index))
            continue;
        if (result == HARNESS_FAILED)
            return false;
        if (result == HARNESS_STEP_FAILED)
            least = HARNESS_RUN_PASSED;
        else if (result >= least)
            return true;
    }
    return false;
}

/* The least sure headline that could count at INDEX, and outrank BEST. */
static LogShape least_shape(const Reading *reading, int index, Rank best)
{
    bool is_far = reading->failure - index > 4 * ERROR_DISTANCE;
    return is_far || best >= RANK_ERROR_STACK ? SHAPE_ALARM
           : reading->takes_errors            ? SHAPE_COMPLAINT
                                              : SHAPE_ERROR;
}

static bool names_function(const GPtrArray *stacks)
{
    each_in (const Thread, thread, stacks)
        each_in (const Frame, frame, thread->frames)
            if (frame->function)
                return true;
    return false;
}

static bool is_native_stack(const Thread *thread)
{
    guint native = 0;
    each_in (const Frame, frame, thread->frames)
        native += frame->module || frame->symbol_offset ||
                  name_listed(frame->file ?: "", "*.c *.cc *.cpp");
    return native >= LEAST_NATIVE_FRAMES;
}

/* The failure of a stack that no headline announces: a crash, or else a script's error. */
static Finding *unannounced_stack(const Reading *reading)
{
    const Excerpt *excerpt = reading->excerpt;
    FoundStack stack = general_stack_last(excerpt, reading->failure, NEARBY);
    Finding *finding = NULL;
    if (stack.thread && !is_excused(excerpt, stack.last, NULL))
        finding = is_native_stack(stack.thread)
                      ? captures_to_finding(&(Captures){0}, FINDING_GENERAL)
                      : headline_above_stack(excerpt, stack.first);
    if (!finding) {
        thread_free(stack.thread);
        return NULL;
    }
    finding->log_line = finding->log_line ?: excerpt->lines[stack.first].number;
    general_stack_give(stack.thread, finding);
    if (!finding->stacks->len)
        g_clear_pointer(&finding, finding_free);
    return finding;
}

/* Whether CAUSE is what led to DEATH, which a format found. Most checks end in an abort, so a fault
 * counts only right after an assert: some make one on purpose. */
static bool explains(const Finding *cause, Rank rank, const Finding *death)
{
    int64_t distance = death->log_line - cause->log_line;
    bool is_just_before = distance > 0 && distance <= NEARBY;
    /* A handler of a fault often ends its process with another signal. */
    if (finding_is_signal(cause))
        return finding_is_signal(death) &&
               (death->stacks->len ? is_just_before && !*death->message
                                   : cause->stacks->len || (is_just_before && is_fault(cause)));
    if (!*death->message && is_just_before) /* It is only a stack. */
        return rank >= RANK_ERROR_STACK || (rank > RANK_SUMMARY && cause->file);
    if (!finding_is_signal(death))
        return is_just_before && rank >= RANK_FATAL_LINE;
    if (is_fault(death))
        return rank == RANK_FATAL_REPORT && (cause->asserted || cause->file) && is_just_before;
    if (rank == RANK_FATAL_REPORT && !death->stacks->len)
        return true;
    return distance > 0 && (rank >= RANK_FATAL_LINE ||
                            (distance <= ADJACENT && rank > RANK_SUMMARY && !death->stacks->len));
}

/* DEATH may be NULL. */
static Finding *find_cause(const Reading *reading, const Finding *death, Rank *cause_rank)
{
    Finding *cause = NULL;
    Rank best = RANK_NONE;
    for (int at = 0; at < reading->excerpt->count && best < RANK_FATAL_REPORT; at++) {
        GeneralReport report;
        if (!headline_read(reading->excerpt, at, least_shape(reading, at, best), &report))
            continue;
        Rank rank = rank_of(reading, &report);
        bool is_better = rank > best && (!death || explains(report.finding, rank, death)) &&
                         !is_excused(reading->excerpt, at, death);
        finding_free(is_better ? cause : report.finding);
        cause = is_better ? report.finding : cause;
        best = is_better ? rank : best;
        if (is_better && report.shape == SHAPE_FATAL)
            at = report.details_last;
    }
    *cause_rank = best;
    return cause;
}

/* What is left to go by, if no headline says much. DEATH may be NULL. */
static Finding *guess_cause(const Reading *reading, const Finding *death)
{
    if (death && (death->stacks->len || !finding_is_signal(death)))
        return NULL;
    Finding *cause = unannounced_stack(reading);
    if (cause && death && !explains(cause, RANK_ERROR_STACK, death))
        g_clear_pointer(&cause, finding_free);
    return cause;
}

static void swap_stacks(Finding *a, Finding *b)
{
    GPtrArray *stacks = a->stacks;
    a->stacks = b->stacks;
    b->stacks = stacks;
}

/* The format knew the headline, but not the stack beside it. */
static bool add_stack(const Excerpt *excerpt, Finding *finding)
{
    int index = excerpt_index(excerpt, finding->log_line);
    if (names_function(finding->stacks) || index < 0 ||
        excerpt->lines[index].number != finding->log_line)
        return false;
    general_stack_give(
        general_stack_after(&(StackSearch){excerpt, index, "", false}, NEARBY).thread, finding);
    return finding->stacks->len;
}

/* A shell tells of a death, and the harness then names the test that died. */
static void add_test_name(const Excerpt *excerpt, Finding *death)
{
    int index = excerpt_index(excerpt, death->log_line);
    GeneralReport report = {0};
    if (index < 0 || index + 1 >= excerpt->count ||
        !headline_read(excerpt, index + 1, SHAPE_CASE, &report))
        return;
    const char *name = finding_field(report.finding, "case");
    if (name)
        g_hash_table_insert(death->fields, g_strdup("program"), g_strdup(name));
    finding_free(report.finding);
}

/* CAUSE takes the place of DEATH, and its stack and signal too if it has none. */
static void replace_death(Evidence *evidence, Finding *cause, Finding *death)
{
    if (cause->stacks->len < death->stacks->len)
        swap_stacks(cause, death);
    const char *signal = finding_field(death, "signal");
    if (signal && !finding_field(cause, "signal") && !*cause->message)
        g_hash_table_insert(cause->fields, g_strdup("signal"), g_strdup(signal));
    g_ptr_array_remove_index(evidence->findings, 0);
}

bool general_read(const LogFormats *formats, const LogPart *part, bool has_failed,
                  Evidence *evidence)
{
    g_autoptr(Excerpt) excerpt = excerpt_new(formats, part->text, part->first_line);
    Finding *known = first_finding(evidence->findings);
    if (known && !is_only_death(known))
        return add_stack(excerpt, known);

    Reading reading = {excerpt, excerpt_index(excerpt, part->failure_line), has_failed,
                       evidence->known == RUN_SUSPECTED};
    Rank rank = RANK_NONE;
    Finding *cause = find_cause(&reading, known, &rank);
    Finding *guess = rank <= RANK_ERROR_LINE ? guess_cause(&reading, known) : NULL;
    if (guess) {
        finding_free(cause);
        cause = guess;
    }
    if (!cause && known)
        add_test_name(excerpt, known);
    if (!cause)
        return known && add_stack(excerpt, known);
    if (known)
        replace_death(evidence, cause, known);
    g_ptr_array_insert(evidence->findings, 0, cause);
    return true;
}
