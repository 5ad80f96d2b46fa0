/* What `farm replay` and `farm repro --gdb` share. */
#pragma once

#include "cli/cli.h"
#include "controller/investigate/debug/failed_run_search.h"

typedef struct {
    const char *gdb;          /* NULL for gdb-multiarch. */
    const char *const *extra; /* More arguments for it. */
    bool listens;
    int port;
    int status; /* Set to gdb's. */
} ReplayRequest;

/* WRITES and SCRATCH are as for replay_session_new(). */
bool cli_replay_run(Cli *cli, ReplayRequest *request, const FailedExactRun *run,
                    const GPtrArray *writes, const char *scratch, GError **error);

/* The recipe's run, or else one that SEARCH finds. ERROR_NOT_FOUND if no run failed. If SEARCH has
 * no target, NO_TARGET says why, and only the binaries that were kept with a core are tried. */
bool cli_replay_cluster(Cli *cli, ReplayRequest *request, Farm *farm, const FailedRunSearch *search,
                        const GError *no_target, GError **error);
