#include "jobs/build/sources.h"

#include "base/list.h"
#include "jobs/build/snapshot.h"
#include "jobs/git/history.h"
#include "jobs/mounts.h"

void build_sources_free(BuildSources *sources)
{
    if (!sources)
        return;
    g_free(sources->folder);
    g_ptr_array_unref(sources->paths);
    g_ptr_array_unref(sources->redirects);
    g_ptr_array_unref(sources->held);
    g_free(sources);
}

/* Takes ENTRY, which may be NULL. */
static const CacheEntry *keep_entry(BuildSources *sources, CacheEntry *entry)
{
    if (entry)
        g_ptr_array_add(sources->held, entry);
    return entry;
}

static void mount_snapshot(BuildSources *sources, const char *path, const CacheEntry *snapshot)
{
    mounts_set(sources->redirects, path, snapshot->out);
    g_ptr_array_add(sources->paths, g_strdup(path));
}

static bool replace_checkout(BuildSources *sources, UntrackedSpec untracked, const char *top,
                             const CacheEntry *snapshot, Cancel *cancel, GError **error)
{
    untracked.top = top;
    return keep_entry(
        sources, snapshot_with_untracked(&untracked, snapshot, sources->redirects, cancel, error));
}

/* The user's checkouts of a repository are its origin, and any clone that holds farm.toml. */
static bool replace_checkouts(BuildSources *sources, const SnapshotSpec *spec,
                              const CacheEntry *snapshot, UntrackedSpec untracked, Cancel *cancel,
                              GError **error)
{
    const char *origin = repo_checkout(spec->repo);
    g_autofree char *around = repo_top_of(untracked.project, NULL);
    if (around && g_strcmp0(around, origin) != 0 &&
        history_is_shared(spec->repo, spec->sha, around) &&
        !replace_checkout(sources, untracked, around, snapshot, cancel, error))
        return false;
    return !origin || !g_file_test(origin, G_FILE_TEST_IS_DIR) ||
           replace_checkout(sources, untracked, origin, snapshot, cancel, error);
}

BuildSources *build_sources_new(const Project *project, const GPtrArray *repos, const char *state,
                                const char *const *shas, Cancel *cancel, GError **error)
{
    const BuildSpec *build_spec = project->build;
    g_auto(GStrv) images = project_image_paths(project);
    UntrackedSpec untracked = {state, NULL, build_spec->folder, (const char *const *)images};
    g_autoptr(BuildSources) sources = g_new(BuildSources, 1);
    *sources = (BuildSources){NULL, list_new(g_free), mounts_new(), list_new(cache_entry_free)};

    /* The state folder may be inside a checkout, and no snapshot has it. */
    g_autofree char *dot_farm = g_build_filename(build_spec->folder, ".farm", NULL);
    mounts_set(sources->redirects, dot_farm, dot_farm);

    for (unsigned i = 0; i < repos->len; i++) {
        const RepoSpec *source = build_spec->sources->pdata[i];
        SnapshotSpec spec = {state, repos->pdata[i], source->name, shas[i], build_spec->submodules};
        const CacheEntry *snapshot = keep_entry(sources, snapshot_of_commit(&spec, cancel, error));
        if (!snapshot || !replace_checkouts(sources, &spec, snapshot, untracked, cancel, error))
            return NULL;
        if (i == 0)
            sources->folder = g_strdup(snapshot->out);
        g_autofree char *place = g_build_filename(sources->folder, source->path, NULL);
        if (i == 0 || source->path)
            mount_snapshot(sources, place, snapshot);
    }
    return g_steal_pointer(&sources);
}

/* A build may know the state folder by a link, or by where that leads, so both are shown. */
static bool show_checkout(BuildSources *sources, const StepRun *run, unsigned index, Cancel *cancel,
                          GError **error)
{
    const RepoSpec *source = run->build_spec->sources->pdata[index];
    SnapshotSpec spec = {run->state, run->repos->pdata[index], source->name, run->shas[index],
                         run->build_spec->submodules};
    const CacheEntry *snapshot = keep_entry(sources, snapshot_of_commit(&spec, cancel, error));
    if (!snapshot)
        return false;
    g_autofree char *folder = build_step_checkout(run, index);
    g_autofree char *real_state = realpath(run->state, NULL);
    g_autofree char *real =
        g_strconcat(real_state ?: run->state, folder + strlen(run->state), NULL);
    mount_snapshot(sources, folder, snapshot);
    mount_snapshot(sources, real, snapshot);
    return true;
}

bool build_sources_add_step(BuildSources *sources, const StepRun *run, Cancel *cancel,
                            GError **error)
{
    for (unsigned i = 0; i < run->repos->len; i++)
        if (build_step_checks_out(run->step, i) && !show_checkout(sources, run, i, cancel, error))
            return false;
    return true;
}
