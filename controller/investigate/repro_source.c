#include "controller/investigate/repro_source.h"

#include "base/error.h"
#include "base/list.h"

static const double aimed_share = 0.9;

void repro_source_free(ReproSource *source)
{
    if (!source)
        return;
    stored_failure_free(source->failure);
    recipe_free(source->recipe);
    g_free(source);
}

static ReproSource *load(Farm *farm, ClusterId cluster, bool latest, GError **error)
{
    g_autoptr(ReproSource) source = g_new0(ReproSource, 1);
    FailureId stalled = 0;

    if (!store_recipe(farm->store, cluster, &source->recipe, error))
        return NULL;
    if (source->recipe && source->recipe->hits == 0)
        g_clear_pointer(&source->recipe, recipe_free);
    if (source->recipe && !latest)
        source->failure = store_failure(farm->store, source->recipe->failure, NULL);
    /* The failure that was shrunk may have been split off as another bug. */
    if (source->failure && source->failure->cluster != cluster)
        g_clear_pointer(&source->failure, stored_failure_free);
    if (source->failure)
        return g_steal_pointer(&source);

    source->failure = store_pick_failure(farm->store, cluster, PICK_TO_RERUN, error);
    if (!source->failure ||
        !store_stalled_failure(farm->store, cluster, source->failure->cell, &stalled, error))
        return NULL;
    if (stalled && !source->failure->trace) {
        stored_failure_free(source->failure);
        source->failure = store_failure(farm->store, stalled, error);
    }
    return source->failure ? g_steal_pointer(&source) : NULL;
}

ReproSource *repro_source_load(Farm *farm, ClusterId cluster, GError **error)
{
    return load(farm, cluster, false, error);
}

ReproSource *repro_source_load_latest(Farm *farm, ClusterId cluster, GError **error)
{
    return load(farm, cluster, true, error);
}

ReproSource *repro_source_of_failure(Farm *farm, FailureId id, GError **error)
{
    g_autoptr(ReproSource) source = g_new0(ReproSource, 1);

    if (!(source->failure = store_failure(farm->store, id, error)) ||
        !store_recipe(farm->store, source->failure->cluster, &source->recipe, error))
        return NULL;
    /* Stalls can be found again in another cell, but a plain recipe is only that cell's seed. */
    const Recipe *recipe = source->recipe;
    if (recipe && (!recipe->hits || !recipe->plan || !source->failure->spec->stalls))
        g_clear_pointer(&source->recipe, recipe_free);
    return g_steal_pointer(&source);
}

StoredFailure *repro_source_failure(Farm *farm, ClusterId cluster, GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    return source ? g_steal_pointer(&source->failure) : NULL;
}

static void add_functions(GPtrArray *names, const Recipe *recipe)
{
    each_in (const Suspect, suspect, recipe->suspects)
        aim_add_name(names, suspect->location.function);
    each_in (const RecipeStall, stall, recipe->stalls)
        if (stall->instruction)
            aim_add_name(names, stall->instruction->module_identity == MODULE_GENERATED
                                    ? AIM_GENERATED
                                    : stall->instruction->location.function);
}

/* In a small program a whole stack names nearly every function. So if the recipe names any, only
 * the top two frames are added. */
Explorer *repro_source_explorer(const ReproSource *source, Target *target)
{
    g_autofree char *path = target_profile_path(target);
    Profile *profile = profile_load(path);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);

    each_record (ProfileSite, site, profile->sites)
        site->tried = 0;
    if (source->recipe)
        add_functions(names, source->recipe);
    aim_names_of(source->failure->evidence, names->len ? 2 : 10, names);

    Explorer *explorer = explorer_new(profile, target->job);
    explorer_aim(explorer, aim_new(target->job, (const char *const *)names->pdata, false),
                 aimed_share);
    const GPtrArray *stalls = source->recipe ? source->recipe->stalls : NULL;
    for (guint i = 0; stalls && i < MIN(stalls->len, RECIPE_SHORT); i++) {
        const StalledThread *thread = ((RecipeStall *)stalls->pdata[i])->thread;
        if (thread && thread->visit > 1)
            explorer_favour_visit(explorer, (uint32_t)thread->visit - 1);
    }
    return explorer;
}
