/* Checks the commits between a bisection's answer and its newer end.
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
    CHANGE_EFFECT_UNKNOWN,
    CHANGE_EFFECT_HOLDS, /* The point behaves like the newer end. */
    CHANGE_EFFECT_UNDONE,
} ChangeEffect;

/* What all the runs of the point INDEX say of the likeliest change. */
ChangeEffect later_check_effect_at(const BisectGraph *graph, const Belief *belief, int index);

/* The points after CHANGE and before the newer end, oldest first, as ints. */
GArray *later_check_points(const BisectGraph *graph, int change);

/* Sets STEP to the next check, and is false if none is left that is worth its cost. */
bool later_check_next(const BisectGraph *graph, const Belief *belief, BisectStep *step);

/* Makes UNDONE_AT the older end, because CHANGE has no effect there. */
void later_check_move_older_end(BisectGraph *graph, int change, int undone_at);
