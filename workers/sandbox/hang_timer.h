/* Decides when a run has hung. Its clock runs only while the run could have got on: not during our
 * own stalls, nor while it waits for a processor, nor while the farm or the host stands still. */
#pragma once

#include "jobs/run.h"
#include "workers/agent/protocol.h"

typedef enum {
    HANG_NONE,
    HANG_TIMEOUT,
    HANG_DEADLOCK,
} HangState;

typedef struct {
    bool endless; /* Someone has it in a debugger. */
    Micros timeout;
    Micros grace;
    Micros heard_at; /* When the last sample came. */
    Micros charged;  /* Our stalls' time is still in this. */
    Micros stuck_for;
    double busy; /* The share of a processor that it has used lately. */
} HangTimer;

HangTimer hang_timer_start(const RunSpec *spec, Micros now);

/* STALLED is the time in our stalls so far, and STALLING says that one is under way. */
HangState hang_timer_sample(HangTimer *timer, const Sample *sample, Micros now, Micros stalled,
                            bool stalling);

/* The run has printed something: it may have been waiting for the farm to read that. */
void hang_timer_output(HangTimer *timer);

bool hang_timer_is_computing(const HangTimer *timer);
