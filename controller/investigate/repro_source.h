/* What is known about bringing one cluster on. */
#pragma once

#include "controller/investigate/attempt.h"
#include "controller/store/recipes.h"

typedef struct {
    StoredFailure *failure; /* The recipe's; failing that, the best to run again. */
    Recipe *recipe;         /* May be NULL. */
} ReproSource;

ReproSource *repro_source_load(Farm *farm, ClusterId cluster, GError **error);
/* The same, but never with the recipe's failure: for making a better recipe. */
ReproSource *repro_source_load_latest(Farm *farm, ClusterId cluster, GError **error);
void repro_source_free(ReproSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReproSource, repro_source_free)

/* Where what has been learned about TARGET's cell is kept. */
char *repro_source_profile_path(const Farm *farm, const Target *target);

/* An explorer of TARGET that starts from the cell's profile, and is aimed at the quarry. */
Explorer *repro_source_explorer(const ReproSource *source, const Farm *farm, Target *target);
