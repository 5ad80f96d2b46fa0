/* Asks of single runs whether one cluster shows on one target, within a budget. */
#pragma once

#include "controller/run/trials.h"
#include "controller/stalls/explorer.h"
#include "controller/stalls/script.h"

typedef struct {
    Farm *farm;
    Cancel *cancel;
    TrialSpec trials; /* Its planner and its limits are set for each check. */
    uint64_t seed;    /* Of every run, unless the explorer chooses another. */
    Explorer *explorer;
    Micros cpu_limit;  /* No run starts that is likely to take `cpu` past it; 0 for none. */
    Micros deadline;   /* By clock_now(); 0 for none. No run starts after it. */
    const char *phase; /* What its runs are for, to show as progress. May be NULL. */

    Micros cpu;            /* Of all its runs. */
    Micros last_cpu;       /* Of the last that did not learn. */
    bool failed_otherwise; /* The last steered run was a miss, but did not pass. */
    GError *error;         /* The first, which the caller frees. Nothing runs after it. */
} Checker;

typedef enum {
    CHECK_UNKNOWN, /* The budget is spent, or the run tested nothing. */
    CHECK_MISS,
    CHECK_HIT,
} CheckResult;

bool checker_can_run(const Checker *checker);

/* Makes up to RUNS plain runs, side by side, and adds them to TALLY. False if none tested. */
bool checker_run_plain(Checker *checker, int runs, Tally *tally);

/* These make one steered run: with PLAN, or as the explorer plans it. Unless RUN is NULL, it is
 * set to that run, or to NULL if the result is CHECK_UNKNOWN. */
CheckResult checker_run_plan(Checker *checker, const StallPlan *plan, SteeredRun **run);
CheckResult checker_run_search(Checker *checker, SteeredRun **run);

/* Like checker_run_plan(), for the one slow run that explains a failure. It is made whatever is
 * left of the budget, and may compute for GRACE past its timeout. A hit sets EVIDENCE. */
CheckResult checker_run_logged(Checker *checker, const StallPlan *plan, Micros grace,
                               SteeredRun **run, Evidence **evidence);

/* If the cluster shows with PLAN, that run replaces *BEST. */
CheckResult checker_try_plan(Checker *checker, const StallPlan *plan, SteeredRun **best);

/* Has the explorer learn from one run. */
void checker_learn(Checker *checker);
