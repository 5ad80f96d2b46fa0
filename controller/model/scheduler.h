/* Decides which cell runs next. It is pure, so that it can be simulated and asked for a forecast.
 *
 * Every cell runs once first, the longest neglected first. After that a tenth of the time goes
 * round the cells by age, so that no rate goes stale, and the rest goes where a new cluster is
 * likeliest for each second. Bugs come in all rarities, so after n clean runs the next finds one
 * with a chance near 1/n; for each second, that is 1/(time spent). Always taking the cell with the
 * least time spent for its promise therefore gives a quick test many more runs than a slow one, and
 * lets a new test catch up. A new commit discounts the time spent. Promise starts as the user's
 * weight, rises for the tests and configs that have had new clusters, and falls for a cell that
 * mostly fails in known ways or tests nothing. */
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
} Request;

/* Gives a cell a turn; NULL if none can have one now. */
ScheduledCell *scheduler_next(Scheduler *scheduler, const Request *request);

/* Ends a turn. RESULT is NULL if the run never took place. */
void scheduler_report(Scheduler *scheduler, ScheduledCell *cell, const RunResult *result,
                      bool discovery);

/* How many cells are not retired, and how many of those have yet to run. */
size_t scheduler_size(const Scheduler *scheduler);
size_t scheduler_uncovered(const Scheduler *scheduler);

/* Brought up to date by each report. */
const CellStats *scheduled_cell_spec(const ScheduledCell *cell);

/* Its expected time for a run, and its relative claim on the time after the first runs. */
Micros scheduler_cost(const Scheduler *scheduler, const ScheduledCell *cell);
double scheduler_promise(const Scheduler *scheduler, const ScheduledCell *cell);
