/* What decides a step's output, and so which entry of the cache holds it. */
#pragma once

#include "base/hash.h"
#include "jobs/build/step_run.h"

/* Of all but the commits and the earlier steps: the command, the variables and the variant. */
Hash step_key_settings(const StepRun *run);

/* Sets FOUND to the step's entry, which may not have been made. NEEDS stands for the outputs of the
 * earlier steps. If ONLY_MADE, this does not wait for an entry that is being made, and leaves FOUND
 * NULL. */
bool step_key_open_entry(const StepRun *run, const char *const *needs, bool only_made,
                         CacheEntry **found, Cancel *cancel, GError **error);
