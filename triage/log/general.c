#include "triage/log/general.h"

#include "base/list.h"
#include "triage/signals.h"

enum {
    /* Lines from a bare message to the failure that it explains, or to its stack. */
    NEARBY_LINES = 12,
    PROSE_WORDS = 3,
};

bool general_is_needed(const GPtrArray *findings)
{
    return !findings->len || finding_is_signal(findings->pdata[0]);
}

/* Passing runs print words such as "fatal" too, but seldom with an expression, place or stack. */
static bool is_detailed(const Finding *finding)
{
    return finding->asserted || finding->file || finding->stacks->len;
}

static bool is_near(int64_t line, int64_t other)
{
    return ABS(line - other) <= NEARBY_LINES;
}

/* Whether a message with no detail explains the failure. If the run is not known to have failed,
 * the log must break off at words as strong as "fatal error". */
static bool bare_message_counts(const GeneralReading *reading, const Finding *finding)
{
    const char *kind = finding_field(finding, "kind") ?: "";
    return is_near(finding->log_line, reading->failure_line) &&
           (reading->has_failed || strcasestr(kind, " error") || strcasestr(kind, " exception"));
}

/* The first detailed report. Failing that, the first bare message, and last a bare signal. */
static Finding *best_finding(const GeneralReading *reading)
{
    Finding *bare = NULL;
    each_in (Finding, finding, reading->findings) {
        if (!finding_is_general(finding))
            continue;
        if (is_detailed(finding))
            return finding;
        if ((!bare || finding_is_signal(bare)) && bare_message_counts(reading, finding))
            bare = finding;
    }
    return bare;
}

/* Reports often say "fatal" twice, and the stack follows the second. */
static void take_later_stack(Finding *cause, const GPtrArray *findings)
{
    each_in (Finding, later, findings) {
        if (cause->stacks->len || later->log_line <= cause->log_line ||
            !is_near(later->log_line, cause->log_line))
            continue;
        while (later->stacks->len)
            g_ptr_array_add(cause->stacks, g_ptr_array_steal_index(later->stacks, 0));
    }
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

/* Whether DEATH, which a format found, is how the failure in CAUSE ended. Most checks end in an
 * abort, so a fault counts only right after an assert: some make one on purpose. */
static bool explains(const Finding *cause, const Finding *death)
{
    if (finding_is_signal(cause))
        return cause->stacks->len && !death->stacks->len;
    if (cause->log_line >= death->log_line)
        return false;
    return !signal_is_fault(signal_parse(finding_field(death, "signal") ?: "0")) ||
           ((cause->asserted || cause->file) && is_near(cause->log_line, death->log_line));
}

bool general_choose_cause(const GeneralReading *reading, Evidence *evidence)
{
    Finding *cause = best_finding(reading);
    Finding *death = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    if (!cause)
        return false;
    take_later_stack(cause, reading->findings);
    if (death && !explains(cause, death))
        return false;
    /* An expression is compared exactly, which would not do for a sentence with values in it. */
    cause->asserted &= !is_prose(cause->message);
    if (death && cause->stacks->len < death->stacks->len) {
        g_ptr_array_unref(cause->stacks);
        cause->stacks = g_ptr_array_ref(death->stacks);
    }
    if (death)
        g_ptr_array_remove_index(evidence->findings, 0);
    guint index = 0;
    g_ptr_array_find(reading->findings, cause, &index);
    g_ptr_array_insert(evidence->findings, 0, g_ptr_array_steal_index(reading->findings, index));
    return true;
}
