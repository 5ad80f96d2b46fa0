/* Tells a failure that needs a reordering in the user's terms. */
#pragma once

#include "controller/stalls/explanation.h"

/* Of the last reordering in EXPLANATION's run, which must have one. It includes where the barrier
 * is missing. Its two accesses, and the other thread's, become the first of SUSPECTS. */
Race *reorder_story_tell(const Explanation *explanation, GPtrArray *suspects);
