/* Whether a failure needs time to pass while a thread is held. */
#pragma once

#include "controller/investigate/checker.h"
#include "controller/model/recipe.h"

/* If the failure also comes with the clock held back, that run replaces *RUN. */
TimeoutNeed timeouts_judge(Checker *checker, SteeredRun **run);

/* For a RUN that repeats FAILURE and needs a timeout: whether the program seems only to have missed
 * a deadline of its own. It is false whenever that is in doubt, since a user may close the bug on
 * this label. */
bool timeouts_blame_deadline(Checker *checker, const StoredFailure *failure, const SteeredRun *run);

/* Has PLAN log what timeouts_blame_deadline() must know of a run. */
void timeouts_watch(StallPlan *plan);
