#include "workers/sandbox/hang_timer.h"

/* A longer gap between samples means that the farm or the agent was paused. */
#define LONGEST_STEP (3 * (Micros)SAMPLE_INTERVAL)
/* One stuck sample would prove a deadlock among threads, but the kernel may still have work under
 * way that wakes one. So this waits for several. */
#define DEADLOCK_TIME (400 * MILLISECOND)
#define COMPUTING_SHARE 0.1

HangTimer hang_timer_start(const RunSpec *spec, Micros now)
{
    return (HangTimer){.disabled = spec->debug_key != 0,
                       .timeout = spec->timeout,
                       .grace = spec->grace,
                       .sampled_at = now};
}

HangState hang_timer_sample(HangTimer *timer, const ProgressSample *sample, Micros now,
                            Micros stalled)
{
    if (timer->disabled)
        return HANG_NONE;

    /* By our own clock, so that samples which queued up while we were stopped count for nothing. */
    Micros step = MIN(now - timer->sampled_at, LONGEST_STEP);
    timer->sampled_at = now;
    timer->counted += step * sample->progress / MAX(sample->elapsed, 1);
    timer->stuck_for = sample->stuck ? timer->stuck_for + step : 0;
    if (sample->progress > 0)
        timer->busy += ((double)sample->cpu / (double)sample->progress - timer->busy) / 4;

    if (timer->stuck_for >= DEADLOCK_TIME)
        return HANG_DEADLOCK;
    Micros allowed = timer->timeout + (hang_timer_is_computing(timer) ? timer->grace : 0);
    return timer->counted - stalled >= allowed ? HANG_TIMEOUT : HANG_NONE;
}

void hang_timer_output(HangTimer *timer)
{
    timer->stuck_for = 0;
}

bool hang_timer_is_computing(const HangTimer *timer)
{
    return timer->busy > COMPUTING_SHARE;
}
