/* The record of a bisection's runs. Everything else about it is worked out again from these. */
#pragma once

#include "base/clock.h"
#include "base/struct_type.h"

/* Stored by value. */
typedef enum {
    PHASE_ENDS, /* Checking that the failing end fails, and that the passing end does not. */
    PHASE_SEARCH,
    PHASE_CONFIRM, /* The answer is known, and is being checked against its parents. */
    PHASE_REVERT,  /* Testing the newer end with the answer reverted. */
    PHASE_LATER,   /* Checking that no later commit undid the answer. */
    PHASE_COUNT,
} BisectPhase;

/* The runs of one point, in one series and one phase. */
typedef struct {
    char *point; /* A commit, the index of a knob's value, or a name that is made below. */
    /* Names how the runs were made, such as with which stalls. Series fail at different rates, so
     * their counts are never added together. */
    char *series;
    BisectPhase phase;
    int64_t hits; /* Runs that showed the failure that is being bisected. */
    int64_t passes;
    int64_t others; /* Runs that were skipped, or failed in another way. */
    int64_t builds;
    Micros time;
    char *problem; /* Why the point cannot be tested; NULL if it can. */
} PointCounts;
DECLARE_STRUCT_TYPE(PointCounts, point_counts)

/* Adds up the hits and passes of POINT in SERIES, over all phases. `problem` is borrowed from
 * COUNTS, a list of PointCounts. */
PointCounts point_counts_sum(const GPtrArray *counts, const char *point, const char *series);

/* The `point` under which runs are counted that have the commit SHA reverted. */
char *point_counts_revert_name(const char *sha);

/* The `point` of a row with no runs, which records that the commit CHANGE has no effect at the
 * later commit UNDONE_AT. */
char *point_counts_undone_name(const char *change, const char *undone_at);

/* The two commits of such a name; NULL if POINT is not one. */
GStrv point_counts_parse_undone(const char *point);
