/* Finds the threads that a hang is about, among those that are idle or merely waiting for them. */
#pragma once

#include "triage/signature/trimmed_stack.h"

/* From the least to blame to the most. */
typedef enum {
    STUCK_NOWHERE, /* Runs none of the project's code. */
    STUCK_JOINING,
    STUCK_IDLE,
    STUCK_SLEEPING,
    STUCK_WAITING,
    STUCK_LOCKING,
    STUCK_SPINNING,
} Stuck;

typedef struct {
    const Thread *thread;
    TrimmedStack *stack;
    guint culprit; /* Which of the trail's steps. */
    bool is_sure;  /* False for a spin whose loop may be in any of the first few steps. */
} StuckThread;

/* The StuckThreads most to blame, all stuck in the way that HOW gives. */
GPtrArray *hang_find_stuck_threads(const GPtrArray *threads, Stuck *how);
