#include "workers/skipped_cases.h"

#include "base/list.h"

static bool matches_any(const GPtrArray *patterns, const char *start, const char *end)
{
    each_in (const Pattern, pattern, patterns)
        if (pattern_find(pattern, start, (size_t)(end - start), NULL))
            return true;
    return false;
}

void skipped_cases_mark(Results *results, const Pattern *case_start, const GPtrArray *skip,
                        GBytes *output)
{
    size_t size = 0;
    const char *at = g_bytes_get_data(output, &size) ?: "";
    const char *end = at + size;
    if (!matches_any(skip, at, end))
        return;

    g_autoptr(GHashTable) skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *running = NULL;
    for (PatternMatch match; at < end;) {
        bool found = pattern_find(case_start, at, (size_t)(end - at), &match);
        const char *next = found ? match.groups[0].start : end;
        if (running && matches_any(skip, at, next))
            g_hash_table_add(skipped, g_steal_pointer(&running));
        g_free(running);
        running = found ? pattern_text(&match, 1) : NULL;
        const char *line_end = memchr(next, '\n', (size_t)(end - next));
        at = line_end ? line_end + 1 : end;
    }
    each_in (CaseResult, result, results->cases)
        if (result->outcome == OUTCOME_PASS && g_hash_table_contains(skipped, result->name))
            result->outcome = OUTCOME_SKIP;
    if (results->complete)
        results_note_untested(results);
}
