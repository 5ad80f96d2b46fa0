/* Puts the state of a bisection of commits into a report, and into words. */
#pragma once

#include "controller/investigate/bisect/commit_range.h"
#include "controller/model/bisect/method.h"
#include "controller/model/bisect/report.h"

/* COUNTS are all of the bisection's PointCounts, and SERIES is the one that BELIEF rests on. */
BisectionReport *reporter_build(CommitRange *range, const Belief *belief, const BisectStep *step,
                                const GPtrArray *counts, const char *series);

/* "about 23 candidates and 4m to go, the likeliest at 12%" */
char *reporter_progress(const BisectGraph *graph, const Belief *belief, const BisectStep *step);

/* What SUM, the runs of the newer end with the likeliest point reverted, say of that point. */
RevertResult reporter_judge_revert(const BisectGraph *graph, const Belief *belief,
                                   const PointCounts *sum);
