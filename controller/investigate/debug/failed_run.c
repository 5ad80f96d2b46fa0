#include "controller/investigate/debug/failed_run.h"

#include "controller/investigate/debug/kept_binaries.h"
#include "controller/stalls/replay.h"
#include "triage/signature/from_evidence.h"

FailedExactRun *failed_run_new(const RunSpec *spec, const RunReport *report, guint failure)
{
    g_autoptr(FailedExactRun) run = g_new(FailedExactRun, 1);

    *run = (FailedExactRun){run_spec_new(spec->job, spec->purpose, spec->seed, spec->timeout),
                            steered_run_new(spec, report->result.trace), run_report_ref(report),
                            .evidence = ((RunFailure *)report->failures->pdata[failure])->evidence};
    if (!run->steered)
        return NULL;
    g_autoptr(StallPlan) plan = replay_plan(run->steered);
    run->spec->stalls = stall_plan_encode(plan);
    return g_steal_pointer(&run);
}

void failed_run_free(FailedExactRun *run)
{
    if (!run)
        return;
    run_spec_free(run->spec);
    steered_run_free(run->steered);
    run_report_free(run->report);
    g_free(run);
}

char *failed_run_signature(const Evidence *evidence)
{
    g_autoptr(Signature) signature = signature_new(evidence);
    return g_strdup(signature ? signature_key(signature) : "");
}

static char *new_folder_in(const char *scratch)
{
    return g_strdup_printf("%s/replay-%08x", scratch, g_random_int());
}

FailedExactRun *failed_run_make(const RunSpec *spec, const char *signature, uint64_t hash,
                                const char *scratch, Cancel *cancel)
{
    g_autofree char *folder = new_folder_in(scratch);
    g_autoptr(Runner) runner = runner_new(folder);
    g_autoptr(RunReport) report = runner_run(runner, spec, cancel);

    if (!report || report->failures->len == 0)
        return NULL;
    for (guint i = 0; i < report->failures->len; i++) {
        g_autofree char *key =
            failed_run_signature(((RunFailure *)report->failures->pdata[i])->evidence);
        if (*key && g_str_equal(key, signature))
            return failed_run_new(spec, report, i);
    }
    g_autoptr(FailedExactRun) run = failed_run_new(spec, report, 0);
    return run && run->steered->trace->summary.hash == hash ? g_steal_pointer(&run) : NULL;
}

static FailedExactRun *repeat_on(Job *job, Micros timeout, const ReproSource *source,
                                 const char *scratch, Cancel *cancel)
{
    const Recipe *recipe = source->recipe && source->recipe->plan ? source->recipe : NULL;
    g_autoptr(RunSpec) spec = run_spec_new(
        job, PURPOSE_REPRO, recipe ? recipe->seed : source->failure->spec->seed, timeout);
    g_autoptr(StallPlan) empty = stall_plan_new();
    g_autofree char *signature = failed_run_signature(source->failure->evidence);

    spec->stalls = recipe ? g_bytes_ref(recipe->plan) : stall_plan_encode(empty);
    return failed_run_make(spec, signature,
                           recipe && recipe->fingerprint ? (uint64_t)recipe->fingerprint->hash : 0,
                           scratch, cancel);
}

FailedExactRun *failed_run_repeat(Store *store, const ReproSource *source, const Target *target,
                                  const char *scratch, Cancel *cancel)
{
    const StoredFailure *failure = source->failure;
    Job *job = target && target->job ? target->job : failure->spec->job;
    Micros timeout = target ? target->timeout : failure->spec->timeout;

    if (!job || job->engine != ENGINE_QEMU_USER || job->emulator)
        return NULL;
    FailedExactRun *run = repeat_on(job, timeout, source, scratch, cancel);
    if (run || (target && (target->commit != failure->commit || target->cell != failure->cell)))
        return run;

    g_autofree char *folder = new_folder_in(scratch);
    g_autoptr(Job) restored = kept_binaries_restore(store, failure, job, folder);
    run = restored ? repeat_on(restored, timeout, source, scratch, cancel) : NULL;
    if (run)
        run->has_kept_binaries = true;
    return run;
}

RecordedRun failed_run_recorded(const FailedExactRun *run)
{
    return (RecordedRun){run->spec, run->steered->trace, run->evidence};
}

Timeline *failed_run_timeline(const FailedExactRun *run, const char *scratch, Cancel *cancel,
                              GError **error)
{
    g_autofree char *folder = new_folder_in(scratch);
    RecordedRun recorded = failed_run_recorded(run);
    return timeline_new(&recorded, folder, cancel, error);
}
