/* The cells of a search, and which runs next. A *turn* is one run that the scheduler has granted to
 * a cell. If the cell is not prepared yet, the turn waits while a thread prepares it, so that no
 * slot waits for an image or a profile. Only the cells in recent use stay prepared, since a farm
 * may have 400,000 of them. */
#pragma once

#include "controller/run/summary.h"

typedef struct CellQueue CellQueue;

typedef struct {
    const EngineKind *engine; /* NULL for each cell's own. */
    double stall_share;
    bool hunt; /* Stalls from the first run, and keeps to the timeout as given. */
} CellQueueOptions;

/* Cells that cannot be tested are recorded, and added to SUMMARY, as one run each. */
CellQueue *cell_queue_new(Farm *farm, const CellQueueOptions *options, Summary *summary,
                          Cancel *cancel);
void cell_queue_free(CellQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CellQueue, cell_queue_free)

/* It also guards the summary. */
GMutex *cell_queue_lock(CellQueue *queue);

/* From now on, the cells of PRODUCT's variant are CELLS, and they run on PRODUCT. */
bool cell_queue_set_cells(CellQueue *queue, Product *product, const GArray *cells, GError **error);

/* Sets the stalls, timeout and warm start of a run that cell_queue_next() gave. */
void cell_queue_plan(CellQueue *queue, const PlannedRun *run);

/* Lets the cell's steering learn from the run. It comes before cell_queue_finish(). */
void cell_queue_observe(const PlannedRun *run, const RunCompletion *completion);

/* Call it a few times a second. It puts back the cells that could not be prepared, once their wait
 * is over, and stores which cells must stay cold, so it may wait for the store. */
void cell_queue_maintain(CellQueue *queue);

/* The caller holds the queue's lock for the functions below, and must not for those above. */

typedef struct {
    int64_t most_turns; /* Under way or waiting, at once. */
    bool first_runs_only;
} CellQueueLimits;

/* False if nothing is ready for SLOT just now. */
bool cell_queue_next(CellQueue *queue, const SlotRequest *slot, CellQueueLimits limits,
                     PlannedRun *run);

/* NEW_CLUSTER says that the run showed a cluster which the summary did not have. */
void cell_queue_finish(CellQueue *queue, const PlannedRun *run, const RunCompletion *completion,
                       bool new_cluster);

typedef struct {
    size_t cells;          /* That can be tested, as far as is known. */
    size_t uncovered;      /* Those of them that have yet to run. */
    size_t awaiting_retry; /* Cells that could not be prepared, and will be tried again. */
    int64_t setup_errors;  /* The infra errors in the summary that such cells account for. */
    int64_t turns;
    const GError *error; /* What ends the search. */
} CellQueueState;

CellQueueState cell_queue_state(const CellQueue *queue);
