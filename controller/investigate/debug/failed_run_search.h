/* Searches near a failure that cannot be repeated, for a steered one of the same cluster. */
#pragma once

#include "controller/investigate/debug/failed_run.h"

typedef struct {
    Target *target;
    const ReproSource *source;
    int64_t runs; /* It gives up after this many, */
    Micros time;  /* or after this long, unless that is 0. */
} FailedRunSearch;

/* Its runs are stored, so the next replay needs no search. ERROR_NOT_FOUND if none shows the
 * cluster. */
FailedExactRun *failed_run_search(Farm *farm, const FailedRunSearch *search, GError **error);
