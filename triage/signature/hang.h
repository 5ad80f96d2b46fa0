/* Finds the threads that cause a hang, as opposed to those that are idle or wait for them. */
#pragma once

#include "triage/signature/trimmed_stack.h"

/* How a thread is stuck, from the least likely cause of a hang to the most. */
typedef enum {
    STUCK_NOWHERE, /* Runs none of the project's code. */
    STUCK_JOINING,
    STUCK_IDLE,
    STUCK_SLEEPING,
    STUCK_WAITING,
    STUCK_LOCKING,
    STUCK_SPINNING,
} StuckKind;

typedef struct {
    const Thread *thread;
    TrimmedStack *stack;
    guint culprit; /* An index in the stack's frames. */
    bool is_sure;  /* False for a spin whose loop may be in any of the first few frames. */
} StuckThread;

/* The StuckThreads that most likely cause the hang. Sets HOW to the way in which they are stuck. */
GPtrArray *hang_find_stuck_threads(const GPtrArray *threads, StuckKind *how);
