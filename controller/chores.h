/* Follow-up work that `farm run` does beside its search: shrinking, bisecting, cross-checking,
 * tidying. Each kind has a thread, and is called when the run starts, when a cluster is first seen,
 * and otherwise about once a minute. It finds in the store what is left to do, and returns when
 * that is done. */
#pragma once

#include "controller/farm.h"

/* CANCEL is triggered when the search ends. An error is shown, and the run goes on. */
typedef bool (*Chore)(Farm *farm, Cancel *cancel, GError **error);

typedef struct Chores Chores;

Chores *chores_start(Farm *farm);
void chores_wake(Chores *chores);
void chores_stop(Chores *chores);
