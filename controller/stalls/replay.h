/* What it takes to make a steered run again, and to notice if it then differs. */
#pragma once

#include "controller/model/recipe.h"
#include "controller/stalls/script.h"

/* RUN's plan, less the watching and learning, which cost time and change nothing. */
StallPlan *replay_plan(const SteeredRun *run);

RunFingerprint *replay_fingerprint(const SteeredRun *run);

/* Makes RUN, which failed, RECIPE's run. It leaves the lists of stalls and suspects. */
void replay_record(const SteeredRun *run, Recipe *recipe);

/* NULL if RUN is the one that EXPECTED was taken of; otherwise a phrase that says where they part.
 * CUT_SHORT says that the host's clock may have ended both, so their ends are not compared. */
char *replay_divergence(const RunFingerprint *expected, const SteeredRun *run, bool cut_short);
