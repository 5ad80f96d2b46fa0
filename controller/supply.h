/* Keeps a roster supplied, from a thread of its own: builds each variant and hands over its cells
 * as soon as it is built, and then, if asked to, does so again for each new commit. */
#pragma once

#include "controller/roster.h"

typedef struct Supply Supply;

typedef struct {
    const CellFilter *filter;
    Revision revision;
    bool follow; /* Moves on to the tip of the project's ref whenever that changes. */
} SupplySpec;

/* A filter that names what the project lacks is ERROR_USAGE. */
Supply *supply_start(Farm *farm, const SupplySpec *spec, Roster *roster, GError **error);
void supply_stop(Supply *supply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supply, supply_stop)

typedef struct {
    bool complete;       /* Every variant has been handed over once. */
    char building[80];   /* What is being built now; empty if nothing is. */
    const GError *error; /* What ends the search. */
} SupplyState;

/* With the roster's lock held. */
SupplyState supply_state(const Supply *supply);
