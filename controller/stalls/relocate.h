/* Finds a recipe's instructions again in another commit, or on another architecture. */
#pragma once

#include "controller/stalls/symbolize.h"

/* From worst to best. */
typedef enum {
    RELOCATION_FAILED,      /* A function that held a stall is gone. */
    RELOCATION_APPROXIMATE, /* To the likeliest instruction in the same function. */
    RELOCATION_EXACT,       /* To the same instructions. */
} Relocation;

/* Moves PLAN's points to SYMBOLIZER's build. STALLS are the RecipeStalls of the same recipe. */
Relocation relocate_plan(const Symbolizer *symbolizer, const GPtrArray *stalls, StallPlan *plan);
