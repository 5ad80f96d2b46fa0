/* Keeps the state folder within its quota.
 *
 * Surplus always goes: cores but each cluster's first and latest on each architecture, logs but its
 * first and latest, and the rows of old passes, which remain in the counts. Over the quota, fewer
 * of each are kept, and then the builds that have been unused longest go. */
#pragma once

#include "controller/farm.h"

/* The [storage] section of farm.toml. */
typedef struct {
    int64_t quota; /* 0 for the default. */
    Micros keep_passes;
} StorageSettings;

/* PROJECT may be NULL. */
bool storage_settings_read(const Project *project, StorageSettings *settings, GError **error);

typedef struct {
    int64_t quota;
    int64_t used; /* Before. */
    int64_t freed;
    int64_t cores;
    int64_t logs;
    int64_t passes;
    int64_t builds;
} Sweep;

bool gc_run(const char *state, const StorageSettings *settings, bool dry_run, Sweep *sweep,
            Cancel *cancel, GError **error);

/* Sweeps every hour, or sooner if the disk is filling, and takes the daily snapshot. */
bool gc_chore(Farm *farm, Cancel *cancel, GError **error);
