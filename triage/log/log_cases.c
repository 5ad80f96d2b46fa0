/* Every run's output comes here, and nearly all of them pass. So the log is only searched for a few
 * literals, and its end for a notice that no test ran, before any of it is read line by line. */
#include "triage/log/log_cases.h"

#include "base/list.h"
#include "jobs/results/results.h"
#include "triage/format/text.h"
#include "triage/log/framework_cases.h"

enum {
    SUMMARY_SIZE = 16 << 10 /* A notice that no test ran is sought this far from the end. */
};

typedef struct {
    const char *bytes;
    size_t size;
    GString *plain; /* Made when it is first needed. */
} CaseLog;

static void case_log_clear(CaseLog *log)
{
    if (log->plain)
        g_string_free(log->plain, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CaseLog, case_log_clear)

static const GString *plain_text(CaseLog *log)
{
    return log->plain ?: (log->plain = log_text_plain(log->bytes, log->size));
}

static bool holds(const CaseLog *log, const char *literal)
{
    return memmem(log->bytes, log->size, literal, strlen(literal)) != NULL;
}

static bool is_triggered(const CaseLog *log, const Framework *framework)
{
    for (char **trigger = framework->triggers; trigger && *trigger; trigger++)
        if (holds(log, *trigger))
            return true;
    return false;
}

static bool shows_failure(const Results *results)
{
    return results_count(results, OUTCOME_WRONG_EXIT) || results->running_case;
}

/* Adds PART, which it takes, to *ALL, which may be NULL. */
static void merge(Results **all, Results *part)
{
    if (!*all) {
        *all = part;
        return;
    }
    g_ptr_array_extend_and_steal((*all)->cases, g_ptr_array_ref(part->cases));
    (*all)->complete &= part->complete;
    if (!(*all)->running_case)
        (*all)->running_case = g_steal_pointer(&part->running_case);
    results_free(part);
}

static Results *read_frameworks(CaseLog *log, bool last_resort, int exit_code)
{
    Results *all = NULL;
    each_in (Framework, framework, frameworks_get()) {
        if (framework->runs_programs || framework->last_resort != last_resort ||
            !is_triggered(log, framework))
            continue;
        g_autoptr(Results) part = framework_cases_read(framework, plain_text(log));
        /* A run that seemed to pass is not failed for a stray line. */
        if (shows_failure(part) && (exit_code || part->complete || part->running_case))
            merge(&all, g_steal_pointer(&part));
    }
    return all;
}

static bool has_line(const GString *text, const char *start)
{
    size_t size = strlen(start);
    const char *end = text->str + text->len;
    for (const char *at = text->str; (at = memmem(at, (size_t)(end - at), start, size)); at++)
        if (at == text->str || at[-1] == '\n')
            return true;
    return false;
}

static bool matches(const GString *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text->str, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* Only a stream that is there from its start counts, since "ok" and "1..9" have other uses. */
static Results *read_tap(CaseLog *log)
{
    if (!holds(log, "1..") && !holds(log, "TAP version ") && !holds(log, "Bail out!"))
        return NULL;
    const GString *text = plain_text(log);
    bool has_first = has_line(text, "Bail out!") ||
                     matches(text, "^(not )?ok( [01]( |$)| - )|^not ok$|^ok\nok$");
    bool has_plan = matches(text, "^1\\.\\.\\d+ *(#|$)");
    /* GLib starts an assert's message this way in any program, whether or not it speaks TAP. */
    bool bails_out = matches(text, "^Bail out!(?! \\S*(ERROR:\\S+:\\d+:|FATAL-))");
    if (!bails_out && !has_line(text, "TAP version ") && !(has_first && has_plan))
        return NULL;
    g_autoptr(Results) results = results_new();
    return results_read(results, "the log", text->str, text->len, NULL) ? g_steal_pointer(&results)
                                                                        : NULL;
}

static Results *read_one_program(CaseLog *log, int exit_code)
{
    return read_frameworks(log, false, exit_code)
               ?: read_tap(log) ?: read_frameworks(log, true, exit_code);
}

/* Moves all but the name of FROM into a new case of ALL. */
static void move_case(Results *all, const char *name, CaseResult *from)
{
    CaseResult *result = results_add(all, name, from->outcome);
    result->message = g_steal_pointer(&from->message);
    result->quote = g_steal_pointer(&from->quote);
    result->died = from->died;
}

/* Adds to ALL the failed cases that PROGRAM's own framework printed. False if there are none. */
static bool add_inner_cases(Results *all, const CaseResult *program)
{
    g_auto(CaseLog) log = {program->message, strlen(program->message), NULL};
    g_autoptr(Results) inner = program->died ? NULL : read_one_program(&log, -1);
    if (!inner || !inner->complete || !shows_failure(inner))
        return false;
    each_in (CaseResult, result, inner->cases) {
        g_autofree char *name = g_strconcat(program->name, "/", result->name, NULL);
        if (result->outcome == OUTCOME_WRONG_EXIT)
            move_case(all, name, result);
    }
    return true;
}

/* The harness has the last word on its programs, since it may expect some of them to fail. */
static Results *read_harness(CaseLog *log, Framework *harness, int exit_code)
{
    g_autoptr(Results) all = framework_cases_read(harness, plain_text(log));
    g_autoptr(GPtrArray) programs = all->cases;
    all->cases = list_new(case_result_free);
    each_in (CaseResult, program, programs)
        if (!add_inner_cases(all, program))
            move_case(all, program->name, program);
    return shows_failure(all) && (exit_code || all->complete) ? g_steal_pointer(&all) : NULL;
}

static Results *read_failures(CaseLog *log, int exit_code)
{
    each_in (Framework, framework, frameworks_get())
        if (framework->runs_programs && is_triggered(log, framework))
            return read_harness(log, framework, exit_code);
    return read_one_program(log, exit_code);
}

static bool says_empty(const CaseLog *log, int exit_code)
{
    size_t size = MIN(log->size, SUMMARY_SIZE);
    g_autoptr(GString) end = log_text_plain(log->bytes + log->size - size, size);
    each_in (Framework, framework, frameworks_get()) {
        bool is_its_code = exit_code == 0 || (exit_code > 0 && exit_code < 64 &&
                                              framework->empty_codes >> exit_code & 1);
        if (is_its_code && framework_find(framework, FRAMEWORK_EMPTY, end->str, end->len, NULL))
            return true;
    }
    return false;
}

static bool says_tested(CaseLog *log)
{
    const GString *text = plain_text(log);
    each_in (Framework, framework, frameworks_get())
        if (framework_find(framework, FRAMEWORK_TESTED, text->str, text->len, NULL))
            return true;
    return false;
}

Results *log_cases_read(const char *bytes, size_t size, int exit_code)
{
    if (!size)
        return NULL;
    g_auto(CaseLog) log = {bytes, size, NULL};
    Results *results = read_failures(&log, exit_code);
    if (results && results->complete && exit_code == 0)
        results_note_untested(results);
    if (!results && says_empty(&log, exit_code) && !says_tested(&log)) {
        results = results_new();
        results->complete = true;
        results->untested = g_strdup("it ran no case");
    }
    if (results)
        results->from_log = true;
    return results;
}
