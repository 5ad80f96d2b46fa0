/* Decides when a run has hung. It counts only time in which the run could have made progress: not
 * our own stalls, nor waits for a processor, nor time in which the farm or the host was paused. */
#pragma once

#include "jobs/run.h"
#include "workers/agent/protocol.h"

typedef enum {
    HANG_NONE,
    HANG_TIMEOUT,
    HANG_DEADLOCK,
} HangState;

typedef struct {
    bool disabled; /* Someone has it in a debugger. */
    Micros timeout;
    Micros grace;
    Micros sampled_at; /* When the last sample came. */
    Micros counted;    /* Time counted towards the timeout, before our stalls are taken off. */
    Micros stuck_for;
    double busy; /* The share of a processor that it has used lately. */
} HangTimer;

HangTimer hang_timer_start(const RunSpec *spec, Micros now);

/* STALLED is the time in our stalls so far. */
HangState hang_timer_sample(HangTimer *timer, const ProgressSample *sample, Micros now,
                            Micros stalled);

/* The run has printed something, so it is not deadlocked: it may have been blocked until the farm
 * read its output. */
void hang_timer_output(HangTimer *timer);

bool hang_timer_is_computing(const HangTimer *timer);
