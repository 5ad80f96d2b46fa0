/* The probability that each point is the change, given the outcomes.
 *
 * If point C is the change, C and its descendants fail at one unknown rate and the rest do not (the
 * other way round for a fix). Two things that real failures do are allowed for, each as an
 * alternative: the other side fails too, at half the rate or less; or the rate is uneven
 * from commit to commit, as that of a race is when code moves. Rates are summed out over a grid.
 *
 * Points with the same tested descendants explain the outcomes equally well, so the sums are done
 * once for each such group, and the size of the graph hardly matters. */
#pragma once

#include "controller/model/bisect/graph.h"

typedef struct BeliefDetail BeliefDetail;

typedef struct {
    double *probability; /* For each point. */
    int best;
    double settled;   /* The probability of the likeliest group that no test so far tells apart. */
    double rate;      /* Expected, on the failing side. */
    double base_rate; /* Expected, on the other. */
    BeliefDetail *detail;
} Belief;

/* SEARCH must stay as it is while the belief is used. */
Belief *belief_new(const BisectGraph *graph);
void belief_free(Belief *belief);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Belief, belief_free)

double belief_entropy(const Belief *belief, int count);

/* What running a point up to its first hit, or a given number of times, is expected to bring. */
typedef struct {
    double bits;
    double runs;
} Yield;

/* For a point that has runs. */
Yield belief_yield_again(const Belief *belief, int point, int64_t runs);

/* For every point, as if it had none. Close, not exact. */
Yield *belief_yields_anew(const Belief *belief, int64_t runs);

/* For every point, about how likely it is that the change is that point or an ancestor. */
double *belief_shares(const Belief *belief);
