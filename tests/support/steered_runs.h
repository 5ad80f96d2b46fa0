/* Steered runs of a test program, through a real runner. */
#pragma once

#include "tests/support/runner_fixture.h"
#include "workers/stalls/plan.h"
#include "workers/stalls/trace.h"

/* A steered run, and what it printed if it failed. */
typedef struct {
    RunReport *report;
    StallTrace *trace;
    char *log;
} Observed;

void observed_clear(Observed *observed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Observed, observed_clear)

/* In COMMAND, %s stands for SOURCE as built for ARCH. */
Job *steered_job(Arch arch, const char *source, const char *command);

StallPlan *steered_empty_plan(void);

/* PLAN may be NULL. The timeout is an hour, which only the guest's clock can reach. */
Observed steered_observe(Runner *runner, Job *job, uint64_t seed, StallPlan *plan);
