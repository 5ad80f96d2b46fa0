#include "jobs/results/cases.h"

#include "base/list.h"

Results *results_new(void)
{
    Results *results = g_new0(Results, 1);
    results->cases = list_new(case_result_free);
    return results;
}

void results_free(Results *results)
{
    g_ptr_array_unref(results->cases);
    g_free(results->untested);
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
