/* Whether a revision still has a cluster's bug. */
#pragma once

#include "controller/investigate/steering.h"

typedef enum {
    VERIFY_FIXED,
    VERIFY_NOT_FIXED,
    VERIFY_INCONCLUSIVE,
    VERIFY_LEFT_OUT, /* Only of a cell, which the user did not ask for. */
} VerifyVerdict;

typedef struct {
    ClusterId cluster;
    const Revision *revision; /* NULL for the existing binaries, as they are now. */
    double confidence;        /* The least that is needed to say "fixed". */
    Micros time;              /* For all but builds. */
    const char *const *archs; /* Unless NULL, only these are tried. */
    const char *const *configs;
} VerifySpec;

/* The runs of one build, by how they were steered. */
typedef struct {
    Tally recipe;
    Tally nearby;
    SearchRounds rounds; /* Of `nearby`. */
} VerifyTallies;

typedef struct {
    VerifyVerdict verdict;
    double confidence;
    char *reason;
    char *cell; /* Its whole name, which starts with `test` and a slash. */
    char *test;
    GStrv changed_binaries; /* Those of the candidate that differ from the control's. NULL if not
                               run. */
    VerifyTallies control;  /* The build that it failed on. */
    VerifyTallies candidate;
} CellVerification;

typedef struct {
    /* A CellVerification for each architecture, config and flavour on which the cluster was seen.
     */
    GPtrArray *cells;
    /* The one with the worst verdict, and then the least confidence. Its verdict is the cluster's.
     */
    const CellVerification *weakest;
    GArray *others; /* ClusterId: failures of the candidate that the control did not show. */
    GArray *shared; /* ClusterId: other failures of the candidate that the control has too. */
} Verification;

void verification_clear(Verification *verification);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verification, verification_clear)

/* If it is interrupted, RESULT has what was found so far. */
bool verify_cluster(Farm *farm, const VerifySpec *spec, Verification *result, GError **error);

/* The chance that a candidate which still has the bug would pass as it did. MOVABLE if the recipe
 * has stalls, which an edit may take out of the window without closing it. */
double verify_doubt(const VerifyTallies *control, const VerifyTallies *candidate, bool movable);
