/* Gives ids to the things that runs refer to. Each makes the row if it is new; 0 is an error. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/store.h"
#include "jobs/build/builder.h"

CellId store_cell(Store *store, const char *test, Arch arch, const char *config,
                  const char *flavour, GError **error);

/* LOCAL keeps its runs out of the branch's rates, unless it has been seen on the branch too. */
CommitId store_commit(Store *store, const Commit *commit, bool local, GError **error);
CommitId store_local_build(Store *store, const char *folder, GError **error);

typedef struct {
    char *test;
    char *config;
    char *flavour;
    bool quarantined;
} StoredCell;
DECLARE_STRUCT_TYPE(StoredCell, stored_cell)

/* NULL unless both ids exist. */
StoredCell *store_find_cell(Store *store, CellId cell, CommitId commit);

WorkerId store_worker(Store *store, const char *name, GError **error);

/* Records that the project's ref now names TIP. FOLDER is its repository, or NULL for a URL. */
bool store_branch_tip(Store *store, const Commit *tip, const char *folder, const char *ref,
                      GError **error);
