/* Looks at a run's processes now and then: what they use, and whether they are getting anywhere. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/proc.h"

enum {
    LONGEST_DUMP = 120 * 1000 * 1000
};

typedef struct {
    pid_t pid;
    pid_t tid;
    uint64_t ran;    /* Nanoseconds on a processor, */
    uint64_t queued; /* and waiting for one. */
    uint64_t turns;
    int64_t lately; /* Microseconds on a processor in the last few samples. */
} Task;

typedef struct {
    const Agent *agent;
    pid_t first; /* The run's first process. */
    unsigned looks;
    int64_t sampled_at;
    int64_t peak_memory;
    int64_t dumping; /* How long its processes have spent on their cores. */
    int64_t cpu;     /* Of the processes at the last sample. */

    Process *processes;
    size_t process_count;
    Task *tasks; /* By tid. */
    size_t task_count;
} Watch;

void watch_clear(Watch *watch);

/* Lists the processes anew, and gives the limit that the run has passed, if any. */
Cut watch_limits(Watch *watch);

/* What the listed processes have done since the last sample. */
Sample watch_sample(Watch *watch);

/* Whether the thread has been using the processor, more than to wake and sleep again. */
bool watch_is_busy(const Task *task);
