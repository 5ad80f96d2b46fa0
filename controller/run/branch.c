#include "controller/run/branch.h"

#include "controller/store/names.h"

bool branch_locate(Store *store, Repo *repo, const Commit *commit, bool *local, GError **error)
{
    g_autoptr(Commit) tip = repo_resolve(repo, NULL, NULL);
    *local = !tip || !repo_contains(repo, tip->sha, commit->sha);
    return !tip || store_branch_tip(store, tip, error);
}
