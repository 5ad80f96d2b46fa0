/* Chooses a bisection's next step: whichever is expected to tell the most for what it costs.
 *
 * A hit is near proof and a pass is weak evidence, so no commit is ever declared good. It is run
 * until a new build would tell more for the time, and is come back to, for no build at all, if the
 * answer turns out to rest on it. Dear builds thus give nearly the halving of `git bisect`; dear
 * runs give more builds, placed where a hit is likelier. */
#pragma once

#include "controller/model/bisect/belief.h"

/* Stored by value. */
typedef enum {
    PHASE_ENDS,
    PHASE_SEARCH,
    PHASE_CONFIRM, /* The answer is known, and is being checked against its parents. */
    PHASE_REVERT,  /* Never the method's own step. */
    PHASE_COUNT,
} Phase;

typedef enum {
    BISECT_UNDECIDED, /* There is more to do. */
    BISECT_FOUND,
    BISECT_AMBIGUOUS, /* No point that can be tested tells the candidates apart. */
    BISECT_ALWAYS,    /* It is in the oldest point already or, for a fix, in the newest still. */
    BISECT_NOT_REPRODUCED, /* The failing end does not fail, or cannot be tested. */
} BisectVerdict;

typedef struct {
    BisectVerdict verdict; /* Unless it is BISECT_UNDECIDED, the rest is unset. */
    Phase phase;
    int point;
    int64_t runs;
    int64_t enough_hits; /* Stop early after this many; 0 for never. */
    bool optional;       /* The answer stands without this step. */
    double cost_left;    /* A rough guess at what the whole search will still take. */
} BisectStep;

BisectStep method_next(const BisectGraph *graph, const Belief *belief);
