#include "jobs/results/cases.h"

#include "base/list.h"
#include "base/text.h"

enum {
    PROBLEM_WIDTH = 200
};

Results *results_new(void)
{
    Results *results = g_new0(Results, 1);
    results->cases = list_new(case_result_free);
    return results;
}

void results_free(Results *results)
{
    g_ptr_array_unref(results->cases);
    g_free(results->problem);
    g_free(results->untested);
    g_free(results->running_case);
    g_free(results);
}

guint results_count(const Results *results, Outcome outcome)
{
    guint count = 0;
    for (guint i = 0; results && i < results->cases->len; i++)
        count += ((const CaseResult *)results->cases->pdata[i])->outcome == outcome;
    return count;
}

CaseResult *results_add(Results *results, const char *name, Outcome outcome)
{
    CaseResult *result = g_new0(CaseResult, 1);
    result->name = g_utf8_normalize(name, -1, G_NORMALIZE_NFC);
    result->outcome = outcome;
    g_ptr_array_add(results->cases, result);
    return result;
}

void results_add_message(CaseResult *result, const char *text)
{
    g_autofree char *part =
        g_strchomp(g_utf8_make_valid(text, (gssize)strnlen(text, RESULTS_MESSAGE_LIMIT)));
    const char *start = part + strspn(part, "\r\n");
    const char *before = result->message;
    if (!*start || (before && (strlen(before) >= RESULTS_MESSAGE_LIMIT || strstr(before, start))))
        return;

    g_autofree char *old = g_steal_pointer(&result->message);
    result->message =
        old && !strstr(start, old) ? g_strconcat(old, "\n", start, NULL) : g_strdup(start);
}

void results_add_problem(Results *results, const char *format, ...)
{
    results->complete = false;
    if (results->problem)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    results->problem = text_one_line(problem, PROBLEM_WIDTH);
}

void results_note_untested(Results *results)
{
    if (!results->untested && results_count(results, OUTCOME_SKIP) == results->cases->len)
        results->untested =
            g_strdup(results->cases->len ? "every case was skipped" : "its results hold no cases");
}
