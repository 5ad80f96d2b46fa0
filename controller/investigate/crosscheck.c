/* One failure on the second engine confirms a cluster. Passes there mean something only when
 * compared with how often the same job fails on the first engine. So rounds on the two alternate,
 * each twice as long as the last. Both use the failure's seed. Neither uses stalls, since only QEMU
 * user mode has them. */
#include "controller/investigate/crosscheck.h"

#include "base/error.h"
#include "base/log.h"
#include "controller/run/trials.h"
#include "controller/store/cross_checks.h"
#include "images/kernel.h"

enum {
    FIRST_ROUND = 16,
    CONTROL_HITS = 12,  /* Enough to know its rate there. */
    AMPLE_PASSES = 400, /* Retries go on to this many, even once it seems emulation-only. */
    TASK_RUNS = 1000,
};

#define TASK_SHARE 0.1
#define TASK_TIME (20 * SECOND)
/* Slow checks start only after this long, so that they take no slots from a short `farm run`. */
#define SLOW_CHECK_DELAY (2 * MINUTE)

typedef struct {
    Farm *farm;
    ClusterId cluster;
    CrossCheckBudget budget;
    double share;
    Cancel *cancel;
} CheckRequest;

static StoredFailure *pick_failure(const CheckRequest *request, GError **error)
{
    Store *store = request->farm->store;
    FailureId id = 0;
    if (!store_cross_check_pick(store, request->cluster, loop_native_archs(request->farm->loop),
                                &id, error))
        return NULL;
    if (!id)
        error_fail(error, "this farm ran none of its failures, so there is nothing to run again");
    return id ? store_failure(store, id, error) : NULL;
}

static Target *target_on_engine(const Target *seen, const StoredFailure *failure, EngineKind engine,
                                Cancel *cancel, GError **error)
{
    Job *job = job_copy(seen->job);
    g_auto(GStrv) command = job->command;
    g_auto(GStrv) env = job->env;
    job->command = job_with_seed(command, failure->spec->seed);
    job->env = job_with_seed(env, failure->spec->seed);
    job->engine = engine;
    if (engine == ENGINE_NATIVE)
        g_clear_pointer(&job->cpu, g_free);

    g_autoptr(Target) target = target_vary(seen, job, cancel, error);
    if (target && !target->job)
        error_fail(error, "%s", target->untested);
    return target && target->job ? g_steal_pointer(&target) : NULL;
}

static Target *second_target(const CheckRequest *request, const Target *seen,
                             const StoredFailure *failure, GError **error)
{
    EngineKind first = failure->spec->job->engine;
    const EngineKind *chosen = request->budget.engine;
    if (chosen && (*chosen == first || *chosen == ENGINE_QEMU_USER)) {
        error_usage(error, "the second engine must be native or libvirt, and not the one that it "
                           "was seen on");
        return NULL;
    }
    if (chosen || first != ENGINE_QEMU_USER)
        return target_on_engine(seen, failure, chosen ? *chosen : ENGINE_NATIVE, request->cancel,
                                error);
    bool runs_natively = loop_native_archs(request->farm->loop) >> failure->arch & 1;
    Target *native = runs_natively
                         ? target_on_engine(seen, failure, ENGINE_NATIVE, request->cancel, NULL)
                         : NULL;
    return native ? native
                  : target_on_engine(seen, failure, ENGINE_LIBVIRT, request->cancel, error);
}

static bool run_trials(const CheckRequest *request, Target *target, int64_t runs,
                       int64_t enough_hits, Micros time, Tally *tally, GError **error)
{
    TrialSpec spec = {.target = target,
                      .purpose = PURPOSE_CROSS_CHECK,
                      .cluster = request->cluster,
                      .runs = runs,
                      .enough_hits = enough_hits,
                      .time = MAX(time, SECOND),
                      .share = request->share,
                      .cold = true};
    return trials_run(request->farm, &spec, tally, request->cancel, error);
}

static bool run_round(const CheckRequest *request, Target *first, Target *second, int64_t runs,
                      Micros deadline, CrossCheck *check, GError **error)
{
    Tally tally = {0};
    bool ran =
        run_trials(request, second, runs, 1, (deadline - clock_now()) * 2 / 3, &tally, error);
    check->hits += tally.hits;
    check->passes += tally.passes;
    check->others += tally.others;
    if (!ran || check->hits || check->control_hits >= CONTROL_HITS)
        return ran;

    Tally control = {0};
    ran = run_trials(request, first, MAX(runs / 4, FIRST_ROUND), CONTROL_HITS - check->control_hits,
                     (deadline - clock_now()) / 2, &control, error);
    check->control_hits += control.hits;
    check->control_runs += control.hits + control.passes + control.others;
    return ran;
}

static bool is_settled(const CrossCheck *check)
{
    bool cannot_pass = check->others >= FIRST_ROUND && !check->passes;
    return check->hits || cannot_pass ||
           (cross_check_is_emulation_only(check) && check->passes >= AMPLE_PASSES);
}

static bool run_rounds(const CheckRequest *request, FailureId failure, Target *first,
                       Target *second, GError **error)
{
    Store *store = request->farm->store;
    CrossCheck check = {
        .job = second->job->key, .cell = second->name, .engine = second->job->engine};
    if (!store_cross_check_load(store, failure, &check, error))
        return false;

    Micros deadline = clock_now() + request->budget.time;
    int64_t left = request->budget.runs;
    bool ran = true;
    for (int64_t runs = FIRST_ROUND; ran && !check.finished; runs = MIN(2 * runs, 1 << 20)) {
        if (!request->share)
            log_progress("%s on %s: %" G_GINT64_FORMAT " passed so far", second->name,
                         engine_kind_name(check.engine), check.passes);
        ran = run_round(request, first, second, MIN(runs, left), deadline, &check, error);
        left -= runs;
        check.finished = ran && (is_settled(&check) || left <= 0 || clock_now() >= deadline);
        ran &= store_cross_check_save(store, failure, &check, ran ? error : NULL);
    }
    return ran;
}

/* An emulated machine can neither confirm nor clear a missing barrier, so none is started for it.
 */
static bool check_failure(const CheckRequest *request, const StoredFailure *failure, GError **error)
{
    bool needs_hardware = false;
    if (!store_cross_check_needs_hardware(request->farm->store, request->cluster, &needs_hardware,
                                          error))
        return false;
    if (needs_hardware && !(loop_native_archs(request->farm->loop) >> failure->arch & 1))
        return true;

    g_autoptr(Target) seen =
        target_of_failure(request->farm, failure, NULL, request->cancel, error);
    if (!seen)
        return false;
    if (!seen->job)
        return error_fail(error, "%s cannot be tested: %s", seen->name, seen->untested);
    g_autoptr(Target) second = second_target(request, seen, failure, error);
    g_autoptr(Target) first =
        second ? target_on_engine(seen, failure, failure->spec->job->engine, request->cancel, error)
               : NULL;
    return first && run_rounds(request, failure->id, first, second, error);
}

bool crosscheck_cluster(Farm *farm, ClusterId cluster, const CrossCheckBudget *budget,
                        Cancel *cancel, GError **error)
{
    CheckRequest request = {farm, cluster, *budget, .cancel = cancel};
    g_autoptr(StoredFailure) failure = pick_failure(&request, error);
    if (failure && failure->spec->job->engine == ENGINE_NATIVE)
        return true;
    return failure && check_failure(&request, failure, error);
}

typedef struct {
    bool enabled;
    bool download; /* Kernels, for virtual machines. */
    Micros budget;
} CrossCheckSettings;

static bool read_settings(const Project *project, CrossCheckSettings *settings, GError **error)
{
    const Toml *table = NULL;
    *settings = (CrossCheckSettings){.enabled = true, .budget = TASK_TIME};
    return toml_table(project ? project->document : NULL, "crosscheck", &table, error) &&
           toml_only(table, (const char *const[]){"enabled", "download", "budget", NULL}, error) &&
           toml_bool(table, "enabled", &settings->enabled, error) &&
           toml_bool(table, "download", &settings->download, error) &&
           toml_time(table, "budget", &settings->budget, error);
}

bool crosscheck_check_settings(const Project *project, GError **error)
{
    return read_settings(project, &(CrossCheckSettings){0}, error);
}

/* A check in a virtual machine, or of a hang, is slow. Unless SLOW allows it, it is put off, and
 * WAITING is set. */
static bool check_due_cluster(const CheckRequest *request, const CrossCheckSettings *settings,
                              bool slow, bool *waiting, GError **error)
{
    g_autoptr(StoredFailure) failure = pick_failure(request, error);
    if (!failure)
        return false;
    bool native = loop_native_archs(request->farm->loop) >> failure->arch & 1;
    if (!native && !settings->download && !kernel_is_ready(failure->arch))
        return true;
    if (!slow && (!native || failure->outcome == OUTCOME_HANG)) {
        *waiting = true;
        return true;
    }

    CheckRequest bounded = *request;
    bounded.budget.engine = native ? &(EngineKind){ENGINE_NATIVE} : NULL;
    g_autoptr(GError) problem = NULL;
    if (check_failure(&bounded, failure, &problem) || cancel_is_set(request->cancel))
        return true;
    return store_cross_check_save(
        request->farm->store, failure->id,
        &(CrossCheck){.cell = failure->test, .finished = true, .problem = problem->message}, error);
}

static bool check_due_clusters(Farm *farm, const CrossCheckSettings *settings, bool slow,
                               bool *waiting, Cancel *cancel, GError **error)
{
    g_autoptr(GArray) due = store_cross_checks_due(farm->store, clock_wall() - DAY, error);
    for (size_t i = 0; due && i < due->len && !cancel_is_set(cancel); i++) {
        CheckRequest request = {farm,
                                g_array_index(due, ClusterId, i),
                                {settings->budget, TASK_RUNS, NULL},
                                TASK_SHARE,
                                cancel};
        if (!check_due_cluster(&request, settings, slow, waiting, error))
            return false;
    }
    return due != NULL;
}

bool crosscheck_task(Farm *farm, Cancel *cancel, GError **error)
{
    CrossCheckSettings settings;
    if (!read_settings(farm->project, &settings, error))
        return false;
    Micros slow_from = clock_now() + SLOW_CHECK_DELAY;
    for (bool waiting = settings.enabled; waiting;) {
        waiting = false;
        if (!check_due_clusters(farm, &settings, clock_now() >= slow_from, &waiting, cancel, error))
            return false;
        waiting = waiting && cancel_sleep(cancel, 5 * SECOND);
    }
    return true;
}
