/* Chooses a bisection's next step: whichever is expected to tell the most for what it costs.
 *
 * A hit is near proof and a pass is weak evidence, so no commit is ever declared good. It is run
 * until a new build would tell more for the time, and is come back to, for no build at all, if the
 * answer turns out to rest on it. Dear builds thus give nearly the halving of `git bisect`; dear
 * runs give more builds, placed where a hit is likelier. */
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
    double cost_left;    /* A rough guess at what the whole search will still take. */
} BisectStep;

BisectStep method_next(const BisectGraph *graph, const Belief *belief);
