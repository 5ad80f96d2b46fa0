/* Fills a cell queue, from a thread of its own: builds each variant and hands over its cells
 * as soon as it is built, and then, if asked to, does so again for each new commit. */
#pragma once

#include "controller/search/cell_queue.h"

typedef struct BuildFeeder BuildFeeder;

typedef struct {
    const CellFilter *filter;
    Revision revision;
    bool follow;      /* Moves on to the tip of the project's ref whenever that changes. */
    Summary *summary; /* Gets the builds that fail. The queue's lock guards it. */
} BuildFeederSpec;

/* A filter that names what the project lacks is ERROR_USAGE. */
BuildFeeder *build_feeder_start(Farm *farm, const BuildFeederSpec *spec, CellQueue *queue,
                                GError **error);
void build_feeder_stop(BuildFeeder *feeder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildFeeder, build_feeder_stop)

typedef struct {
    bool complete;       /* Every variant has been handed over once. */
    char building[80];   /* What is being built now; empty if nothing is. */
    int broken_builds;   /* Stored as failures so far. */
    const GError *error; /* What ends the search. */
} BuildFeederState;

/* With the cell queue's lock held. */
BuildFeederState build_feeder_state(const BuildFeeder *feeder);
