#include "triage/log/failed_cases.h"

#include "base/list.h"
#include "base/pattern.h"
#include "base/text.h"
#include "triage/name.h"

enum {
    REASON_WIDTH = 200
};

/* Whether a framework can catch it and go on. Any other report is of a crash or a runtime's assert,
 * which is one bug whichever case it hits. */
static bool is_caught(const Finding *finding)
{
    return name_listed(finding->format, "rust python-exception logged-exception java-exception "
                                        "glib-critical debugger backtrace") ||
           (finding_is_general(finding) && !finding_field(finding, "signal"));
}

/* Node.js wraps whatever a case throws in an error of its own. */
static bool is_failed_check(const Finding *finding, const char *message)
{
    return g_str_equal(finding->format, "rust") || strstr(message, "ERR_TEST_FAILURE") ||
           finding_is_test_check(finding);
}

/* Cases share their helpers, so the place where a check failed does not tell two cases apart. In a
 * results file, an exception from the code under test is still grouped by its stack. */
static bool is_own_cluster(const Evidence *evidence, const Results *results, const char *message)
{
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    return !cause || (is_caught(cause) && (results->from_log || is_failed_check(cause, message)));
}

static void *compile_mark(void *unused G_GNUC_UNUSED)
{
    return pattern_new("^(?:E {3,}|(?:error|message): (?:[|>]-?\\n|(?=['\"])))(.+)", NULL);
}

/* The line that TAP's YAML or pytest marks as the error, or NULL. Their messages start with other
 * things, such as a duration or the test's source. */
static char *marked_line(const char *message)
{
    static GOnce once = G_ONCE_INIT;
    PatternMatch match;
    if (!pattern_find(g_once(&once, compile_mark, NULL), message, strlen(message), &match))
        return NULL;
    g_autofree char *line = pattern_text(&match, 1);
    return text_one_line(line, REASON_WIDTH);
}

static Evidence *examine(const LogFormats *formats, const Results *results,
                         const CaseResult *failed)
{
    Evidence *evidence = evidence_new();
    const char *message = failed->message ?: "";
    log_scan_bytes(formats, message, strlen(message), evidence);
    message += strspn(message, " \t\r\n");
    g_autofree char *first = g_strndup(message, strcspn(message, "\r\n"));
    /* What a case printed may differ from run to run, so it goes only into the title. */
    evidence->error_line =
        failed->quote ? text_one_line(failed->quote, REASON_WIDTH) : marked_line(message);
    if (!evidence->error_line && results->from_log)
        evidence->error_line = text_one_line(first, REASON_WIDTH);
    evidence->reason =
        text_one_line(*first && !results->from_log ? first : EVIDENCE_CASE_FAILED, REASON_WIDTH);
    evidence->test = g_strdup(failed->name);
    evidence->suite = is_own_cluster(evidence, results, message) ? g_strdup("") : NULL;
    return evidence;
}

GPtrArray *failed_cases_examine(const LogFormats *formats, const Results *results)
{
    GPtrArray *failures = list_new(evidence_free);
    each_in (const CaseResult, result, results->cases)
        if (outcome_is_failure(result->outcome))
            g_ptr_array_add(failures, examine(formats, results, result));
    return failures;
}

/* Whether FINDING, from the whole log, is also some case's. If so, the case's copy gets its line,
 * having counted only from the start of the case's own text. */
static bool hand_to_cases(const Finding *finding, const GPtrArray *cases)
{
    bool is_taken = false;
    each_in (const Evidence, evidence, cases) {
        each_in (Finding, own, evidence->findings) {
            if (g_str_equal(own->format, finding->format) &&
                !g_strcmp0(own->message, finding->message) && own->line == finding->line) {
                own->log_line = finding->log_line;
                is_taken = true;
            }
        }
    }
    return is_taken;
}

void failed_cases_subtract(Evidence *whole, const Results *results, const GPtrArray *cases)
{
    for (guint i = whole->findings->len; results->from_log && cases->len && i-- > 0;) {
        const Finding *finding = whole->findings->pdata[i];
        if (hand_to_cases(finding, cases) || (results->complete && is_caught(finding)))
            g_ptr_array_remove_index(whole->findings, i);
    }
}
