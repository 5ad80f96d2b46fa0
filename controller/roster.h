/* The cells of a search, and their turns. The scheduler picks a cell; if its target is not at hand,
 * the turn waits while a thread makes it, so that no slot waits on an image or a profile. Only the
 * targets in recent use are kept, since a farm may have 400,000 cells.
 *
 * The caller holds the roster's lock over every call but roster_new(), roster_set_cells() and
 * roster_free(). It also guards the summary. */
#pragma once

#include "controller/summary.h"

typedef struct Roster Roster;

typedef struct {
    const EngineKind *engine; /* NULL for each cell's own. */
    double stall_share;
    bool hunt; /* Stalls from the first run, and keeps to the timeout as given. */
} RosterOptions;

/* Cells that cannot be tested are recorded, and added to SUMMARY, as one run each. */
Roster *roster_new(Farm *farm, const RosterOptions *options, Summary *summary, Cancel *cancel);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

GMutex *roster_lock(Roster *roster);

/* From now on, the cells of PRODUCT's variant are CELLS, and they run on PRODUCT. */
bool roster_set_cells(Roster *roster, Product *product, const GArray *cells, GError **error);

typedef struct {
    int64_t most_turns; /* Under way or waiting, at once. */
    bool first_runs_only;
} RosterLimits;

/* False if nothing is ready for ASKER just now. */
bool roster_order(Roster *roster, const Asker *asker, RosterLimits limits, Order *order);

/* Adds the run to the summary. True if it showed a cluster that the summary did not have. */
bool roster_finish(Roster *roster, const Order *order, const Ending *ending);

typedef struct {
    size_t cells; /* That can be tested, as far as is known. */
    size_t uncovered;
    int64_t turns;
    const GError *error; /* What ends the search. */
} RosterState;

RosterState roster_state(const Roster *roster);
