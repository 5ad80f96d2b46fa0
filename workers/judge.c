#include "workers/judge.h"

#include <unistd.h>

#include "base/list.h"
#include "base/pattern.h"
#include "base/text.h"
#include "jobs/results/results.h"

enum {
    QUOTED_WIDTH = 200
};

/* What QEMU prints when it, and not its guest, goes wrong. */
static const char emulator_fault[] =
    "^(?:qemu-[\\w.-]+: (?!warning).*|qemu: (?:fatal|unhandled|unknown option).*"
    "|Error while loading .*: .*"
    "|(?:Bail out! "
    ")?ERROR:\\S*(?:accel/tcg|linux-user|tcg|plugins|target/(?:arm|i386))/\\S+:\\d+:.*)$";

/* What a dynamic loader prints when a program never got to start. */
static const char load_failure[] =
    "^.*: (?:error while loading shared libraries: .*|version `[\\w.]+' not found \\(required by .*"
    "|CPU ISA level is lower than required)$";

/* And a shell, before it exits with status 126 or 127. */
static const char start_failure[] = "^(?!farm: ).*: (?:(?:command |required file )?not found|No "
                                    "such file or directory|Permission denied"
                                    "|Exec format error|symbol lookup error: .*)$";

/* What a user other than root gets for changing, through an overlay, a file of another group. */
static const char overlay_failure[] = "^.*Value too large for defined data type.*$";

struct Judge {
    const Rules *rules;
    GPtrArray *pass; /* Pattern */
    GPtrArray *fail;
    GPtrArray *skip;
    Pattern *case_start;
};

/* What is known while one execution is judged. */
typedef struct {
    const Judge *judge;
    const Execution *execution;
    const char *text;
    size_t size;
    bool has_core;
    bool complete;    /* Its results are. */
    char *no_results; /* Why it has no cases, though it should. */
} Hearing;

static bool compile_all(GStrv sources, GPtrArray *patterns, GError **error)
{
    for (; sources && *sources; sources++) {
        Pattern *pattern = pattern_new(*sources, error);
        if (!pattern)
            return false;
        g_ptr_array_add(patterns, pattern);
    }
    return true;
}

Judge *judge_new(const Job *job, GError **error)
{
    const Rules *rules = &job->rules;
    g_autoptr(Judge) judge = g_new0(Judge, 1);
    *judge = (Judge){rules, list_new(pattern_free), list_new(pattern_free), list_new(pattern_free),
                     NULL};
    if (!compile_all(rules->pass_patterns, judge->pass, error) ||
        !compile_all(rules->fail_patterns, judge->fail, error) ||
        !compile_all(rules->skip_patterns, judge->skip, error))
        return NULL;
    judge->case_start = rules->case_pattern ? pattern_new(rules->case_pattern, error) : NULL;
    return rules->case_pattern && !judge->case_start ? NULL : g_steal_pointer(&judge);
}

void judge_free(Judge *judge)
{
    if (!judge)
        return;
    g_ptr_array_unref(judge->pass);
    g_ptr_array_unref(judge->fail);
    g_ptr_array_unref(judge->skip);
    g_clear_pointer(&judge->case_start, pattern_free);
    g_free(judge);
}

void verdict_clear(Verdict *verdict)
{
    g_free(verdict->reason);
    g_free(verdict->running_case);
    g_clear_pointer(&verdict->cases, g_ptr_array_unref);
    *verdict = (Verdict){0};
}

char *judge_signal_reason(int signal)
{
    const char *name = sigabbrev_np(signal);
    return name ? g_strconcat("killed by SIG", name, NULL)
                : g_strdup_printf("killed by signal %d", signal);
}

/* The line of output where PATTERN first matches; NULL if it does not. */
static char *matching_line(const Hearing *hearing, const Pattern *pattern)
{
    PatternMatch match;
    if (!pattern_find(pattern, hearing->text, hearing->size, &match))
        return NULL;
    const char *start = match.groups[0].start;
    const char *earliest = start - MIN(start - hearing->text, QUOTED_WIDTH / 2);
    while (start > earliest && start[-1] != '\n')
        start--;
    g_autofree char *line =
        g_strndup(start, MIN((size_t)(hearing->text + hearing->size - start), 4 * QUOTED_WIDTH));
    line[strcspn(line, "\r\n")] = '\0';
    return text_one_line(g_strstrip(line), QUOTED_WIDTH);
}

static char *first_matching_line(const Hearing *hearing, const GPtrArray *patterns)
{
    each_in (const Pattern, pattern, patterns) {
        char *line = matching_line(hearing, pattern);
        if (line)
            return line;
    }
    return NULL;
}

static char *line_like(const Hearing *hearing, const char *source)
{
    g_autoptr(Pattern) pattern = pattern_new(source, NULL);
    return matching_line(hearing, pattern);
}

static void take_results(Hearing *hearing, const char *name, const char *data, size_t size,
                         GPtrArray *cases)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = results_parse(name, data ? data : "", size, &error);
    hearing->complete = hearing->complete && results && results->complete;
    if (results)
        g_ptr_array_extend_and_steal(cases, g_ptr_array_ref(results->cases));
    else if (!hearing->no_results)
        hearing->no_results = g_strdup(error->message);
}

/* Only files that this run wrote count: one left in the project is another run's. */
static GPtrArray *read_cases(Hearing *hearing)
{
    const char *glob = hearing->judge->rules->results;
    GPtrArray *cases = list_new(case_result_free);
    if (g_str_equal(glob, "-")) {
        take_results(hearing, "its output", hearing->text, hearing->size, cases);
    } else {
        g_autoptr(GPtrArray) paths = execution_find(hearing->execution, glob);
        each_in (const char, path, paths) {
            g_auto(Fd) fd = execution_open(hearing->execution, path);
            g_autoptr(GMappedFile) file =
                fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
            take_results(hearing, strrchr(path, '/') + 1,
                         file ? g_mapped_file_get_contents(file) : NULL,
                         file ? g_mapped_file_get_length(file) : 0, cases);
        }
        if (paths->len == 0)
            hearing->no_results = g_strdup_printf("it wrote no results file %s", glob);
    }
    if (cases->len == 0 && !hearing->no_results)
        hearing->no_results = g_strdup("its results hold no cases");
    hearing->complete = hearing->complete && cases->len > 0;
    return cases;
}

static guint count_cases(const Verdict *verdict, Outcome outcome)
{
    guint count = 0;
    for (guint i = 0; verdict->cases && i < verdict->cases->len; i++)
        count += ((const CaseResult *)verdict->cases->pdata[i])->outcome == outcome;
    return count;
}

/* The last case to start, unless the results show that it ended. */
static void find_running_case(const Hearing *hearing, Verdict *verdict)
{
    const Pattern *pattern = hearing->judge->case_start;
    if (!pattern || (verdict->cases && hearing->complete))
        return;
    const char *end = hearing->text + hearing->size;
    PatternMatch last = {0};
    PatternMatch match;
    for (const char *at = hearing->text;
         at && pattern_find(pattern, at, (size_t)(end - at), &match);) {
        last = match;
        at = memchr(match.groups[0].start, '\n', (size_t)(end - match.groups[0].start));
        at = at ? at + 1 : NULL;
    }
    g_autofree char *name = pattern_text(&last, 1);
    for (guint i = 0; name && verdict->cases && i < verdict->cases->len; i++) {
        const CaseResult *ended = verdict->cases->pdata[i];
        if (ended->outcome != OUTCOME_SKIP && g_str_equal(ended->name, name))
            return;
    }
    verdict->running_case = name ? g_utf8_make_valid(name, -1) : NULL;
    verdict->case_start = name ? (size_t)(last.groups[0].start - hearing->text) : 0;
}

static bool has_code(const GArray *codes, int code)
{
    for (guint i = 0; i < codes->len; i++)
        if (g_array_index(codes, int, i) == code)
            return true;
    return false;
}

/* Takes REASON. True, so that a rule can return it. */
static bool decide(Verdict *verdict, Outcome outcome, char *reason)
{
    g_free(verdict->reason);
    verdict->outcome = outcome;
    verdict->reason = reason;
    verdict->run_failed = outcome_is_failure(outcome);
    return true;
}

static bool judge_ending(const Hearing *hearing, Verdict *verdict)
{
    static const Outcome outcomes[] = {[FINISH_TIMEOUT] = OUTCOME_HANG,
                                       [FINISH_DEADLOCK] = OUTCOME_HANG,
                                       [FINISH_LIMIT] = OUTCOME_WRONG_EXIT,
                                       [FINISH_UNTESTED] = OUTCOME_SKIP};
    const Execution *execution = hearing->execution;
    if (execution->finish != FINISH_EXITED)
        return decide(verdict, outcomes[execution->finish], g_strdup(execution->reason));
    return execution->result.signal &&
           decide(verdict, OUTCOME_CRASH, judge_signal_reason(execution->result.signal));
}

/* A test that reports failed cases may well exit and print accordingly. */
static bool judge_failed_cases(const Hearing *hearing, Verdict *verdict)
{
    guint failed = count_cases(verdict, OUTCOME_WRONG_EXIT);
    if (failed == 0 || !hearing->complete)
        return false;
    decide(verdict, OUTCOME_WRONG_EXIT,
           g_strdup_printf("%u of %u case%s failed", failed, verdict->cases->len,
                           text_plural(verdict->cases->len)));
    verdict->run_failed = false;
    return true;
}

static bool judge_fail_patterns(const Hearing *hearing, Verdict *verdict)
{
    g_autofree char *line = first_matching_line(hearing, hearing->judge->fail);
    return line && decide(verdict, OUTCOME_WRONG_EXIT, g_strconcat("printed: ", line, NULL));
}

/* Among cases that ran, a line about skipping is some case's own. */
static bool judge_skip(const Hearing *hearing, Verdict *verdict)
{
    int code = hearing->execution->result.exit_code;
    if (hearing->has_core || count_cases(verdict, OUTCOME_WRONG_EXIT) > 0)
        return false;
    if (has_code(hearing->judge->rules->skip_codes, code))
        return decide(verdict, OUTCOME_SKIP, g_strdup_printf("skipped, with exit status %d", code));
    g_autofree char *line = count_cases(verdict, OUTCOME_PASS) > 0
                                ? NULL
                                : first_matching_line(hearing, hearing->judge->skip);
    return line && decide(verdict, OUTCOME_SKIP, g_strconcat("skipped: ", line, NULL));
}

static bool judge_exit_code(const Hearing *hearing, Verdict *verdict)
{
    int code = hearing->execution->result.exit_code;
    return !has_code(hearing->judge->rules->pass_codes, code) &&
           decide(verdict, OUTCOME_WRONG_EXIT, g_strdup_printf("exit status %d", code));
}

static bool judge_pass_patterns(const Hearing *hearing, Verdict *verdict)
{
    const Judge *judge = hearing->judge;
    for (guint i = 0; i < judge->pass->len; i++)
        if (!pattern_find(judge->pass->pdata[i], hearing->text, hearing->size, NULL))
            return decide(verdict, OUTCOME_WRONG_EXIT,
                          g_strdup_printf("did not print '%s'", judge->rules->pass_patterns[i]));
    return false;
}

static bool judge_missing_cases(const Hearing *hearing, Verdict *verdict)
{
    if (!verdict->cases)
        return false;
    if (!hearing->complete && (verdict->cases->len > 0 || hearing->has_core))
        return decide(verdict, OUTCOME_WRONG_EXIT, g_strdup("ended before its last case"));
    if (hearing->no_results)
        return decide(verdict, OUTCOME_SKIP, g_strdup(hearing->no_results));
    return count_cases(verdict, OUTCOME_PASS) == 0 &&
           decide(verdict, OUTCOME_SKIP, g_strdup("every case was skipped"));
}

/* The line of output which shows that the program never ran, or that QEMU went wrong. */
static char *find_trouble(const Hearing *hearing)
{
    const RunResult *result = &hearing->execution->result;
    g_autofree char *line =
        hearing->execution->emulated ? line_like(hearing, emulator_fault) : NULL;
    if (line && strstr(line, "Could not open '"))
        return g_strconcat(line, "; is the image for this architecture?", NULL);
    if (!line && !result->signal)
        line = line_like(hearing, load_failure);
    if (!line && !result->signal && geteuid() != 0)
        line = line_like(hearing, overlay_failure);
    if (!line && (result->exit_code == 126 || result->exit_code == 127))
        line = line_like(hearing, start_failure);
    return g_steal_pointer(&line);
}

/* Why a failure is not the test's own; NULL if it is. */
static char *find_excuse(const Hearing *hearing, const Verdict *verdict)
{
    const Execution *execution = hearing->execution;
    /* The engine may have seen only an effect, such as a plugin that never got to start. */
    if (execution->excuse)
        return (execution->result.signal ? NULL : find_trouble(hearing))
                   ?: g_strdup(execution->excuse);
    bool may_have_one =
        verdict->run_failed && !hearing->has_core && execution->finish == FINISH_EXITED;
    return may_have_one ? find_trouble(hearing) : NULL;
}

Verdict judge_decide(const Judge *judge, const Execution *execution, GBytes *output, bool has_core)
{
    /* The first that applies decides. */
    static bool (*const rules[])(const Hearing *, Verdict *) = {
        judge_ending,    judge_failed_cases,  judge_fail_patterns, judge_skip,
        judge_exit_code, judge_pass_patterns, judge_missing_cases,
    };
    Hearing hearing = {judge, execution, .has_core = has_core, .complete = true};
    hearing.text = g_bytes_get_data(output, &hearing.size) ?: "";
    Verdict verdict = {OUTCOME_PASS, .cases = judge->rules->results ? read_cases(&hearing) : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(rules) && !rules[i](&hearing, &verdict); i++)
        continue;

    char *excuse = verdict.outcome == OUTCOME_PASS ? NULL : find_excuse(&hearing, &verdict);
    if (excuse) {
        decide(&verdict, OUTCOME_INFRA, excuse);
        g_clear_pointer(&verdict.cases, g_ptr_array_unref);
    }
    if (verdict.run_failed)
        find_running_case(&hearing, &verdict);
    g_free(hearing.no_results);
    return verdict;
}
