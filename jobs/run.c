#include "jobs/run.h"

const char *purpose_name(Purpose purpose)
{
    static const char *const names[PURPOSE_COUNT] = {"search", "repro",  "shrink",
                                                     "bisect", "verify", "cross-check"};
    return names[purpose];
}

const char *outcome_name(Outcome outcome)
{
    static const char *const names[OUTCOME_COUNT] = {
        "pass", "assert", "crash", "hang", "wrong exit", "skip", "infra error", "scouted"};
    return names[outcome];
}

bool outcome_is_failure(Outcome outcome)
{
    return outcome != OUTCOME_PASS && outcome_tested(outcome);
}

bool outcome_tested(Outcome outcome)
{
    return outcome < OUTCOME_SKIP;
}

RunSpec *run_spec_new(Job *job, Purpose purpose, uint64_t seed, Micros timeout)
{
    RunSpec *spec = g_new(RunSpec, 1);
    *spec = (RunSpec){
        .job = job ? job_ref(job) : NULL, .purpose = purpose, .seed = seed, .timeout = timeout};
    return spec;
}

void run_spec_free(RunSpec *spec)
{
    if (!spec)
        return;
    job_unref(spec->job);
    g_clear_pointer(&spec->stalls, g_bytes_unref);
    g_free(spec);
}

void case_result_free(CaseResult *result)
{
    g_free(result->name);
    g_free(result->message);
    g_free(result->quote);
    g_free(result);
}

void run_result_clear(RunResult *result)
{
    g_clear_pointer(&result->reason, g_free);
    g_clear_pointer(&result->load_error, load_error_free);
    g_clear_pointer(&result->cases, g_ptr_array_unref);
    g_clear_pointer(&result->trace, g_bytes_unref);
}
