/* Keeps all of the state folder within its quota.
 *
 * Surplus always goes: cores but each cluster's first and latest on each architecture, logs but its
 * first and latest, and the rows of old passes. Near the quota more goes, step by step until there
 * is room: first what loses nothing or can be made again, and last the evidence of failures. */
#pragma once

#include "controller/run/farm.h"

/* The [storage] section of farm.toml. */
typedef struct {
    int64_t quota; /* 0 for the default. */
    Micros keep_passes;
} StorageSettings;

/* DOCUMENT may be NULL. */
bool storage_settings_read(const Toml *document, StorageSettings *settings, GError **error);

typedef struct {
    int64_t quota;
    int64_t used;  /* Before. */
    int64_t freed; /* In a dry run, the database's part of this is an estimate. */
    int64_t cores;
    int64_t logs;
    int64_t passes;
    int64_t builds;
    int64_t checkouts;
    int64_t caches; /* The build cache, stall profiles and folders for the debugger. */
} GcResult;

bool gc_run(const char *state, const StorageSettings *settings, bool dry_run, GcResult *sweep,
            Cancel *cancel, GError **error);

/* For a disk that fills before the quota does. False if no build can go. */
bool gc_drop_oldest_build(const char *state);

/* A sentence that says what is left, if that is over the quota; otherwise NULL. */
char *gc_excess(const char *state, const GcResult *sweep);

/* Until CANCEL: sweeps every hour and whenever the quota is near, and keeps the snapshot fresh. */
bool gc_task(Farm *farm, Cancel *cancel, GError **error);
