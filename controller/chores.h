/* Work that goes on beside a command's own. Each kind has a thread, and is called at the start,
 * when woken, and otherwise about once a minute. It finds in the store what is left to do. */
#pragma once

#include "controller/farm.h"

/* CANCEL is triggered by chores_stop(). An error is shown, and the command goes on. */
typedef bool (*Chore)(Farm *farm, Cancel *cancel, GError **error);

typedef enum {
    CHORES_UPKEEP,    /* For as long as a farm is open: the quota and the snapshot. */
    CHORES_FOLLOW_UP, /* Beside the search of `farm run`: shrinking, bisecting and the like. */
} ChoreSet;

Chores *chores_start(Farm *farm, ChoreSet set);
void chores_wake(Chores *chores);
void chores_stop(Chores *chores);
