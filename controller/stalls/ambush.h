/* The strategy that does not leave the order to chance. From a run that passed it takes one visit
 * to a rare site, the victim, and the visits of other threads that share memory with it or with
 * what its thread did just before. The others are made to wait for the victim to arrive, and then
 * to go first. If the victim ends a window, that opens it at once. */
#pragma once

#include "controller/stalls/terrain.h"

/* Adds the steps to PLAN. False if TERRAIN's take has no victim. */
bool ambush_plan(StallPlan *plan, const Terrain *terrain);
