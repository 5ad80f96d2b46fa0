/* The probability that each point is the change, given the runs so far (Bayes' rule).
 *
 * If point C is the change, then C and its descendants are the failing side, and fail at one
 * unknown rate. The other points never fail. For a fix, the sides are swapped. Real failures are
 * less tidy, so two more models are weighed along with that one:
 *
 * - The other side fails too, at a "base rate" of half the failing side's rate or less.
 *
 * - The rate is "uneven": it varies from commit to commit, as a race's does when code moves.
 *
 * The unknown rates are dealt with by summing over a grid of possible values.
 *
 * Points that have the same tested descendants explain the runs equally well. They form a group,
 * and the sums are done once for each group, so the size of the graph hardly matters. */
#pragma once

#include "controller/model/bisect/graph.h"

typedef struct BeliefDetail BeliefDetail;

typedef struct {
    double *probability;           /* For each point. */
    int best;                      /* The likeliest point. */
    double best_group_probability; /* The probability of the likeliest group of points. */
    double rate;                   /* The expected failure rate on the failing side. */
    double base_rate;              /* The same on the other side. */
    BeliefDetail *detail;
} Belief;

/* GRAPH must not change while the belief is used. */
Belief *belief_new(const BisectGraph *graph);
void belief_free(Belief *belief);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Belief, belief_free)

/* The bits of information that are still missing. COUNT is the number of points. */
double belief_entropy(const Belief *belief, int count);

/* The expected result of running a point until its first hit, up to a given number of runs. */
typedef struct {
    double bits; /* Of information about which point is the change. */
    double runs; /* That it takes. */
} ExpectedGain;

/* For a point that has been run before. */
ExpectedGain belief_gain_if_rerun(const Belief *belief, int point, int64_t runs);

/* For every point, as if it had never been run. An approximation. */
ExpectedGain *belief_gains_if_untested(const Belief *belief, int64_t runs);

/* For every point, the approximate probability that it or one of its ancestors is the change. */
double *belief_ancestor_probabilities(const Belief *belief);
