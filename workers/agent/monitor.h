/* Samples a run's processes: the resources that they use, and whether they are making progress. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/proc.h"

enum {
    LONGEST_DUMP = 120 * 1000 * 1000
};

typedef struct {
    pid_t pid;
    pid_t tid;
    uint64_t ran;    /* Nanoseconds on a processor. */
    uint64_t queued; /* Nanoseconds spent waiting for one. */
    uint64_t turns;
    int64_t recent_cpu; /* Microseconds on a processor in the last few samples. */
} ThreadTimes;

typedef struct {
    const Agent *agent;
    pid_t first; /* The run's first process. */
    unsigned checks;
    int64_t sampled_at;
    int64_t peak_memory;
    int64_t dumping; /* How long its processes have spent writing cores. */
    int64_t cpu;     /* Of the processes at the last sample. */

    Process *processes;
    size_t process_count;
    ThreadTimes *tasks; /* By tid. */
    size_t task_count;
} Monitor;

void monitor_clear(Monitor *monitor);

/* Lists the processes anew, and gives the limit that the run has passed, if any. */
KillReason monitor_check_limits(Monitor *monitor);

/* What the listed processes have done since the last sample. */
ProgressSample monitor_sample(Monitor *monitor);

/* Whether the thread has been using the processor, more than to wake and sleep again. */
bool monitor_is_busy(const ThreadTimes *task);
