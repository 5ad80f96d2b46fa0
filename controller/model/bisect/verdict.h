#pragma once

/* How a bisection stands. */
typedef enum {
    BISECT_UNFINISHED,
    BISECT_FOUND,
    BISECT_AMBIGUOUS, /* Nothing that can be tested tells the remaining candidates apart. */
    /* The oldest commit already fails or, in a search for a fix, the newest still does. */
    BISECT_NOT_IN_HISTORY,
    BISECT_NOT_REPRODUCED, /* The failing end does not fail, or cannot be tested. */
    BISECT_VERDICT_COUNT,
} BisectVerdict;
