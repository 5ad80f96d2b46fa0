#include "jobs/build/step_key.h"

#include "base/process.h"
#include "base/units.h"
#include "jobs/build/host_files.h"
#include "jobs/build/step_command.h"
#include "jobs/git/history.h"

static void add_list(GStrvBuilder *parts, const char *label, GStrv list)
{
    g_strv_builder_add(parts, label);
    g_strv_builder_addv(parts, (const char **)list);
}

Hash step_key_settings(const StepRun *run)
{
    const BuildStep *step = run->step;
    g_auto(GStrv) own_env = step_run_own_env(run);
    g_auto(GStrv) host_env = step_run_host_env(run);
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    /* The state folder counts because programs remember where they were built. */
    g_strv_builder_add_many(parts, run->state, step->name, run->build_spec->submodules ? "+" : "-",
                            NULL);
    add_list(parts, "command", step->command);
    add_list(parts, "container", step->container);
    add_list(parts, "env", own_env);
    add_list(parts, "host's env", host_env);
    if (!step->shared)
        g_strv_builder_add_many(parts, arch_name(run->variant.arch), run->variant.flavour->name,
                                NULL);
    g_auto(GStrv) all = g_strv_builder_end(parts);
    return hash_strings((const char *const *)all);
}

/* Adds to a step's key what it reads. If one of its `paths` matches nothing, that may be a typing
 * mistake, so the whole commit is used instead. */
static bool add_sources(const StepRun *run, GStrvBuilder *parts, GError **error)
{
    const BuildStep *step = run->step;
    Hash hash = {0};
    if (*step->paths && !history_hash_paths(run->repos->pdata[0], run->shas[0],
                                            (const char *const *)step->paths, &hash, error))
        return false;
    for (unsigned i = 0; run->shas[i]; i++)
        if (step->reads >> i & 1)
            g_strv_builder_add(parts, i == 0 && *hash.hex ? hash.hex : run->shas[i]);
    step_command_hash_files(run, parts);
    for (char **file = step->files; *file; file++) {
        if (!hash_tree(*file, STRINGS(".git", ".farm"), &hash, error))
            return false;
        g_strv_builder_add(parts, hash.hex);
    }
    return true;
}

static char *first_key(const StepRun *run, const char *const *needs, GError **error)
{
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    g_strv_builder_add(parts, step_key_settings(run).hex);
    g_strv_builder_addv(parts, (const char **)needs);
    if (!add_sources(run, parts, error))
        return NULL;
    g_auto(GStrv) all = g_strv_builder_end(parts);
    return cache_key((const char *const *)all);
}

/* An entry whose host files have changed is kept, since runs and stored failures may use it. The
 * next key to try is a hash of its key and those changes. So undoing an edit to a script finds the
 * first build again. */
bool step_key_open_entry(const StepRun *run, const char *const *needs, bool only_made,
                         CacheEntry **found, Cancel *cancel, GError **error)
{
    g_autofree char *search = step_run_search_path(run);
    g_autofree char *key = first_key(run, needs, error);
    while (key && (!only_made || build_cache_has(run->state, key))) {
        g_autoptr(CacheEntry) entry = cache_entry_open(run->state, key, cancel, error);
        if (!entry)
            return false;
        g_autofree char *list =
            entry->record ? files_read(entry->host_files, GIB, NULL, NULL) : NULL;
        Hash changes = host_files_changes(list ?: "", search);
        if (!*changes.hex) {
            *found = g_steal_pointer(&entry);
            break;
        }
        g_free(key);
        key = cache_key(STRINGS(entry->key, changes.hex));
    }
    return key != NULL;
}
