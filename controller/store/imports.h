#pragma once

#include "controller/store/runs.h"

/* A run that was made elsewhere. Its report's only artifact, if any, is its log. */
typedef struct {
    Hash key;
    const char *config;
    const char *flavour;
    RunRecord record; /* All but its cell. */
    bool is_new;      /* Set by store_import(). */
} ImportedRun;

/* Records those of RUNS whose keys have not been imported before, with their logs: all of them, or
 * none. Appends to CLUSTERS as store_record() does. */
bool store_import(Store *store, const GPtrArray *runs, GArray *clusters, GError **error);
