/* From a failing run with few stalls to the lines that a person should read. */
#pragma once

#include "controller/stalls/naming.h"

/* Likeliest first, named as by naming_points(), each with a "role": "stalled" where a thread was
 * held, "intervened" for what another did meanwhile, "nearby" or "failed". TAKE is a run of SCRIPT
 * in which the sites around its holds were watched, and EVIDENCE is of a like failure. */
json_t *suspects_find(const Naming *naming, const Script *script, const SteeredRun *run,
                      const Evidence *evidence);
