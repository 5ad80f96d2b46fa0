/* Each cluster's recipe: the run that brings it on again. */
#pragma once

#include "controller/store/store.h"

enum {
    RECIPE_SHORT = 16 /* With more stalls, its shrinking ran out of time. */
};

typedef struct {
    FailureId failure;
    CellId cell;
    CommitId commit;
    uint64_t seed;
    GBytes *plan; /* NULL for a plain run. */
    int hits;     /* In `runs` trials of it. */
    int runs;
    bool deadline;
    json_t *stalls; /* As controller/stalls/naming.h gives them. */
    json_t *suspects;
} Recipe;

void recipe_free(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)

/* It has failed at least 8 times in 10. */
bool recipe_is_reliable(const Recipe *recipe);

/* Sets RECIPE to the best of the cluster's and those of clusters merged into it, or to NULL. */
bool store_recipe(Store *store, ClusterId cluster, Recipe **recipe, GError **error);

/* Counts an attempt, and keeps RECIPE unless the cluster has a better one. */
bool store_recipe_offer(Store *store, ClusterId cluster, const Recipe *recipe, GError **error);

/* An open cluster that is worth shrinking, or 0. */
bool store_recipe_wanted(Store *store, ClusterId *cluster, GError **error);

/* Sets FAILURE to the cluster's latest one under stalls in CELL, or to 0. */
bool store_stalled_failure(Store *store, ClusterId cluster, CellId cell, FailureId *failure,
                           GError **error);

/* The share of CELL's plain search runs that showed the cluster. */
bool store_plain_rate(Store *store, ClusterId cluster, CellId cell, double *rate, GError **error);

/* The FailureId of the latest failure of each of a few open clusters of TEST. */
GArray *store_open_failures(Store *store, const char *test, GError **error);

/* Adds "suspects", "recipe", "seen_without_stalls" and "own_deadline". */
bool store_recipe_describe(Store *store, ClusterId cluster, json_t *into, GError **error);
