#include "controller/investigate/repro_source.h"

#include "base/error.h"
#include "base/list.h"
#include "controller/stalls/replay.h"
#include "controller/stalls/symbolize.h"
#include "workers/stalls/poison.h"

static const double aimed_share = 0.9;
static const double scout_share = 0.75;

void repro_source_free(ReproSource *source)
{
    if (!source)
        return;
    stored_failure_free(source->failure);
    recipe_free(source->recipe);
    g_free(source);
}

/* A steered failure is its own recipe. That beats plain runs, unless those always fail. */
static void use_own_run(ReproSource *source)
{
    const StoredFailure *failure = source->failure;

    source->is_shrunk = source->recipe != NULL;
    if (source->recipe && (source->recipe->plan || recipe_is_final(source->recipe)))
        return;
    g_autoptr(SteeredRun) run = steered_run_new(failure->spec, failure->trace);
    if (!run)
        return;
    recipe_free(source->recipe);
    source->recipe = recipe_new(failure->id, failure->cell, failure->commit, run->seed);
    source->is_shrunk = false;
    replay_record(run, source->recipe);
    symbolize_holds(&(Symbolizer){.modules = run->trace->modules}, run, source->recipe->stalls);
}

static StoredFailure *best_failure(Store *store, ClusterId cluster, bool untried, GError **error)
{
    g_autoptr(StoredFailure) failure = store_pick_failure(store, cluster, PICK_TO_RERUN, error);
    FailureId stalled = 0;

    if (!failure || !store_stalled_failure(store, cluster, failure->cell, untried, &stalled, error))
        return NULL;
    return stalled ? store_failure(store, stalled, error) : g_steal_pointer(&failure);
}

static ReproSource *load(Store *store, ClusterId cluster, bool untried, GError **error)
{
    g_autoptr(ReproSource) source = g_new0(ReproSource, 1);

    if (!store_recipe(store, cluster, &source->recipe, error))
        return NULL;
    if (source->recipe && source->recipe->hits == 0)
        g_clear_pointer(&source->recipe, recipe_free);
    if (source->recipe && !untried && (source->recipe->plan || recipe_is_final(source->recipe)))
        source->failure = store_failure(store, source->recipe->failure, NULL);
    /* The failure that was shrunk may have been split off as another bug. */
    if (source->failure && source->failure->cluster != cluster)
        g_clear_pointer(&source->failure, stored_failure_free);
    if (!source->failure && !(source->failure = best_failure(store, cluster, untried, error)))
        return NULL;
    use_own_run(source);
    return g_steal_pointer(&source);
}

ReproSource *repro_source_load(Farm *farm, ClusterId cluster, GError **error)
{
    return load(farm->store, cluster, false, error);
}

ReproSource *repro_source_load_untried(Farm *farm, ClusterId cluster, GError **error)
{
    return load(farm->store, cluster, true, error);
}

ReproSource *repro_source_of_failure(Farm *farm, FailureId id, GError **error)
{
    g_autoptr(ReproSource) source = g_new0(ReproSource, 1);

    if (!(source->failure = store_failure(farm->store, id, error)) ||
        !store_recipe(farm->store, source->failure->cluster, &source->recipe, error))
        return NULL;
    /* Stalls can be found again in another cell, but a recipe with none is only its cell's seed. */
    const Recipe *recipe = source->recipe;
    if (recipe && (!recipe->hits || !recipe->stalls->len || !source->failure->spec->stalls))
        g_clear_pointer(&source->recipe, recipe_free);
    use_own_run(source);
    return g_steal_pointer(&source);
}

ReproSource *repro_source_from_store(Store *store, ClusterId cluster, GError **error)
{
    return load(store, cluster, false, error);
}

ReproSource *repro_source_of_own_run(StoredFailure *failure)
{
    ReproSource *source = g_new0(ReproSource, 1);

    source->failure = failure;
    use_own_run(source);
    return source;
}

bool repro_source_recipe(Store *store, ClusterId cluster, Recipe **recipe, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ReproSource) source = load(store, cluster, false, &cause);

    *recipe = source ? g_steal_pointer(&source->recipe) : NULL;
    if (source || error_is(cause, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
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
    g_autoptr(GPtrArray) names = list_new(g_free);

    if (source->recipe)
        add_functions(names, source->recipe);
    aim_names_of(source->failure->evidence, names->len ? 2 : 10, names);

    Explorer *explorer = explorer_new(profile, target->job);
    explorer_aim(explorer, aim_new(target->job, list_strings(names), false), aimed_share);
    if (source->is_shrunk && source->recipe && source->recipe->suspects->len > 0)
        explorer_trust_aim(explorer);
    explorer_start_afresh(explorer);
    explorer_share_with_scouts(explorer, scout_share);
    explorer_set_poison(explorer, source->recipe && poison_is_planned(source->recipe->plan));
    explorer_set_reordering(explorer, source->recipe && recipe_reorders(source->recipe));
    return explorer;
}
