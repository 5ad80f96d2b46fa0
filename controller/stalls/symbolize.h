/* Looks up the function and source line of a plan's points. This reads symbols, so it is slow. */
#pragma once

#include "controller/model/recipe.h"
#include "controller/stalls/aim.h"
#include "controller/stalls/script.h"

/* The build whose points are looked up. */
typedef struct {
    const Job *job; /* With neither of these, points get only their module and offset. */
    const Profile *profile;
    GArray *modules; /* StallModule */
    Cancel *cancel;
} Symbolizer;

/* Whether FRAME, in the file MODULE, is a line of the program's own source. */
bool symbolize_is_own_source(const Frame *frame, const char *module);

/* Appends to STALLS a RecipeStall, with no thread, for each of POINTS (PlanPoint). */
void symbolize_points(const Symbolizer *symbolizer, GArray *points, GPtrArray *stalls);

/* A StalledThread's number for ID. THREADS has the ids that have been numbered, and gains it. */
int symbolize_thread_number(GPtrArray *threads, uint32_t id);

/* Fills the empty list STALLS with a RecipeStall for each of RUN's holds, as they ended. */
void symbolize_holds(const Symbolizer *symbolizer, const SteeredRun *run, GPtrArray *stalls);
