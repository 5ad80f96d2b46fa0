#pragma once

#include "controller/store/store.h"
#include "jobs/git/repo.h"

/* After a fetch: records the tip of the project's ref, and sets LOCAL if COMMIT is not on it. */
bool branch_locate(Store *store, Repo *repo, const Commit *commit, bool *local, GError **error);
