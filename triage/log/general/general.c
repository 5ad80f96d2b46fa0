#include "triage/log/general/general.h"

#include "base/list.h"
#include "triage/format/text.h"
#include "triage/log/general/headline.h"
#include "triage/log/general/stack.h"
#include "triage/log/general/test_name.h"
#include "triage/name.h"
#include "triage/signals.h"

/* In lines. */
enum {
    NEARBY = 12,          /* From a report to the failure that it explains. */
    ERROR_DISTANCE = 100, /* The same, for an error with a stack in a run known to have failed. */
    LAST_LINES = 6,       /* Of a log with no verdict, in which a mere error line counts. */
    CASE_DETAILS = 30,    /* From a failed case to the error that explains it. */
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
    /* The index of the first line after the harness's last pass, if that is how the log ends. A
     * process may still crash on its way out. Otherwise 0. */
    int after_pass;
} Reading;

static Finding *first_finding(const GPtrArray *findings)
{
    return findings->len ? findings->pdata[0] : NULL;
}

bool general_is_needed(const GPtrArray *findings)
{
    const Finding *first = first_finding(findings);
    return !first || finding_is_signal(first) || (!first->stacks->len && !first->function) ||
           finding_is_test_check(first) || finding_is_timeout(first);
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
    if (report->shape == SHAPE_FATAL || reading->has_failed)
        return RANK_FATAL_LINE;
    return reading->takes_errors && distance <= LAST_LINES ? RANK_ERROR_LINE : RANK_NONE;
}

static Rank rank_of_complaint(const Reading *reading, const GeneralReport *report, int distance)
{
    if (!reading->takes_errors || distance > (reading->has_failed ? NEARBY : LAST_LINES) ||
        (report->is_weak && !reading->has_failed && !report->finding->stacks->len))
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

/* Whether the harness says that the report at INDEX was deliberate, or that its test passed. No
 * pass counts after DEATH, which may be NULL. */
static bool is_excused(const Excerpt *excerpt, int index, const Finding *death)
{
    int end = death ? excerpt_index(excerpt, death->log_line) : excerpt->count;
    HarnessResult result, least = HARNESS_CASE_PASSED;
    for (int at = MAX(index - EXPECTED_DISTANCE, 0); at < end; at++) {
        if (!excerpt_harness_says(excerpt, at, &result) ||
            (result == HARNESS_EXPECTED) != (at < index))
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

/* Whether a line after INDEX sounds like a pass. That is enough to excuse a mere error, in a run
 * that is not known to have failed. */
static bool sounds_passed(const Reading *reading, int index)
{
    for (int at = index + 1; at < reading->excerpt->count && !reading->has_failed; at++)
        if (excerpt_match(reading->excerpt, SHAPE_SUCCESS, reading->excerpt->lines[at].body, NULL))
            return true;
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

static bool is_native_stack(const FoundStack *stack)
{
    guint native = 0;
    each_in (const Frame, frame, stack->thread->frames)
        native += (stack->has_addresses && frame->function) || frame->module ||
                  frame->symbol_offset || name_listed(frame->file ?: "", "*.c *.cc *.cpp");
    return native >= LEAST_NATIVE_FRAMES;
}

/* The failure of a stack that no headline announces: a crash, or else a script's error. */
static Finding *unannounced_stack(const Reading *reading)
{
    const Excerpt *excerpt = reading->excerpt;
    FoundStack stack = general_stack_last(excerpt, reading->failure, NEARBY);
    Finding *finding = NULL;
    if (stack.thread && !is_excused(excerpt, stack.last, NULL) &&
        !sounds_passed(reading, stack.last))
        finding = is_native_stack(&stack) ? captures_to_finding(&(Captures){0}, FINDING_GENERAL)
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
    Rank best = reading->after_pass ? RANK_CASE : RANK_NONE;
    for (int at = reading->after_pass; at < reading->excerpt->count && best < RANK_FATAL_REPORT;
         at++) {
        GeneralReport report;
        if (!headline_read(reading->excerpt, at, least_shape(reading, at, best), &report))
            continue;
        Rank rank = rank_of(reading, &report);
        bool is_better =
            rank > best && (!death || explains(report.finding, rank, death)) &&
            !is_excused(reading->excerpt, at, death) &&
            !(rank <= RANK_ERROR_STACK && rank != RANK_CASE && sounds_passed(reading, at));
        finding_free(is_better ? cause : report.finding);
        cause = is_better ? report.finding : cause;
        best = is_better ? rank : best;
        if (is_better && report.shape == SHAPE_FATAL)
            at = report.details_last;
    }
    *cause_rank = best;
    return cause;
}

static bool starts_other_test(const Excerpt *excerpt, int index, const char *name)
{
    LogMatch found;
    if (!excerpt_match(excerpt, SHAPE_TEST_START, excerpt->lines[index].text, &found))
        return false;
    g_autofree char *started = log_match_text(&found, CAPTURE_CASE);
    return started && !strstr(name, started) && !strstr(started, name);
}

/* The error that is printed under the case FAILED if STEP is 1, or above it if STEP is -1. NULL if
 * there is none. */
static Finding *error_of_case(const Excerpt *excerpt, const Finding *failed, int step)
{
    int index = excerpt_index_of(excerpt, failed);
    LogShape least = step > 0 ? SHAPE_ERROR : SHAPE_COMPLAINT;
    for (int at = index + step; at >= 0 && at < excerpt->count && ABS(at - index) <= CASE_DETAILS;
         at += step) {
        GeneralReport report;
        HarnessResult result;
        if ((excerpt_harness_says(excerpt, at, &result) && result < HARNESS_STEP_FAILED) ||
            starts_other_test(excerpt, at, finding_field(failed, "case")))
            break;
        if (!headline_read(excerpt, at, least, &report))
            continue;
        if (report.shape != SHAPE_CASE && !report.sums_up && finding_has_words(report.finding))
            return report.finding;
        finding_free(report.finding);
        if (report.shape == SHAPE_CASE)
            break;
    }
    return NULL;
}

/* Takes FAILED, a failed case, and gives the most telling finding about it. */
static Finding *explain_case(const Excerpt *excerpt, Finding *failed)
{
    Finding *error = error_of_case(excerpt, failed, 1);
    if (!error && !finding_has_words(failed))
        error = error_of_case(excerpt, failed, -1);
    if (!error)
        return failed;
    g_hash_table_insert(error->fields, g_strdup("case"), g_strdup(finding_field(failed, "case")));
    finding_free(failed);
    return error;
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
    int index = excerpt_index_of(excerpt, finding);
    if (finding->function || names_function(finding->stacks) || index < 0)
        return false;
    general_stack_give(
        general_stack_after(&(StackSearch){excerpt, index, "", false}, NEARBY).thread, finding);
    return finding->stacks->len;
}

/* A process nearly always says why it aborts, in whatever words. They go only into the title, since
 * they may be its ordinary output. */
static void add_last_words(const Excerpt *excerpt, Finding *death)
{
    int at = excerpt_index_of(excerpt, death) - 1;
    if (at < 0 || !finding_is_signal(death) || death->stacks->len ||
        g_strcmp0(finding_field(death, "signal"), "SIGABRT"))
        return;
    const char *text = excerpt->lines[at].body;
    bool is_routine = at > 0 && log_text_shape(text) == log_text_shape(excerpt->lines[at - 1].body);
    if (!is_routine && !excerpt_match(excerpt, SHAPE_BENIGN, text, NULL) &&
        !excerpt_match(excerpt, SHAPE_BOILERPLATE, text, NULL) &&
        !excerpt_match(excerpt, SHAPE_TEST_START, text, NULL))
        g_hash_table_insert(death->fields, g_strdup("last_words"), g_strdup(text));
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

/* KNOWN, which may be NULL, is the first finding. False if there is no better one. */
static bool add_cause(const Reading *reading, Finding *known, Evidence *evidence)
{
    Rank rank = RANK_NONE;
    Finding *cause = find_cause(reading, known, &rank);
    Finding *guess = rank <= RANK_ERROR_LINE ? guess_cause(reading, known) : NULL;
    if (guess) {
        finding_free(cause);
        cause = guess;
    }
    if (!cause)
        return false;
    if (finding_field(cause, "case"))
        cause = explain_case(reading->excerpt, cause);
    if (known)
        replace_death(evidence, cause, known);
    g_ptr_array_insert(evidence->findings, 0, cause);
    return true;
}

static int index_after_last_pass(const Excerpt *excerpt)
{
    HarnessResult result;
    for (int at = excerpt->count; at > 0; at--)
        if (excerpt_harness_says(excerpt, at - 1, &result) && result < HARNESS_STEP_FAILED)
            return result == HARNESS_STEP_PASSED ? excerpt->count : at;
    return excerpt->count;
}

bool general_read(const LogFormats *formats, const LogPart *part, bool has_failed,
                  Evidence *evidence)
{
    g_autoptr(Excerpt) excerpt = excerpt_new(formats, part->text, part->first_line);
    Reading reading = {
        .excerpt = excerpt,
        .failure = excerpt_index(excerpt, part->failure_line),
        .has_failed = has_failed,
        .takes_errors = evidence->known == RUN_SUSPECTED,
        .after_pass =
            has_failed || evidence->ending == ENDING_OPEN ? 0 : index_after_last_pass(excerpt),
    };
    Finding *known = first_finding(evidence->findings);
    bool is_found = ((!known || is_only_death(known)) && add_cause(&reading, known, evidence)) ||
                    (known && add_stack(excerpt, known));
    Finding *cause = first_finding(evidence->findings);
    if (cause)
        test_name_add(excerpt, cause, reading.takes_errors);
    if (cause && reading.takes_errors)
        add_last_words(excerpt, cause);
    return is_found;
}
