/* The cells of a search, and their turns. The scheduler picks a cell; if its target is not at hand,
 * the turn waits while a thread makes it, so that no slot waits on an image or a profile. Only the
 * targets in recent use are kept, since a farm may have 400,000 cells.
 *
 * The caller holds the roster's lock over every call but cell_queue_new(), cell_queue_set_cells()
 * and cell_queue_free(). It also guards the summary. */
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

GMutex *cell_queue_lock(CellQueue *queue);

/* From now on, the cells of PRODUCT's variant are CELLS, and they run on PRODUCT. */
bool cell_queue_set_cells(CellQueue *queue, Product *product, const GArray *cells, GError **error);

typedef struct {
    int64_t most_turns; /* Under way or waiting, at once. */
    bool first_runs_only;
} CellQueueLimits;

/* False if nothing is ready for ASKER just now. */
bool cell_queue_order(CellQueue *queue, const SlotRequest *slot, CellQueueLimits limits,
                      Order *order);

/* Adds the run to the summary. True if it showed a cluster that the summary did not have. */
bool cell_queue_finish(CellQueue *queue, const Order *order, const RunCompletion *completion);

typedef struct {
    size_t cells; /* That can be tested, as far as is known. */
    size_t uncovered;
    int64_t turns;
    const GError *error; /* What ends the search. */
} CellQueueState;

CellQueueState cell_queue_state(const CellQueue *queue);
