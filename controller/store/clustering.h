/* Puts each new failure in its cluster. For the store's own files. */
#pragma once

#include "controller/store/txn.h"
#include "jobs/run.h"

/* A failure about to be stored. */
typedef struct {
    const Evidence *evidence;
    Outcome outcome;
    Arch arch;
    Micros time;
    bool counted; /* From a search or repro run. */
} NewFailure;

typedef struct {
    int64_t signature;
    ClusterId cluster;
    bool is_new;
} Placement;

/* Finds its cluster, or starts one, and counts it there. */
Placement clustering_place(Txn *txn, const NewFailure *failure);
