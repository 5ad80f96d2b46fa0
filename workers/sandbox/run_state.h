/* The state of one run in a sandbox, from which its Execution is filled in when it ends. */
#pragma once

#include "workers/engine/execution.h"
#include "workers/sandbox/agent_link.h"
#include "workers/sandbox/hang_timer.h"
#include "workers/stalls/board.h"

typedef struct {
    Execution *execution;
    const AgentPlan *plan;
    const RunEnded *ended;
    StallBoard *board; /* NULL for a plain run. */
    HangTimer timer;
    HangState state;
    BoardVerdict verdict; /* The emulator's own, if that is what ended the run. */
    bool stopped;         /* One of its processes was stopped at the last sample. */
} RunState;

/* Decides whether the run has hung. */
void run_state_sample(RunState *run, const ProgressSample *sample);

/* Fills in how the execution ended. Its root must be open. */
void run_state_conclude(const RunState *run);
