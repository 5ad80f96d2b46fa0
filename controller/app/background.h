/* Work that goes on beside a command's own. Each kind has a thread, and is called at the start,
 * when woken, and otherwise about once a minute. A task keeps no state between calls: it reads
 * from the store what is left to do. */
#pragma once

#include "controller/run/farm.h"

typedef struct BackgroundTasks BackgroundTasks;

/* CANCEL is triggered by background_stop(). An error is shown, and the command goes on. */
typedef bool (*BackgroundTask)(Farm *farm, Cancel *cancel, GError **error);

typedef enum {
    TASKS_UPKEEP,    /* For as long as a farm is open: the quota and the snapshot. */
    TASKS_FOLLOW_UP, /* Beside the search of `farm run`: shrinking, bisecting and the like. */
} TaskSet;

BackgroundTasks *background_start(Farm *farm, TaskSet set);
void background_wake(BackgroundTasks *tasks);
/* Whether a task is at work, or has yet to answer the last wake. */
bool background_is_busy(BackgroundTasks *tasks);

void background_stop(BackgroundTasks *tasks);
