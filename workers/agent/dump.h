/* Gets a core out of a run that has hung. */
#pragma once

#include "workers/agent/monitor.h"

typedef struct {
    pid_t pid; /* 0 until it starts. */
    int attempts;
    int64_t started;
    int64_t written; /* What the run had written at the last step. */
} HangDump;

/* Unless WANTED names one, chooses the process that is most likely the cause of the hang, and sends
 * the farm its busy threads. */
void dump_start(HangDump *dump, const Monitor *monitor, pid_t wanted);

/* To be called about ten times a second. False when it is done, or there is no core to be had. */
bool dump_continue(HangDump *dump, const Agent *agent);
