#include "workers/runner.h"

#include "base/error.h"
#include "base/log.h"
#include "base/mask.h"
#include "workers/inspection.h"
#include "workers/kept_log.h"
#include "workers/libvirt/engine.h"
#include "workers/report_mask.h"
#include "workers/sandbox/sandbox.h"

enum {
    KEPT_SESSIONS = 8,
    KEPT_WARM_CHECKS = 4096,
    WARM_CHECKS = 3,
    KEPT_DEATH_TESTS = 4096,
    DEATH_TEST_CHECKS = 2,
};

typedef struct {
    const Engine *engine;
    void *state;
    Hash key;
    Job *job; /* The one that it was opened for. */
    char *scratch;
} OpenSession;

/* Whether warm starts themselves make a job fail. That is checked once, at its first run that does
 * not pass. */
typedef enum {
    WARM_UNCHECKED,
    WARM_WORKS,
    WARM_BROKEN,
} WarmStartCheck;

struct Runner {
    char *scratch;
    TranslationSet *translations;
    GQueue sessions; /* The latest first. */
    unsigned opened;

    GHashTable *warm_checks; /* From a job's key to its WarmStartCheck. */
    GHashTable *death_tests; /* Likewise, for jobs in which a program's child has crashed. */

    Job *judged_job;
    Judge *judge;
    Inspector *inspector;
    json_t *formats_source;
    LogFormats *formats; /* Made at the first failure. */
};

static const Engine *engine_of(const Job *job)
{
    static const Engine *const engines[ENGINE_COUNT] = {
        [ENGINE_QEMU_USER] = &sandbox_engine,
        [ENGINE_NATIVE] = &sandbox_engine,
        [ENGINE_LIBVIRT] = &libvirt_engine,
    };
    return engines[job->engine];
}

bool runner_probe(const Job *job, EngineFeatures *features, Cancel *cancel, GError **error)
{
    *features = (EngineFeatures){0};
    return engine_of(job)->probe(job, features, cancel, error);
}

GStrv runner_command(const Job *job, uint64_t seed)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (job->engine == ENGINE_QEMU_USER) {
        g_autofree char *own = g_strconcat("qemu-", arch_info(job->arch)->qemu, NULL);
        g_strv_builder_add(words, job->emulator ? job->emulator : own);
        if (job->cpu)
            g_strv_builder_add_many(words, "-cpu", job->cpu, NULL);
    }
    g_auto(GStrv) command = job_with_seed(job->command, seed);
    g_strv_builder_addv(words, (const char **)command);
    return g_strv_builder_end(words);
}

static void session_free(void *data)
{
    OpenSession *session = data;
    if (session->state)
        session->engine->close(session->state);
    files_remove(session->scratch, NULL);
    g_free(session->scratch);
    job_unref(session->job);
    g_free(session);
}

Runner *runner_new(const char *scratch)
{
    g_autoptr(TranslationSet) translations = translation_set_new(scratch);
    return runner_new_sharing(scratch, translations);
}

Runner *runner_new_sharing(const char *scratch, TranslationSet *translations)
{
    Runner *runner = g_new0(Runner, 1);
    runner->translations = translation_set_ref(translations);
    runner->scratch = g_canonicalize_filename(scratch, NULL);
    runner->warm_checks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    runner->death_tests =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)death_tests_free);
    return runner;
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;
    g_queue_clear_full(&runner->sessions, session_free);
    translation_set_unref(runner->translations);
    files_remove(runner->scratch, NULL);
    g_free(runner->scratch);
    g_hash_table_unref(runner->warm_checks);
    g_hash_table_unref(runner->death_tests);
    judge_free(runner->judge);
    inspector_free(runner->inspector);
    g_clear_pointer(&runner->judged_job, job_unref);
    g_clear_pointer(&runner->formats, log_formats_free);
    json_decref(runner->formats_source);
    g_free(runner);
}

/* Takes the job's session out of those that are kept, or opens one. */
static OpenSession *take_session(Runner *runner, Job *job, Cancel *cancel, GError **error)
{
    const Engine *engine = engine_of(job);
    Hash key = engine->session_key(job);
    for (GList *link = runner->sessions.head; link; link = link->next) {
        OpenSession *session = link->data;
        if (session->engine == engine && g_str_equal(session->key.hex, key.hex)) {
            g_queue_delete_link(&runner->sessions, link);
            return session;
        }
    }
    if (runner->sessions.length >= KEPT_SESSIONS)
        session_free(g_queue_pop_tail(&runner->sessions));

    OpenSession *session = g_new(OpenSession, 1);
    *session = (OpenSession){engine, NULL, key, job_ref(job),
                             g_strdup_printf("%s/%u", runner->scratch, runner->opened++)};
    if (files_remove(session->scratch, error) && files_make_folder(session->scratch, error))
        session->state = engine->open(job, session->scratch, runner->translations, cancel, error);
    if (!session->state)
        g_clear_pointer(&session, session_free);
    return session;
}

static bool prepare_judge(Runner *runner, Job *job, GError **error)
{
    if (runner->judge && g_str_equal(runner->judged_job->key.hex, job->key.hex))
        return true;
    judge_free(runner->judge);
    inspector_free(runner->inspector);
    g_clear_pointer(&runner->judged_job, job_unref);
    runner->judged_job = job_ref(job);
    runner->inspector = inspector_new(job, error);
    runner->judge = runner->inspector ? judge_new(job, error) : NULL;
    return runner->judge != NULL;
}

static const LogFormats *prepare_formats(Runner *runner, const Job *job, GError **error)
{
    if (runner->formats && (runner->formats_source == job->formats ||
                            json_equal(runner->formats_source, job->formats)))
        return runner->formats;
    g_clear_pointer(&runner->formats, log_formats_free);
    json_decref(runner->formats_source);
    runner->formats_source = json_incref(job->formats);
    runner->formats = log_formats_new(job->formats, error);
    return runner->formats;
}

static GBytes *map_output(const Execution *execution, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(execution->output, FALSE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* The outcome goes by what the test really printed. But a reason or a case quotes only part of a
 * line, and part of a secret cannot always be recognised, so they are taken again from the masked
 * output. */
static bool mask_output(const Runner *runner, Execution *execution, const char *core,
                        GBytes **output, Judgement *judgement, GError **error)
{
    Fd printed = execution->output;
    if (!mask_file(&execution->output, error))
        return false;
    if (execution->output == printed)
        return true;
    g_bytes_unref(*output);
    if (!(*output = map_output(execution, error)))
        return false;
    g_auto(Judgement) masked = judge_decide(runner->judge, execution, *output, core != NULL);
    if (masked.outcome == judgement->outcome) {
        g_free(judgement->reason);
        judgement->reason = g_steal_pointer(&masked.reason);
        g_clear_pointer(&judgement->results, results_free);
        judgement->results = g_steal_pointer(&masked.results);
    }
    return true;
}

static RunReport *run_once(Runner *runner, const RunSpec *asked, bool may_warm, Cancel *cancel);

/* One run cannot show whether a child crashes every time, so the first such crash of a job is
 * followed by plain runs with other seeds. They are not reported. */
static DeathTests *learn_death_tests(Runner *runner, const RunSpec *crashed, Cancel *cancel)
{
    if (g_hash_table_size(runner->death_tests) >= KEPT_DEATH_TESTS)
        g_hash_table_remove_all(runner->death_tests);
    DeathTests *tests = death_tests_new();
    g_hash_table_insert(runner->death_tests, g_strdup(crashed->job->key.hex), tests);
    for (int i = 0; i < DEATH_TEST_CHECKS; i++) {
        RunSpec spec = {crashed->job, crashed->purpose, g_random_int() >> 1, crashed->timeout,
                        .grace = crashed->grace};
        run_report_free(run_once(runner, &spec, false, cancel));
    }
    return tests;
}

static char *signature_of_crash(const Crash *crash, void *run)
{
    return failure_evidence_signature(run, crash);
}

/* Sets RUN's core, and its formats if the run failed. */
static bool judge_run(Runner *runner, const RunSpec *spec, const Inspection *inspection,
                      FailedRun *run, Judgement *judgement, GError **error)
{
    bool blames_children = inspection_blames_children(inspection);
    DeathTests *death_tests = g_hash_table_lookup(runner->death_tests, spec->job->key.hex);
    if (blames_children && !death_tests)
        death_tests = learn_death_tests(runner, spec, run->cancel);
    if ((death_tests || inspection_needs_formats(inspection)) &&
        !(run->formats = prepare_formats(runner, spec->job, error)))
        return false;

    if (death_tests) {
        g_auto(Judgement) outward = judge_decide(runner->judge, run->execution, run->output, false);
        death_tests_mark(death_tests, inspection_crashes(inspection),
                         &(DeathTestRun){outward.outcome == OUTCOME_PASS, !spec->stalls, spec->seed,
                                         signature_of_crash, run});
    }
    run->core = inspection_core(inspection);
    *judgement = judge_decide(runner->judge, run->execution, run->output, run->core != NULL);
    inspection_revise(inspection, spec->seed, judgement, run);
    return !outcome_is_failure(judgement->outcome) ||
           (run->formats = prepare_formats(runner, spec->job, error));
}

static void mention_leak_check(void)
{
    static gsize mentioned;
    if (!g_once_init_enter(&mentioned))
        return;
    log_notice("LeakSanitizer cannot work under qemu-user, so leaks are not looked for; "
               "the native and libvirt engines find them");
    g_once_init_leave(&mentioned, 1);
}

static RunReport *make_report(Runner *runner, const RunSpec *spec, Execution *execution,
                              Cancel *cancel, GError **error)
{
    g_autoptr(GBytes) output = map_output(execution, error);
    if (!output)
        return NULL;
    g_autoptr(Inspection) inspection = inspection_new(runner->inspector, execution, output);
    FailedRun run = {spec->job, execution, output, .cancel = cancel};
    g_auto(Judgement) judgement = {0};
    if (!judge_run(runner, spec, inspection, &run, &judgement, error) ||
        ((judgement.outcome != OUTCOME_PASS || spec->wants_output) &&
         !mask_output(runner, execution, run.core, &output, &judgement, error)))
        return NULL;
    run.output = output;
    if (execution->no_leak_check)
        mention_leak_check();

    RunReport *report = run_report_new();
    if (spec->wants_output)
        report->output = g_bytes_new(g_bytes_get_data(output, NULL), g_bytes_get_size(output));
    report->result = execution->result;
    report->result.trace = g_steal_pointer(&execution->result.trace);
    report->result.outcome = judgement.outcome;
    report->result.load_error = judgement_load_error(&judgement);
    report->result.reason = g_steal_pointer(&judgement.reason);
    if (judgement.results && !judgement.results->from_log)
        report->result.cases = g_ptr_array_ref(judgement.results->cases);
    if (outcome_is_failure(judgement.outcome))
        failure_evidence_collect(report, &run, &judgement);
    if (judgement.outcome != OUTCOME_PASS)
        kept_log_add(report, execution, output);
    return report;
}

static RunReport *make_scout_report(Execution *execution)
{
    RunReport *report = run_report_new();

    report->result = execution->result;
    report->result.trace = g_steal_pointer(&execution->result.trace);
    report->result.outcome = OUTCOME_SCOUTED;
    return report;
}

static RunReport *try_run(Runner *runner, const RunSpec *spec, Cancel *cancel, GError **error)
{
    OpenSession *session = prepare_judge(runner, spec->job, error)
                               ? take_session(runner, spec->job, cancel, error)
                               : NULL;
    if (!session)
        return NULL;
    Execution *execution = session->engine->run(session->state, spec, cancel, error);
    RunReport *report = !execution ? NULL
                        : execution->finish == FINISH_SCOUTED
                            ? make_scout_report(execution)
                            : make_report(runner, spec, execution, cancel, error);
    execution_free(execution);

    if (report && session->engine->tidy(session->state))
        g_queue_push_head(&runner->sessions, session);
    else
        session_free(session);
    return report;
}

static RunReport *run_once(Runner *runner, const RunSpec *asked, bool may_warm, Cancel *cancel)
{
    RunSpec spec = *asked;
    spec.may_warm = may_warm;
    g_autoptr(GError) error = NULL;
    g_autoptr(RunReport) report =
        cancel_is_set(cancel) ? NULL : try_run(runner, &spec, cancel, &error);
    /* Whatever stopped the farm may have hit the run too, or cut its evidence short. */
    if (cancel_is_set(cancel))
        return NULL;
    if (!report) {
        report = run_report_new();
        report->result.outcome = OUTCOME_INFRA;
        report->result.reason = g_strdup(error->message);
    }
    run_report_mask(report);
    return g_steal_pointer(&report);
}

static void set_warm_check(Runner *runner, const Job *job, WarmStartCheck check)
{
    if (g_hash_table_size(runner->warm_checks) >= KEPT_WARM_CHECKS)
        g_hash_table_remove_all(runner->warm_checks);
    g_hash_table_insert(runner->warm_checks, g_strdup(job->key.hex), GINT_TO_POINTER(check));
}

static bool passed(const RunReport *report)
{
    return report && report->result.outcome == OUTCOME_PASS;
}

static bool passes(Runner *runner, const RunSpec *spec, bool warm, Cancel *cancel)
{
    g_autoptr(RunReport) report = run_once(runner, spec, warm, cancel);
    return passed(report);
}

/* Repeats a warm run that did not pass, cold and warm by turns. The fault is ours if it passes
 * every time that it is cold and never when warm. Stalls are left out, since a plan that hits a
 * race at one speed may well miss it at another. */
static bool fails_only_when_warm(Runner *runner, const RunSpec *failed, Cancel *cancel)
{
    RunSpec spec = *failed;
    spec.stalls = NULL;
    for (int round = 0; round < WARM_CHECKS; round++) {
        bool known = round == 0 && !failed->stalls;
        if ((!known && passes(runner, &spec, true, cancel)) ||
            !passes(runner, &spec, false, cancel))
            return false;
    }
    return true;
}

RunReport *runner_run(Runner *runner, const RunSpec *spec, Cancel *cancel)
{
    WarmStartCheck check =
        GPOINTER_TO_INT(g_hash_table_lookup(runner->warm_checks, spec->job->key.hex));
    RunReport *report = run_once(runner, spec, spec->may_warm && check != WARM_BROKEN, cancel);
    if (!report || passed(report) || report->result.outcome == OUTCOME_SCOUTED ||
        check != WARM_UNCHECKED ||
        (!report->result.warm && report->result.outcome == OUTCOME_INFRA))
        return report;

    bool ours = report->result.warm && fails_only_when_warm(runner, spec, cancel);
    if (!cancel_is_set(cancel))
        set_warm_check(runner, spec->job, ours ? WARM_BROKEN : WARM_WORKS);
    if (!ours)
        return report;
    run_report_free(report);
    return run_once(runner, spec, false, cancel);
}
