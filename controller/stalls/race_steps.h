/* From a failing run to the steps of its race. */
#pragma once

#include "controller/model/race.h"
#include "controller/stalls/explanation.h"

/* NULL if the run's log shows neither a hold nor a conflict. Threads have the letters that
 * symbolize_holds() gives them. The steps' source lines, and what the failure is, are left unset.
 */
Race *race_steps_find(const Explanation *explanation);
