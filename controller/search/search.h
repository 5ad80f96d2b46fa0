/* The policy of `run` and `hunt`: loop the project's cells, looking for any failure. */
#pragma once

#include "controller/run/summary.h"

typedef struct {
    CellFilter filter;
    const EngineKind *engine; /* NULL for each cell's own. */
    const char *revision;     /* NULL for the project's ref. */
    const char *build_folder; /* A local build, in place of any commit. */
    int64_t runs;             /* Bounds on the summary's totals; 0 for none. */
    Micros time;
    bool hunt; /* One program: mostly stalled runs, its timeout as given, and no follow-up work. */
    bool stop_at_failure;
} SearchSpec;

/* Runs until a bound is reached or the user stops it, which is no error. With no bound and no
 * revision it follows the branch. A farm.toml that changes takes effect, if it is sound. */
bool search_run(Farm *farm, const SearchSpec *spec, Summary *summary, GError **error);
