/* Tells a failure that stalls bring on from one that comes by chance, such as an assert on the
 * clock or on random bytes. An exact replay repeats both kinds, so the answer rests on fresh runs.
 */
#pragma once

#include "base/stats.h"
#include "controller/investigate/checker.h"

typedef struct {
    /* Set if it both failed and passed with threads running one at a time, in one order: such a run
     * that failed, which the caller frees. */
    SteeredRun *by_chance;
    bool not_a_race; /* It did both several times. */
} ChanceResult;

/* PLAN is the shortest that has made it fail; NULL if there is none. SEARCH_RATE is how often the
 * failure has come so far. Adds the plain runs that it makes to PLAIN. */
ChanceResult chance_judge(Checker *checker, const StallPlan *plan, double search_rate,
                          Tally *plain);

/* RUNS are those with stalls and those without. True if none of the second kind failed, and equal
 * rates would give so lopsided a result less than 1 time in 100. */
bool chance_only_under_stalls(const ContingencyTable *runs);
