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
#include "controller/model/bisect/step.h"

BisectStep method_next(const BisectGraph *graph, const Belief *belief);

/* The verdict if the likeliest point is taken as the answer. */
BisectVerdict method_verdict(const BisectGraph *graph, const Belief *belief);
