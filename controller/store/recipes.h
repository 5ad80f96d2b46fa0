/* Each cluster's recipe: the run that makes it fail again. */
#pragma once

#include "base/stats.h"
#include "controller/model/recipe.h"
#include "controller/store/store.h"

/* Sets RECIPE to the best of those that were made from the cluster's failures, or to NULL. */
bool store_recipe(Store *store, ClusterId cluster, Recipe **recipe, GError **error);

/* All its Recipes. After a merge it has those of both parts. */
GPtrArray *store_recipes(Store *store, ClusterId cluster, GError **error);

/* Counts an attempt, and keeps RECIPE unless its failure has a better one. */
bool store_recipe_offer(Store *store, const Recipe *recipe, GError **error);

/* An open cluster that is worth shrinking, or 0. */
bool store_recipe_wanted(Store *store, ClusterId *cluster, GError **error);

/* Sets FAILURE to the one with the best evidence among the cluster's failures under stalls in CELL,
 * on the last commit that had any; or to 0. With UNTRIED, those since the last attempt to shrink it
 * come first. */
bool store_stalled_failure(Store *store, ClusterId cluster, CellId cell, bool untried,
                           FailureId *failure, GError **error);

/* The share of CELL's plain search runs that showed the cluster. */
bool store_plain_rate(Store *store, ClusterId cluster, CellId cell, double *rate, GError **error);

/* The processor time of all CELL's search runs. */
bool store_search_cpu(Store *store, CellId cell, Micros *cpu, GError **error);

/* The cluster's failures and all runs, with stalls and then without, in the cells and on the
 * commits of its recent failures. Runs of every purpose count, so this gives no flake rate. */
bool store_stall_comparison(Store *store, ClusterId cluster, ContingencyTable *table,
                            GError **error);

/* A FailureId for each architecture, config and flavour on which the cluster has been seen: the
 * best to run again. */
GArray *store_failure_per_setting(Store *store, ClusterId cluster, GError **error);

/* The FailureId of the latest failure of each of a few open clusters: those of TEST, and then those
 * that were imported, whose logs may not say which test they are of. */
GArray *store_open_failures(Store *store, const char *test, GError **error);
