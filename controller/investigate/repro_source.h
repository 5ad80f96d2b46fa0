/* What a cluster is reproduced from: one of its failures, and its recipe. */
#pragma once

#include "controller/run/target.h"
#include "controller/stalls/explorer.h"
#include "controller/store/recipes.h"

typedef struct {
    StoredFailure *failure; /* The recipe's; failing that, the best to run again. */
    Recipe *recipe;         /* May be NULL. */
    bool is_shrunk;         /* Otherwise the recipe is the failure's own run, as it stands. */
} ReproSource;

ReproSource *repro_source_load(Farm *farm, ClusterId cluster, GError **error);
/* The same, but with a failure that has not been shrunk, if there is one: for making a better
 * recipe. */
ReproSource *repro_source_load_untried(Farm *farm, ClusterId cluster, GError **error);
/* For a failure in any of the cluster's cells. */
ReproSource *repro_source_of_failure(Farm *farm, FailureId id, GError **error);
ReproSource *repro_source_from_store(Store *store, ClusterId cluster, GError **error);
/* Takes FAILURE. Its recipe is its own run, if that was steered. */
ReproSource *repro_source_of_own_run(StoredFailure *failure);
void repro_source_free(ReproSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReproSource, repro_source_free)

/* Sets RECIPE to that of repro_source_load(); to NULL if the cluster has none, or was not run here.
 */
bool repro_source_recipe(Store *store, ClusterId cluster, Recipe **recipe, GError **error);

/* Only the failure of repro_source_load(). */
StoredFailure *repro_source_failure(Farm *farm, ClusterId cluster, GError **error);

/* An explorer of TARGET that starts from the cell's profile, and is aimed at the functions of the
 * recipe and of the failure's stacks. */
Explorer *repro_source_explorer(const ReproSource *source, Target *target);
