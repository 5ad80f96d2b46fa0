/* Whether a revision still has a cluster's bug. */
#pragma once

#include "controller/run/trials.h"

typedef enum {
    VERIFY_FIXED,
    VERIFY_NOT_FIXED,
    VERIFY_INCONCLUSIVE,
} VerifyVerdict;

typedef struct {
    ClusterId cluster;
    const Revision *revision; /* NULL for the existing binaries, as they are now. */
    double confidence;        /* That it takes to say "fixed". */
    Micros time;
} VerifySpec;

typedef struct {
    Tally recipe;
    Tally nearby;
} Side;

typedef struct {
    VerifyVerdict verdict;
    double confidence;
    char *reason;
    char *cell;
    Side control; /* What it failed on. */
    Side candidate;
    GArray *others; /* ClusterId: failures of the candidate that the control did not show. */
} Verification;

void verification_clear(Verification *verification);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verification, verification_clear)

bool verify_cluster(Farm *farm, const VerifySpec *spec, Verification *result, GError **error);

/* The chance that a candidate which still has the bug would pass as it did. MOVABLE if the recipe
 * has stalls, which an edit may take out of the window without closing it. */
double verify_doubt(const Side *control, const Side *candidate, bool movable);
