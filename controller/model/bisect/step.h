/* What a bisection is to do next. */
#pragma once

#include "controller/model/bisect/counts.h"
#include "controller/model/bisect/verdict.h"

typedef struct {
    BisectVerdict verdict; /* Unless it is BISECT_UNFINISHED, the rest is unset. */
    BisectPhase phase;
    int point;
    int64_t runs;
    int64_t enough_hits; /* Stop early after this many; 0 for never. */
    bool optional;       /* The answer stands without this step. */
    bool undone;         /* Run nothing, but call later_check_move_older_end() for this point. */
    double cost_left;    /* A rough estimate of the cost of the rest of the search. */
} BisectStep;
