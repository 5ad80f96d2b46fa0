/* Keeps the state folder within its quota.
 *
 * Every collection removes the surplus: the rows of old passes, and each cluster's cores and logs
 * other than its first and latest few. Near the quota it removes more, step by step until there is
 * room: first what can be made again, and last the evidence of failures. */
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
    int64_t used;  /* Before the collection. */
    int64_t freed; /* In a dry run, the database's part of this is an estimate. */
    int64_t cores;
    int64_t logs;
    int64_t passes;
    int64_t builds;
    int64_t checkouts;
    int64_t caches; /* The build cache, stall profiles and folders for the debugger. */
} GcResult;

bool gc_run(const char *state, const StorageSettings *settings, bool dry_run, GcResult *result,
            Cancel *cancel, GError **error);

/* For a disk that fills before the quota is reached. False if no build can be removed. */
bool gc_drop_oldest_build(const char *state);

/* A sentence that says what is left, if that is over the quota; otherwise NULL. */
char *gc_excess(const char *state, const GcResult *result);

/* Until CANCEL, collects every hour and whenever the quota is near, and keeps the snapshot fresh.
 */
bool gc_task(Farm *farm, Cancel *cancel, GError **error);
