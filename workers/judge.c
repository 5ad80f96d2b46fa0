#include "workers/judge.h"

#include <unistd.h>

#include "base/list.h"
#include "base/pattern.h"
#include "base/text.h"
#include "workers/run_results.h"
#include "workers/skipped_cases.h"

enum {
    QUOTED_WIDTH = 200,
    INFRA_WIDTH = 2000, /* A loader's error ends with the symbol, after two whole paths. */
};

/* What QEMU prints when it, and not its guest, goes wrong. */
static const char emulator_fault[] =
    "^(?:qemu-[\\w.-]+: (?!warning).*|qemu: (?:fatal|unhandled|unknown option).*"
    "|Error while loading .*: .*"
    "|(?:Bail out! "
    ")?ERROR:\\S*(?:accel/tcg|linux-user|tcg|plugins|target/(?:arm|i386))/\\S+:\\d+:.*)$";

/* What a dynamic loader prints when a program never got to start. */
static const char load_failure[] = "^.*: (?:" LOAD_ERROR_OF_LIBRARY "|" LOAD_ERROR_OF_VERSION
                                   "|CPU ISA level is lower than required)$";

/* And a shell, before it exits with status 126 or 127. */
static const char start_failure[] = "^(?!farm: ).*: (?:(?:command |required file )?not found|No "
                                    "such file or directory|Permission denied"
                                    "|Exec format error|" LOAD_ERROR_OF_SYMBOL ")$";

/* What a user other than root gets for changing, through an overlay, a file of another group. */
static const char overlay_failure[] = "^.*Value too large for defined data type.*$";

struct Judge {
    const OutcomeRules *rules;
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
} JudgedRun;

Judge *judge_new(const Job *job, GError **error)
{
    const OutcomeRules *rules = &job->rules;
    g_autoptr(Judge) judge = g_new0(Judge, 1);
    *judge = (Judge){rules, list_new(pattern_free), list_new(pattern_free), list_new(pattern_free),
                     NULL};
    if (!pattern_compile_all(rules->pass_patterns, judge->pass, error) ||
        !pattern_compile_all(rules->fail_patterns, judge->fail, error) ||
        !pattern_compile_all(rules->skip_patterns, judge->skip, error))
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

void judgement_clear(Judgement *judgement)
{
    g_free(judgement->reason);
    g_free(judgement->running_case);
    g_clear_pointer(&judgement->results, results_free);
    *judgement = (Judgement){0};
}

LoadError *judgement_load_error(const Judgement *judgement)
{
    return judgement->outcome == OUTCOME_INFRA ? load_error_parse(judgement->reason) : NULL;
}

char *judge_signal_reason(int signal)
{
    const char *name = sigabbrev_np(signal);
    return name ? g_strconcat("killed by SIG", name, NULL)
                : g_strdup_printf("killed by signal %d", signal);
}

/* The line of output where PATTERN first matches; NULL if it does not. */
static char *matching_line(const JudgedRun *run, const Pattern *pattern, size_t width)
{
    PatternMatch match;
    if (!pattern_find(pattern, run->text, run->size, &match))
        return NULL;
    const char *start = match.groups[0].start;
    const char *earliest = start - MIN(start - run->text, QUOTED_WIDTH / 2);
    while (start > earliest && start[-1] != '\n')
        start--;
    g_autofree char *line =
        g_strndup(start, MIN((size_t)(run->text + run->size - start), 4 * width));
    line[strcspn(line, "\r\n")] = '\0';
    return text_one_line(g_strstrip(line), width);
}

static char *first_matching_line(const JudgedRun *run, const GPtrArray *patterns)
{
    each_in (const Pattern, pattern, patterns) {
        char *line = matching_line(run, pattern, QUOTED_WIDTH);
        if (line)
            return line;
    }
    return NULL;
}

static char *line_like(const JudgedRun *run, const char *source)
{
    g_autoptr(Pattern) pattern = pattern_new(source, NULL);
    return matching_line(run, pattern, INFRA_WIDTH);
}

/* Finds the case that was running: the last to start, unless the results show that it ended. */
static void find_running_case(const JudgedRun *run, Judgement *judgement)
{
    const Pattern *pattern = run->judge->case_start;
    const Results *results = judgement->results;
    if (!pattern && results)
        judgement->running_case = g_strdup(results->running_case);
    if (!pattern || (results && results->complete && results->cases->len && !results->from_log))
        return;
    const char *end = run->text + run->size;
    PatternMatch last = {0};
    PatternMatch match;
    for (const char *at = run->text; at && pattern_find(pattern, at, (size_t)(end - at), &match);) {
        last = match;
        at = memchr(match.groups[0].start, '\n', (size_t)(end - match.groups[0].start));
        at = at ? at + 1 : NULL;
    }
    g_autofree char *name = pattern_text(&last, 1);
    for (guint i = 0; name && results && i < results->cases->len; i++) {
        const CaseResult *ended = results->cases->pdata[i];
        if (ended->outcome != OUTCOME_SKIP && g_str_equal(ended->name, name))
            return;
    }
    judgement->running_case = name ? g_utf8_make_valid(name, -1) : NULL;
    judgement->case_start = name ? (size_t)(last.groups[0].start - run->text) : 0;
}

static bool has_code(const GArray *codes, int code)
{
    for (guint i = 0; i < codes->len; i++)
        if (g_array_index(codes, int, i) == code)
            return true;
    return false;
}

/* Takes REASON. True, so that a rule can return it. */
static bool decide(Judgement *judgement, Outcome outcome, char *reason)
{
    g_free(judgement->reason);
    judgement->outcome = outcome;
    judgement->reason = reason;
    judgement->run_failed = outcome_is_failure(outcome);
    return true;
}

static bool judge_ending(const JudgedRun *run, Judgement *judgement)
{
    static const Outcome outcomes[] = {[FINISH_TIMEOUT] = OUTCOME_HANG,
                                       [FINISH_DEADLOCK] = OUTCOME_HANG,
                                       [FINISH_LIMIT] = OUTCOME_WRONG_EXIT,
                                       [FINISH_UNTESTED] = OUTCOME_SKIP};
    const Execution *execution = run->execution;
    if (execution->finish != FINISH_EXITED)
        return decide(judgement, outcomes[execution->finish], g_strdup(execution->reason));
    return execution->result.signal &&
           decide(judgement, OUTCOME_CRASH, judge_signal_reason(execution->result.signal));
}

static bool judge_fail_patterns(const JudgedRun *run, Judgement *judgement)
{
    g_autofree char *line = first_matching_line(run, run->judge->fail);
    return line && decide(judgement, OUTCOME_WRONG_EXIT, g_strconcat("printed: ", line, NULL));
}

/* A test with failed cases usually exits non-zero and prints failures too. That does not count as a
 * further failure of the whole run. Without a results file, though, a fail pattern is there to
 * catch what the cases do not. */
static bool judge_failed_cases(const JudgedRun *run, Judgement *judgement)
{
    const Results *results = judgement->results;
    guint failed = results_count(results, OUTCOME_WRONG_EXIT);
    if (failed == 0 || !results->complete)
        return false;
    if (results->from_log && judge_fail_patterns(run, judgement))
        return true;
    decide(judgement, OUTCOME_WRONG_EXIT,
           results->from_log
               ? g_strdup_printf("%u case%s failed", failed, text_plural(failed))
               : g_strdup_printf("%u of %u case%s failed", failed, results->cases->len,
                                 text_plural(results->cases->len)));
    judgement->run_failed = false;
    return true;
}

/* If some cases passed, a line that matches a skip pattern is about one case, and not the whole
 * run. */
static bool judge_skip(const JudgedRun *run, Judgement *judgement)
{
    int code = run->execution->result.exit_code;
    if (run->has_core || results_count(judgement->results, OUTCOME_WRONG_EXIT) > 0)
        return false;
    if (has_code(run->judge->rules->skip_codes, code))
        return decide(judgement, OUTCOME_SKIP,
                      g_strdup_printf("skipped, with exit status %d", code));
    g_autofree char *line = results_count(judgement->results, OUTCOME_PASS) > 0
                                ? NULL
                                : first_matching_line(run, run->judge->skip);
    return line && decide(judgement, OUTCOME_SKIP, g_strconcat("skipped: ", line, NULL));
}

static bool judge_exit_code(const JudgedRun *run, Judgement *judgement)
{
    int code = run->execution->result.exit_code;
    /* pytest, for one, has a status of its own for "no test ran". */
    const Results *results = judgement->results;
    bool ran_none = results && results->from_log && results->untested;
    return !ran_none && !has_code(run->judge->rules->pass_codes, code) &&
           decide(judgement, OUTCOME_WRONG_EXIT, g_strdup_printf("exit status %d", code));
}

static bool judge_pass_patterns(const JudgedRun *run, Judgement *judgement)
{
    const Judge *judge = run->judge;
    for (guint i = 0; i < judge->pass->len; i++)
        if (!pattern_find(judge->pass->pdata[i], run->text, run->size, NULL))
            return decide(judgement, OUTCOME_WRONG_EXIT,
                          g_strdup_printf("did not print '%s'", judge->rules->pass_patterns[i]));
    return false;
}

static bool judge_missing_cases(const JudgedRun *run, Judgement *judgement)
{
    const Results *results = judgement->results;
    if (!results)
        return false;
    if (!results->complete || (!results->cases->len && run->has_core))
        return decide(judgement, OUTCOME_WRONG_EXIT,
                      g_strdup(results->problem ?: "ended before its last case"));
    return results->untested && decide(judgement, OUTCOME_SKIP, g_strdup(results->untested));
}

/* The line of output which shows that the program never ran, or that QEMU went wrong. */
static char *find_infra_line(const JudgedRun *run)
{
    const RunResult *result = &run->execution->result;
    g_autofree char *line = run->execution->emulated ? line_like(run, emulator_fault) : NULL;
    if (line && strstr(line, "Could not open '"))
        return g_strconcat(
            line, "; is the image for this architecture? If not, give `--arch` or `archs`", NULL);
    if (!line && !result->signal)
        line = line_like(run, load_failure);
    if (!line && !result->signal && geteuid() != 0)
        line = line_like(run, overlay_failure);
    if (!line && (result->exit_code == 126 || result->exit_code == 127))
        line = line_like(run, start_failure);
    return g_steal_pointer(&line);
}

/* Why a failure is the fault of the emulator or the host; NULL if it is the test's. */
static char *find_infra_reason(const JudgedRun *run, const Judgement *judgement)
{
    const Execution *execution = run->execution;
    /* The output may name the real cause, where the engine saw only its effect, such as a plugin
     * that never started. */
    if (execution->infra_reason)
        return (execution->result.signal ? NULL : find_infra_line(run))
                   ?: g_strdup(execution->infra_reason);
    /* A harness such as CTest reports a fault of the emulator as a failed case. */
    bool by_log = outcome_is_failure(judgement->outcome) && judgement->results &&
                  judgement->results->from_log;
    bool may_have_one =
        (judgement->run_failed || by_log) && !run->has_core && execution->finish == FINISH_EXITED;
    return may_have_one ? find_infra_line(run) : NULL;
}

Judgement judge_decide(const Judge *judge, const Execution *execution, GBytes *output,
                       bool has_core)
{
    /* The first that applies decides. */
    static bool (*const rules[])(const JudgedRun *, Judgement *) = {
        judge_ending,    judge_failed_cases,  judge_fail_patterns, judge_skip,
        judge_exit_code, judge_pass_patterns, judge_missing_cases,
    };
    JudgedRun run = {judge, execution, .has_core = has_core};
    run.text = g_bytes_get_data(output, &run.size) ?: "";
    Judgement judgement = {OUTCOME_PASS,
                           .results = run_results_read(judge->rules, execution, output)};
    if (judgement.results && judge->case_start)
        skipped_cases_mark(judgement.results, judge->case_start, judge->skip, output);
    for (size_t i = 0; i < G_N_ELEMENTS(rules) && !rules[i](&run, &judgement); i++)
        continue;

    char *infra_reason =
        judgement.outcome == OUTCOME_PASS ? NULL : find_infra_reason(&run, &judgement);
    if (infra_reason) {
        decide(&judgement, OUTCOME_INFRA, infra_reason);
        g_clear_pointer(&judgement.results, results_free);
    }
    if (judgement.run_failed)
        find_running_case(&run, &judgement);
    return judgement;
}
