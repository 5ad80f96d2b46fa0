/* What is known about bringing one cluster on. */
#pragma once

#include "controller/chaos/attempt.h"
#include "controller/store/recipes.h"

typedef struct {
    StoredFailure *failure; /* The recipe's; failing that, the best to run again. */
    Recipe *recipe;         /* May be NULL. */
} Quarry;

Quarry *quarry_load(Farm *farm, ClusterId cluster, GError **error);
/* The same, but never with the recipe's failure: for making a better recipe. */
Quarry *quarry_load_latest(Farm *farm, ClusterId cluster, GError **error);
void quarry_free(Quarry *quarry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quarry, quarry_free)

/* Where what has been learned about TARGET's cell is kept. */
char *quarry_profile_path(const Farm *farm, const Target *target);

/* An explorer of TARGET that starts from the cell's profile, and is aimed at the quarry. */
Explorer *quarry_explorer(const Quarry *quarry, const Farm *farm, Target *target);
