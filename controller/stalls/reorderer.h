/* Turns a share of an explorer's plans into ones that reorder accesses, as the guest's hardware may
 * (workers/plugin/ordering/window.c). A few of them are surveys, which find where that may matter.
 */
#pragma once

#include "controller/stalls/terrain.h"

typedef struct Reorderer Reorderer;

Reorderer *reorderer_new(Arch arch);
void reorderer_free(Reorderer *reorderer);

/* For a search after one known failure: it gets most of the runs if NEEDED, and otherwise none. */
void reorderer_focus(Reorderer *reorderer, bool needed);

/* Changes PLAN if it is its turn. TIMEOUT is the run's. */
void reorderer_amend(Reorderer *reorderer, const Terrain *terrain, Micros timeout, StallPlan *plan);

/* Gives true if RUN had one of its plans. */
bool reorderer_observe(Reorderer *reorderer, const SteeredRun *run, Micros cpu);

/* Whether any of PLAN's points delays an access. */
bool plan_reorders(const StallPlan *plan);
