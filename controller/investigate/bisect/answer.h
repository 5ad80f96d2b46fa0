/* A bisection's state or answer, as `farm bisect --json` prints it and the store keeps it. */
#pragma once

#include "controller/investigate/bisect/commit_range.h"
#include "controller/store/bisections.h"

/* COUNTS are the bisection's PointCounts, and SERIES is the one that BELIEF rests on. */
json_t *answer_report(CommitRange *commit_range, const Belief *belief, const BisectStep *step,
                      const GArray *counts, const char *series);

/* "about 23 candidates and 4m to go, the likeliest at 12%" */
char *answer_progress(const BisectGraph *graph, const Belief *belief, const BisectStep *step);

/* What the runs on a revert of the commit SHA are counted under. */
char *answer_revert_name(const char *sha);

/* The sum of one point's COUNTS in a series. Its `problem` is borrowed. */
PointCounts answer_sum(const GArray *counts, const char *point, const char *series);
