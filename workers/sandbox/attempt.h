/* What the farm knows of one run in a sandbox, and what that comes to once the run has ended. */
#pragma once

#include "workers/engine.h"
#include "workers/patience.h"
#include "workers/sandbox/link.h"
#include "workers/stalls/board.h"

typedef struct {
    Execution *execution;
    const AgentPlan *plan;
    const Ended *ended;
    StallBoard *board; /* NULL for a plain run. */
    Patience patience;
    PatienceState state;
    bool stopped; /* At the last sample, one of its processes was. */
} Attempt;

/* Fills in how the execution ended. Its root must be open. */
void attempt_conclude(const Attempt *attempt);
