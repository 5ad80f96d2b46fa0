#include "workers/patience.h"

/* A longer silence means that the farm or the agent stood still. */
#define LONGEST_STEP (3 * (Micros)SAMPLE_INTERVAL)
/* One still sample proves a deadlock among threads. More allow for what the kernel has under way.
 */
#define DEADLOCK_TIME (400 * MILLISECOND)
#define COMPUTING_SHARE 0.1

Patience patience_start(const RunSpec *spec, Micros now)
{
    return (Patience){.endless = spec->debug_socket != NULL,
                      .timeout = spec->timeout,
                      .grace = spec->grace,
                      .heard_at = now};
}

PatienceState patience_sample(Patience *patience, const Sample *sample, Micros now, Micros stalled,
                              bool stalling)
{
    if (patience->endless)
        return PATIENCE_LEFT;

    /* By our own clock, so that samples which queued up while we were stopped count for nothing. */
    Micros step = MIN(now - patience->heard_at, LONGEST_STEP);
    patience->heard_at = now;
    patience->charged += step * sample->progress / MAX(sample->elapsed, 1);
    patience->stuck_for = sample->stuck && !stalling ? patience->stuck_for + step : 0;
    if (sample->progress > 0)
        patience->busy += ((double)sample->cpu / (double)sample->progress - patience->busy) / 4;

    if (patience->stuck_for >= DEADLOCK_TIME)
        return PATIENCE_DEADLOCK;
    Micros allowed = patience->timeout + (patience_is_computing(patience) ? patience->grace : 0);
    return patience->charged - stalled >= allowed && !stalling ? PATIENCE_TIMEOUT : PATIENCE_LEFT;
}

void patience_output(Patience *patience)
{
    patience->stuck_for = 0;
}

bool patience_is_computing(const Patience *patience)
{
    return patience->busy > COMPUTING_SHARE;
}
