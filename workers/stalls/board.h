/* The engine's side of the stall plugin: a file that both map. It holds a run's plan on the way
 * in and its trace on the way out, so nothing is lost when the guest dies. One for each session. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

/* For paths_helper(). QEMU is given `-plugin THAT,board=FILE`, in every process of the run. */
#define STALL_PLUGIN "workers/plugin/farm-stalls.so"

typedef struct StallBoard StallBoard;

/* Makes the file at PATH, which the guest's emulators must be able to open for writing. */
StallBoard *stall_board_new(const char *path, GError **error);
void stall_board_free(StallBoard *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StallBoard, stall_board_free)

/* Before each run that has a plan. */
bool stall_board_arm(StallBoard *board, GBytes *plan, GError **error);

/* During it: how long our stalls and our learning have held it up so far, and whether one holds it
 * now. */
Micros stall_board_time(const StallBoard *board);
bool stall_board_stalling(const StallBoard *board);

/* After it: the trace. An error means that the plugin failed or never loaded: an infra error. */
GBytes *stall_board_collect(StallBoard *board, GError **error);
