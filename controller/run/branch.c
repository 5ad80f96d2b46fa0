#include "controller/run/branch.h"

#include "controller/store/names.h"

bool branch_record_tip(Store *store, Repo *repo, const Commit *tip, GError **error)
{
    const char *folder = g_path_is_absolute(repo_origin(repo)) ? repo_origin(repo) : NULL;
    return store_branch_tip(store, tip, folder, repo_ref(repo), error);
}

bool branch_locate(Store *store, Repo *repo, const Commit *commit, bool *local, GError **error)
{
    g_autoptr(Commit) tip = repo_resolve(repo, NULL, NULL);
    *local = !tip || !repo_contains(repo, tip->sha, commit->sha);
    return !tip || branch_record_tip(store, repo, tip, error);
}

FarmFigures *branch_farm_figures(Store *store, GError **error)
{
    FarmFigures *figures = store_farm_figures(store, error);
    if (!figures || !figures->broken_builds->len || !figures->branch_folder)
        return figures;
    const BrokenBuild *broken = figures->broken_builds->pdata[0];
    g_autofree char *tip = repo_peek(figures->branch_folder, figures->branch_ref);
    if (tip && !g_str_equal(tip, broken->commit))
        g_ptr_array_set_size(figures->broken_builds, 0);
    return figures;
}
