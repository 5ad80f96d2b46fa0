/* Decides when a run has hung. Its clock runs only while the run could have got on: not during our
 * own stalls, nor while it waits for a processor, nor while the farm or the host stands still. */
#pragma once

#include "jobs/run.h"
#include "workers/agent/protocol.h"

typedef enum {
    PATIENCE_LEFT,
    PATIENCE_TIMEOUT,
    PATIENCE_DEADLOCK,
} PatienceState;

typedef struct {
    bool endless; /* Someone has it in a debugger. */
    Micros timeout;
    Micros grace;
    Micros heard_at; /* When the last sample came. */
    Micros charged;  /* Our stalls' time is still in this. */
    Micros stuck_for;
    double busy; /* The share of a processor that it has used lately. */
} Patience;

Patience patience_start(const RunSpec *spec, Micros now);

/* STALLED is the time in our stalls so far, and STALLING says that one is under way. */
PatienceState patience_sample(Patience *patience, const Sample *sample, Micros now, Micros stalled,
                              bool stalling);

/* The run has printed something: it may have been waiting for the farm to read that. */
void patience_output(Patience *patience);

bool patience_is_computing(const Patience *patience);
