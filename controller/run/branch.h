#pragma once

#include "controller/store/overview.h"
#include "jobs/git/repo.h"

bool branch_record_tip(Store *store, Repo *repo, const Commit *tip, GError **error);

/* After a fetch: records the tip of the project's ref, and sets LOCAL if COMMIT is not on it. */
bool branch_locate(Store *store, Repo *repo, const Commit *commit, bool *local, GError **error);

/* As store_farm_figures(), but with no broken builds if the repository is on this machine and its
 * branch has left the recorded tip. */
FarmFigures *branch_farm_figures(Store *store, GError **error);
