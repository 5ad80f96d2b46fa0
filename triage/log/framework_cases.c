#include "triage/log/framework_cases.h"

#include "base/list.h"
#include "triage/log/error_line.h"

enum {
    LONGEST_NAME = 1000
};

/* A case may be named many times: as it starts, as it fails, and in the summary. */
typedef struct {
    char *name;
    GString *text;
    char *quote;
    bool failed;
    bool died;
} SeenCase;

typedef struct {
    Framework *framework;
    Results *results;
    GHashTable *seen;  /* From a name to its SeenCase, since the last suite ended. */
    GPtrArray *failed; /* Those that failed, in order. */
    SeenCase *current; /* The one whose text is being read. */
    GString *loose;    /* Text that no case has claimed yet. */
    bool is_running;   /* The current case has started, and not ended. */
    bool in_list;
    bool has_summary;
} CaseReader;

static void seen_case_free(void *data)
{
    SeenCase *seen = data;
    g_free(seen->name);
    g_string_free(seen->text, true);
    g_free(seen->quote);
    g_free(seen);
}

static SeenCase *case_named(CaseReader *reader, const char *whole_name)
{
    g_autofree char *name =
        g_utf8_make_valid(whole_name, (gssize)strnlen(whole_name, LONGEST_NAME));
    SeenCase *seen = g_hash_table_lookup(reader->seen, name);
    if (!seen) {
        seen = g_new(SeenCase, 1);
        *seen = (SeenCase){.name = g_steal_pointer(&name), .text = g_string_new(NULL)};
        g_hash_table_insert(reader->seen, seen->name, seen);
    }
    return seen;
}

static void mark_failed(CaseReader *reader, SeenCase *seen)
{
    if (!seen->failed)
        g_ptr_array_add(reader->failed, seen);
    seen->failed = true;
}

static char *quote_of(const CaseReader *reader, const SeenCase *seen)
{
    const GString *text = seen->text;
    FrameworkMatch found;
    g_autofree char *quote =
        framework_find(reader->framework, FRAMEWORK_QUOTE, text->str, text->len, &found)
            ? framework_group(&found, "quote")
            : error_line_find(text->str, text->len);
    return g_strdup(*quote ? quote : seen->quote ?: "");
}

/* The names of the cases that failed only because one within them did. */
static GHashTable *failed_parents(const CaseReader *reader)
{
    GHashTable *parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    each_in (const SeenCase, seen, reader->failed)
        for (const char *at = seen->name; reader->framework->nests && (at = strchr(at, '/')); at++)
            g_hash_table_add(parents, g_strndup(seen->name, (size_t)(at - seen->name)));
    return parents;
}

/* SUITE may be NULL. */
static void end_suite(CaseReader *reader, const char *suite)
{
    g_autoptr(GHashTable) parents = failed_parents(reader);
    each_in (const SeenCase, seen, reader->failed) {
        if (g_hash_table_contains(parents, seen->name))
            continue;
        g_autofree char *name = g_strconcat(suite ?: "", suite ? "." : "", seen->name, NULL);
        /* If the case took the framework with it, that is a crash of the whole run. */
        if (seen->died && !reader->framework->runs_programs) {
            g_free(reader->results->running_case);
            reader->results->running_case = g_steal_pointer(&name);
            continue;
        }
        CaseResult *result = results_add(reader->results, name, OUTCOME_WRONG_EXIT);
        result->message = g_strdup(seen->text->str);
        result->quote = quote_of(reader, seen);
        result->died = seen->died;
    }
    g_ptr_array_set_size(reader->failed, 0);
    g_hash_table_remove_all(reader->seen);
}

static void read_failed(CaseReader *reader, const FrameworkMatch *found)
{
    g_autofree char *name = framework_group(found, "name");
    g_autofree char *died = framework_group(found, "died");
    SeenCase *seen = name ? case_named(reader, name) : reader->current;
    if (!seen)
        return;
    mark_failed(reader, seen);
    seen->died |= died != NULL;
    if (!seen->quote)
        seen->quote = framework_group(found, "quote");
    g_string_append(seen->text, reader->loose->str);
    if (!name) /* The line is part of the case's text. */
        g_string_append_len(seen->text, found->match.groups[0].start,
                            (gssize)found->match.groups[0].size + 1);
    reader->current = reader->framework->text_comes_first ? NULL : seen;
}

static void read_mark(CaseReader *reader, FrameworkPattern which, const FrameworkMatch *found)
{
    g_autofree char *name = framework_group(found, which == FRAMEWORK_END ? "suite" : "name");
    if (which == FRAMEWORK_FAILED)
        read_failed(reader, found);
    else
        reader->current = name && which != FRAMEWORK_END ? case_named(reader, name) : NULL;
    if (which == FRAMEWORK_END && name)
        end_suite(reader, name);
    reader->is_running = which == FRAMEWORK_START;
    reader->in_list = which == FRAMEWORK_LIST;
    g_string_truncate(reader->loose, 0);
}

/* The line at LINE is SIZE bytes with its newline, of the LEFT that remain. */
static void read_line(CaseReader *reader, const char *line, size_t size, size_t left)
{
    Framework *framework = reader->framework;
    reader->in_list &= *line == ' ';
    if (reader->in_list) {
        g_autofree char *name = g_strndup(line, size);
        mark_failed(reader, case_named(reader, g_strstrip(name)));
        return;
    }
    reader->has_summary =
        reader->has_summary || framework_find(framework, FRAMEWORK_SUMMARY, line, left, NULL);
    FrameworkMatch found;
    for (FrameworkPattern which = FRAMEWORK_FAILED; which <= FRAMEWORK_END; which++) {
        if (framework_find(framework, which, line, left, &found)) {
            read_mark(reader, which, &found);
            return;
        }
    }
    if (reader->current || framework->text_comes_first)
        g_string_append_len(reader->current ? reader->current->text : reader->loose, line,
                            (gssize)size);
}

static int compare_cases(const void *a, const void *b)
{
    return strcmp((*(CaseResult *const *)a)->name, (*(CaseResult *const *)b)->name);
}

/* Replaces the failed cases with one that names them all, so that it is new when they change. */
static void join_cases(Results *results)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_ptr_array_sort(results->cases, compare_cases);
    each_in (const CaseResult, result, results->cases)
        g_string_append_printf(name, "%s%s", name->len ? ", " : "some of: ", result->name);
    g_ptr_array_set_size(results->cases, 0);
    results_add(results, name->str, OUTCOME_WRONG_EXIT);
}

Results *framework_cases_read(Framework *framework, const GString *text)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, seen_case_free);
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    g_autoptr(GString) loose = g_string_new(NULL);
    Results *results = results_new();
    CaseReader reader = {framework, results, seen, failed, .loose = loose};
    const char *end = text->str + text->len;
    for (const char *line = text->str, *next; line < end; line = next) {
        next = (const char *)memchr(line, '\n', (size_t)(end - line)) + 1;
        read_line(&reader, line, (size_t)(next - line), (size_t)(end - line));
    }
    if (reader.is_running)
        results->running_case = g_strdup(reader.current->name);
    if (reader.has_summary || !framework->needs_summary)
        end_suite(&reader, NULL);
    if (results->cases->len > 1 &&
        framework_find(framework, FRAMEWORK_EXCUSED, text->str, text->len, NULL))
        join_cases(results);
    results->complete = reader.has_summary && !results->running_case;
    return results;
}
