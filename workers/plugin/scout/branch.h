/* Runs the guest for a scout, and takes control back. The scout has a stack of its own, so that
 * every thread's can be rolled back. */
#pragma once

#include "workers/plugin/plugin.h"

typedef enum {
    STOP_REACHED, /* A thread is about to run guest code. Only here can a checkpoint be taken. */
    STOP_LASTING, /* What comes next cannot be rolled back. */
    STOP_EXITING,
    STOP_DYING,
    STOP_STUCK,    /* In a deadlock, or asleep for longer than the timeout. */
    STOP_ALARMING, /* It is printing what looks like the report of a failure. */
} StopKind;

typedef struct {
    StopKind kind;
    int status;   /* Of an exit. */
    uint32_t key; /* The same for failures that look alike. */
} Stop;

/* SEARCH is called, on the scout's stack, when the process next has several threads. When it
 * returns, the guest goes on for good from its last stop, and SEARCH is called again likewise. */
void branch_start(void (*search)(void));

/* These go on from the last stop, or from the checkpoint that was restored since. */
Stop branch_run_to(int64_t count);
/* Less exact, and cheaper. */
Stop branch_run_past(int64_t count);
/* Until the plan's last step has ended its hold, and then for long enough to show what came of it.
 */
Stop branch_run_step(void);

/* After that: the count at which the hold ended; 0 if it did not. */
int64_t branch_released_at(void);

/* The count at which a thread last started another. */
int64_t branch_spawned_at(void);

/* Ends the run. */
_Noreturn void branch_end_scout(ScoutEnding ending);
