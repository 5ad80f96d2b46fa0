/* What the farm knows of one run in a sandbox, and what that comes to once the run has ended. */
#pragma once

#include "workers/engine/execution.h"
#include "workers/sandbox/agent_link.h"
#include "workers/sandbox/hang_timer.h"
#include "workers/stalls/board.h"

typedef struct {
    Execution *execution;
    const AgentPlan *plan;
    const Ended *ended;
    StallBoard *board; /* NULL for a plain run. */
    HangTimer timer;
    HangState state;
    bool stopped; /* At the last sample, one of its processes was. */
} RunState;

/* Fills in how the execution ended. Its root must be open. */
void run_state_conclude(const RunState *run);
