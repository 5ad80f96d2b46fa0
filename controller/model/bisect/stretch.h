/* Checks the stretch from a bisection's answer to its newer end.
 *
 * The search assumes one change. But a commit can be reverted and applied again, and a bug can be
 * fixed and come back. The search may then find the first change, which is no longer in effect. So
 * points after it are run, to see whether one behaves like the older end. If one does, it becomes
 * the older end, and the search goes on from there.
 *
 * These runs are kept out of the belief, whose model they may contradict. */
#pragma once

#include "controller/model/bisect/belief.h"
#include "controller/model/bisect/step.h"

typedef enum {
    EFFECT_UNKNOWN,
    EFFECT_HOLDS, /* The point behaves like the newer end. */
    EFFECT_UNDONE,
} ChangeEffect;

/* What all the runs of the point INDEX say of the likeliest change. */
ChangeEffect stretch_effect_at(const BisectGraph *graph, const Belief *belief, int index);

/* The points after CHANGE and before the newer end, oldest first, as ints. */
GArray *stretch_points(const BisectGraph *graph, int change);

/* Sets STEP to the next check, and is false if none is left that is worth its cost. */
bool stretch_next(const BisectGraph *graph, const Belief *belief, BisectStep *step);

/* Makes UNDONE_AT the older end, because CHANGE has no effect there. */
void stretch_move_older_end(BisectGraph *graph, int change, int undone_at);
