/* Decides an execution's outcome by its job's rules. */
#pragma once

#include "jobs/results/cases.h"
#include "workers/engine/execution.h"

typedef struct Judge Judge;

/* JOB must outlive it. */
Judge *judge_new(const Job *job, GError **error);
void judge_free(Judge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judge, judge_free)

typedef struct {
    /* A failure that is not a hang may yet turn out, by its evidence, to be an assert or crash. */
    Outcome outcome;
    char *reason;
    Results *results; /* What it said about its cases. May be NULL. */
    /* The run as a whole failed, over and above any failed cases. */
    bool run_failed;
    char *running_case; /* The case that was running when it failed, or NULL. */
    size_t case_start;  /* Where that case starts in the output. */
} Judgement;

void judgement_clear(Judgement *judgement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judgement, judgement_clear)

/* OUTPUT is the execution's. HAS_CORE says that one of its processes dumped core. */
Judgement judge_decide(const Judge *judge, const Execution *execution, GBytes *output,
                       bool has_core);

/* The cause, if it is an infra error that the dynamic loader reported; otherwise NULL. */
LoadError *judgement_load_error(const Judgement *judgement);

/* "killed by SIGSEGV" */
char *judge_signal_reason(int signal);
