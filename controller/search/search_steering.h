/* Chooses the stalls for a search of one target for any bug, and learns from what they did. What it
 * learns is kept in the state folder, for later searches and other commits. Several slots may call
 * it at once. */
#pragma once

#include "controller/run/loop.h"

typedef struct SearchSteering SearchSteering;

/* TARGET must be able to take stalls. */
SearchSteering *search_steering_new(Farm *farm, Target *target, bool hunt, GError **error);

/* Freeing it writes its profile to disk. */
void search_steering_free(SearchSteering *steering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SearchSteering, search_steering_free)

/* Sets SPEC's stalls. */
void search_steering_plan(SearchSteering *steering, RunSpec *spec);

/* Called for every run of the target, with stalls or without. It sometimes writes the profile. */
void search_steering_observe(SearchSteering *steering, const RunSpec *spec,
                             const RunCompletion *completion);
