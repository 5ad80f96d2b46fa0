/* Chooses a bisection's next step: the one that is expected to give the most information for its
 * cost.
 *
 * A hit nearly proves that a commit has the bug, but a pass is weak evidence that it does not. So
 * no commit is ever declared good. One is run until building another would give more information
 * for the time. If the answer later turns out to depend on it, it is run again, which needs no
 * build.
 *
 * When builds are slow, this comes close to the halving of `git bisect`. When runs are slow, it
 * makes more builds, and picks commits on which a hit is likelier. */
#pragma once

#include "controller/model/bisect/belief.h"
#include "controller/model/bisect/counts.h"
#include "controller/model/bisect/verdict.h"

typedef struct {
    BisectVerdict verdict; /* Unless it is BISECT_UNFINISHED, the rest is unset. */
    BisectPhase phase;
    int point;
    int64_t runs;
    int64_t enough_hits; /* Stop early after this many; 0 for never. */
    bool optional;       /* The answer stands without this step. */
    bool undone;         /* Run nothing, but call stretch_move_older_end() for this point. */
    double cost_left;    /* A rough estimate of the cost of the rest of the search. */
} BisectStep;

BisectStep method_next(const BisectGraph *graph, const Belief *belief);

/* The verdict if the likeliest point is taken as the answer. */
BisectVerdict method_verdict(const BisectGraph *graph, const Belief *belief);
