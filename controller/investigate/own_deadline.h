/* Tells a race from a program that only misses a deadline of its own when it is stalled. */
#pragma once

#include "controller/investigate/checker.h"

/* True only if runs show that FAILED_RUN, which repeats FAILURE, needed its stalls for the time
 * that they took. It is false whenever that is in doubt, since a user may close the bug on this
 * label. */
bool own_deadline_is_cause(Checker *checker, const StoredFailure *failure,
                           const SteeredRun *failed_run);
