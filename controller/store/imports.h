#pragma once

#include "controller/store/runs.h"

typedef struct {
    const char *test;
    const char *config;
    const char *flavour;
} ImportedCell;

/* Records a run that was made elsewhere, with its files, unless KEY has been imported before. Sets
 * IS_NEW and RECORD's cell, and appends to CLUSTERS as store_record() does. */
bool store_import(Store *store, const Hash *key, const ImportedCell *cell, RunRecord *record,
                  GArray *clusters, bool *is_new, GError **error);
