/* What `farm replay` and `farm repro --gdb` share. */
#pragma once

#include "cli/cli.h"
#include "controller/investigate/debug/failed_run.h"

typedef struct {
    FailedRunSearch search;
    const char *gdb;          /* NULL for gdb-multiarch. */
    const char *const *extra; /* More arguments for it. */
    bool listens;
    int port;
} ReplayRequest;

/* Sets STATUS to gdb's. ERROR_NOT_FOUND if no run failed. */
bool cli_replay(Cli *cli, Farm *farm, const ReplayRequest *request, int *status, GError **error);
