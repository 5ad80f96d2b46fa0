/* From a failing run to the lines that a person should read. */
#pragma once

#include "controller/stalls/explanation.h"

/* Fills the empty list SUSPECTS, the likeliest first. STALLS are the run's RecipeStalls. */
void suspects_find(const Explanation *explanation, const GPtrArray *stalls, GPtrArray *suspects);
