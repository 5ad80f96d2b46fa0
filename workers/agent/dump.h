/* Gets a core out of a run that has hung. */
#pragma once

#include "workers/agent/watch.h"

typedef struct {
    pid_t pid; /* 0 until it starts. */
    int attempts;
    int64_t started;
    int64_t written; /* What the run had written at the last step. */
} Dump;

/* Chooses the process that tells most, and sends the farm its busy threads. */
void dump_start(Dump *dump, const Watch *watch);

/* To be called about ten times a second. False when it is done, or there is no core to be had. */
bool dump_continue(Dump *dump, const Agent *agent);
