/* The engine's side of the stall plugin: a file that both map. It holds a run's plan on the way
 * in and its trace on the way out, so nothing is lost when the guest dies. One for each session. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "jobs/run.h"
#include "workers/stalls/board_layout.h"

/* For paths_helper(). QEMU is given `-plugin THAT,board=FILE,guest=ARCH`, in every process of the
 * run. */
#define STALL_PLUGIN "workers/plugin/farm-stalls.so"

typedef struct StallBoard StallBoard;

/* Makes the file at PATH, which the guest's emulators must be able to open for writing. */
StallBoard *stall_board_new(const char *path, bool confined, GError **error);
void stall_board_free(StallBoard *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StallBoard, stall_board_free)

/* Before each run that has a plan. */
bool stall_board_arm(StallBoard *board, const RunSpec *spec, GError **error);

/* After that: the same for the runs of one KIND of job that are alike until their plans take
 * effect. 0 if this one does so at once. */
uint64_t stall_board_snapshot_key(const StallBoard *board, uint64_t kind, uint64_t seed);

bool stall_board_is_scout(const StallBoard *board);

typedef struct {
    Micros stalled; /* About how long our holds and our learning have held the run up. */
    Micros clock;   /* The guest's. */
    BoardVerdict verdict;
} StallProgress;

/* During it. */
StallProgress stall_board_progress(const StallBoard *board);

/* For a run that has hung: the host's pid of the process most likely to be the cause, or 0. Adds
 * the ids of its threads that are not waiting to RUNNING. */
int stall_board_hung_process(const StallBoard *board, GArray *running);

/* After it: the trace. An error means that the plugin failed or never loaded: an infra error. */
GBytes *stall_board_collect(StallBoard *board, GError **error);

/* Whether its plan has allocators overwrite memory. */
bool stall_board_poisons(const StallBoard *board);
