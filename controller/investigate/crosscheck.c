/* One hit on the second engine confirms a cluster. Passes there only mean something against how
 * often the same job fails on the first, so rounds on the two alternate, each twice as long as the
 * last. Both use the seed of the failure and no stalls, which only user mode has. */
#include "controller/investigate/crosscheck.h"

#include "base/error.h"
#include "base/log.h"
#include "controller/run/trials.h"
#include "controller/store/cross_checks.h"
#include "images/kernel.h"

enum {
    FIRST_ROUND = 16,
    CONTROL_HITS = 12,  /* Enough to know its rate there. */
    AMPLE_PASSES = 400, /* Once acquitted, it still gets this many chances if there is time. */
    TASK_RUNS = 1000,
};

#define TASK_SHARE 0.1
#define TASK_TIME (20 * SECOND)
/* A run that is shorter than this is not made to share its slots with slow checks. */
#define PATIENCE (2 * MINUTE)

typedef struct {
    Farm *farm;
    ClusterId cluster;
    CrossBudget budget;
    double share;
    Cancel *cancel;
} Inquiry;

static StoredFailure *pick_failure(const Inquiry *inquiry, GError **error)
{
    Store *store = inquiry->farm->store;
    FailureId id = 0;
    if (!store_cross_check_pick(store, inquiry->cluster, loop_native_archs(inquiry->farm->loop),
                                &id, error))
        return NULL;
    if (!id)
        error_fail(error, "this farm ran none of its failures, so there is nothing to run again");
    return id ? store_failure(store, id, error) : NULL;
}

static Target *pinned(const Target *seen, const StoredFailure *failure, EngineKind engine,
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

static Target *second_target(const Inquiry *inquiry, const Target *seen,
                             const StoredFailure *failure, GError **error)
{
    EngineKind first = failure->spec->job->engine;
    const EngineKind *chosen = inquiry->budget.engine;
    if (chosen && (*chosen == first || *chosen == ENGINE_QEMU_USER)) {
        error_usage(error, "the second engine must be native or libvirt, and not the one that it "
                           "was seen on");
        return NULL;
    }
    if (chosen || first != ENGINE_QEMU_USER)
        return pinned(seen, failure, chosen ? *chosen : ENGINE_NATIVE, inquiry->cancel, error);
    bool runs_natively = loop_native_archs(inquiry->farm->loop) >> failure->arch & 1;
    Target *native =
        runs_natively ? pinned(seen, failure, ENGINE_NATIVE, inquiry->cancel, NULL) : NULL;
    return native ? native : pinned(seen, failure, ENGINE_LIBVIRT, inquiry->cancel, error);
}

static bool try_on(const Inquiry *inquiry, Target *target, int64_t runs, int64_t enough_hits,
                   Micros time, Tally *tally, GError **error)
{
    TrialSpec spec = {.target = target,
                      .purpose = PURPOSE_CROSS_CHECK,
                      .cluster = inquiry->cluster,
                      .runs = runs,
                      .enough_hits = enough_hits,
                      .time = MAX(time, SECOND),
                      .share = inquiry->share,
                      .cold = true};
    return trials_run(inquiry->farm, &spec, tally, inquiry->cancel, error);
}

static bool run_round(const Inquiry *inquiry, Target *first, Target *second, int64_t runs,
                      Micros deadline, CrossCheck *check, GError **error)
{
    Tally tally = {0};
    bool ran = try_on(inquiry, second, runs, 1, (deadline - clock_now()) * 2 / 3, &tally, error);
    check->hits += tally.hits;
    check->passes += tally.passes;
    check->others += tally.others;
    if (!ran || check->hits || check->control_hits >= CONTROL_HITS)
        return ran;

    Tally control = {0};
    ran = try_on(inquiry, first, MAX(runs / 4, FIRST_ROUND), CONTROL_HITS - check->control_hits,
                 (deadline - clock_now()) / 2, &control, error);
    check->control_hits += control.hits;
    check->control_runs += control.hits + control.passes + control.others;
    return ran;
}

static bool is_settled(const CrossCheck *check)
{
    bool cannot_pass = check->others >= FIRST_ROUND && !check->passes;
    return check->hits || cannot_pass ||
           (cross_check_acquits(check) && check->passes >= AMPLE_PASSES);
}

static bool compare(const Inquiry *inquiry, Target *first, Target *second, GError **error)
{
    Store *store = inquiry->farm->store;
    CrossCheck check = {.job = second->job->key, .engine = second->job->engine};
    if (!store_cross_check_load(store, inquiry->cluster, &check, error))
        return false;

    Micros deadline = clock_now() + inquiry->budget.time;
    int64_t left = inquiry->budget.runs;
    bool ran = true;
    for (int64_t runs = FIRST_ROUND; ran && !check.finished; runs = MIN(2 * runs, 1 << 20)) {
        if (!inquiry->share)
            log_progress("%s on %s: %" G_GINT64_FORMAT " passed so far", second->name,
                         engine_kind_name(check.engine), check.passes);
        ran = run_round(inquiry, first, second, MIN(runs, left), deadline, &check, error);
        left -= runs;
        check.finished = ran && (is_settled(&check) || left <= 0 || clock_now() >= deadline);
        ran &= store_cross_check_save(store, inquiry->cluster, &check, second->name, NULL,
                                      ran ? error : NULL);
    }
    return ran;
}

static bool inquire(const Inquiry *inquiry, const StoredFailure *failure, GError **error)
{
    g_autoptr(Target) seen =
        target_of_failure(inquiry->farm, failure, NULL, inquiry->cancel, error);
    if (!seen)
        return false;
    if (!seen->job)
        return error_fail(error, "%s cannot be tested: %s", seen->name, seen->untested);
    g_autoptr(Target) second = second_target(inquiry, seen, failure, error);
    g_autoptr(Target) first =
        second ? pinned(seen, failure, failure->spec->job->engine, inquiry->cancel, error) : NULL;
    return first && compare(inquiry, first, second, error);
}

bool crosscheck_cluster(Farm *farm, ClusterId cluster, const CrossBudget *budget, Cancel *cancel,
                        GError **error)
{
    Inquiry inquiry = {farm, cluster, *budget, .cancel = cancel};
    g_autoptr(StoredFailure) failure = pick_failure(&inquiry, error);
    if (failure && failure->spec->job->engine == ENGINE_NATIVE)
        return true;
    return failure && inquire(&inquiry, failure, error);
}

typedef struct {
    bool enabled;
    bool download; /* Kernels, for virtual machines. */
    Micros budget;
} Settings;

static bool read_settings(const Project *project, Settings *settings, GError **error)
{
    const Toml *table = NULL;
    *settings = (Settings){.enabled = true, .budget = TASK_TIME};
    return toml_table(project ? project->document : NULL, "crosscheck", &table, error) &&
           toml_only(table, (const char *const[]){"enabled", "download", "budget", NULL}, error) &&
           toml_bool(table, "enabled", &settings->enabled, error) &&
           toml_bool(table, "download", &settings->download, error) &&
           toml_time(table, "budget", &settings->budget, error);
}

bool crosscheck_check_settings(const Project *project, GError **error)
{
    return read_settings(project, &(Settings){0}, error);
}

/* Checks the cluster if that is quick, or if SLOW allows it. Sets WAITING if only that stops it. */
static bool tend(const Inquiry *inquiry, const Settings *settings, bool slow, bool *waiting,
                 GError **error)
{
    g_autoptr(StoredFailure) failure = pick_failure(inquiry, error);
    if (!failure)
        return false;
    bool native = loop_native_archs(inquiry->farm->loop) >> failure->arch & 1;
    if (!native && !settings->download && !kernel_is_ready(failure->arch))
        return true;
    if (!slow && (!native || failure->outcome == OUTCOME_HANG)) {
        *waiting = true;
        return true;
    }

    Inquiry bounded = *inquiry;
    bounded.budget.engine = native ? &(EngineKind){ENGINE_NATIVE} : NULL;
    g_autoptr(GError) problem = NULL;
    if (inquire(&bounded, failure, &problem) || cancel_is_set(inquiry->cancel))
        return true;
    return store_cross_check_save(inquiry->farm->store, inquiry->cluster,
                                  &(CrossCheck){.finished = true}, failure->test, problem->message,
                                  error);
}

static bool tend_all(Farm *farm, const Settings *settings, bool slow, bool *waiting, Cancel *cancel,
                     GError **error)
{
    g_autoptr(GArray) due = store_cross_checks_due(farm->store, clock_wall() - DAY, error);
    for (size_t i = 0; due && i < due->len && !cancel_is_set(cancel); i++) {
        Inquiry inquiry = {farm,
                           g_array_index(due, ClusterId, i),
                           {settings->budget, TASK_RUNS, NULL},
                           TASK_SHARE,
                           cancel};
        if (!tend(&inquiry, settings, slow, waiting, error))
            return false;
    }
    return due != NULL;
}

bool crosscheck_task(Farm *farm, Cancel *cancel, GError **error)
{
    Settings settings;
    if (!read_settings(farm->project, &settings, error))
        return false;
    Micros patient = clock_now() + PATIENCE;
    for (bool waiting = settings.enabled; waiting;) {
        waiting = false;
        if (!tend_all(farm, &settings, clock_now() >= patient, &waiting, cancel, error))
            return false;
        waiting = waiting && cancel_sleep(cancel, 5 * SECOND);
    }
    return true;
}
