/* From a failing run with few stalls to the lines that a person should read. */
#pragma once

#include "controller/stalls/symbolize.h"

/* Fills the empty list SUSPECTS, the likeliest first. RUN is one in which the sites
 * around its holds were logged, and EVIDENCE is of a failure in the same cluster. */
void suspects_find(const Symbolizer *symbolizer, const SteeredRun *run, const Evidence *evidence,
                   GPtrArray *suspects);
