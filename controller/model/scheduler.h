/* Decides which cell runs next. It is pure, so that it can be simulated and asked for a forecast.
 *
 * First every cell runs once, starting with those that have waited longest. After that, a tenth of
 * the time goes to whichever cell has waited longest, so that no rate goes stale. The rest goes to
 * the cell whose time spent, divided by its priority, is lowest.
 *
 * The reason is that after n clean runs, the next finds a new bug with a chance near 1/n. So the
 * chance for each second is near 1/(time spent). This gives a quick test many more runs than a slow
 * one, and lets a new test catch up. A new commit discounts the time spent.
 *
 * Priority starts as the user's weight. It rises for the tests and configs that have had new
 * clusters, and falls for a cell that mostly fails in known ways or tests nothing. */
#pragma once

#include "controller/model/cell_stats.h"
#include "jobs/run.h"

/* The share of the time that goes round the cells by age. */
#define SCHEDULER_FLOOR_SHARE 0.1

/* The scheduler's record of one cell. */
typedef struct ScheduledCell ScheduledCell;

typedef struct Scheduler Scheduler;

Scheduler *scheduler_new(void);
void scheduler_free(Scheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scheduler, scheduler_free)

ScheduledCell *scheduler_add(Scheduler *scheduler, const CellStats *spec);

/* It gets no more turns. Those under way may still be reported. */
void scheduler_retire(Scheduler *scheduler, ScheduledCell *cell);

/* Its cell has a new build, and is due a first run again, even if it was retired. */
void scheduler_renew(Scheduler *scheduler, ScheduledCell *cell);

typedef struct {
    uint32_t lanes; /* A bit for each that the slot can run. */
    int64_t memory; /* What it has free. */
    /* Preferred when it is nearly the best, since its session is open. */
    const ScheduledCell *last;
    bool first_runs_only;
} TurnRequest;

/* Gives a cell a turn; NULL if none can have one now. */
ScheduledCell *scheduler_next(Scheduler *scheduler, const TurnRequest *request);

/* Ends a turn. RESULT is NULL if the run never took place. */
void scheduler_report(Scheduler *scheduler, ScheduledCell *cell, const RunResult *result,
                      bool discovery);

/* How many cells are not retired, and how many of those have yet to run. */
size_t scheduler_size(const Scheduler *scheduler);
size_t scheduler_uncovered(const Scheduler *scheduler);

/* Brought up to date by each report. */
const CellStats *scheduled_cell_spec(const ScheduledCell *cell);

/* The expected time of one run of the cell, and its priority. */
Micros scheduler_cost(const Scheduler *scheduler, const ScheduledCell *cell);
double scheduler_priority(const Scheduler *scheduler, const ScheduledCell *cell);
