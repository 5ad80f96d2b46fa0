#include "controller/chaos/quarry.h"

#include "base/error.h"

static const double aimed_share = 0.9;

void quarry_free(Quarry *quarry)
{
    if (!quarry)
        return;
    stored_failure_free(quarry->failure);
    recipe_free(quarry->recipe);
    g_free(quarry);
}

static Quarry *load(Farm *farm, ClusterId cluster, bool latest, GError **error)
{
    g_autoptr(Quarry) quarry = g_new0(Quarry, 1);
    FailureId stalled = 0;

    if (!store_recipe(farm->store, cluster, &quarry->recipe, error))
        return NULL;
    if (quarry->recipe && quarry->recipe->hits == 0)
        g_clear_pointer(&quarry->recipe, recipe_free);
    if (quarry->recipe && !latest)
        quarry->failure = store_failure(farm->store, quarry->recipe->failure, NULL);
    if (quarry->failure)
        return g_steal_pointer(&quarry);

    quarry->failure = store_pick_failure(farm->store, cluster, PICK_TO_RERUN, error);
    if (!quarry->failure ||
        !store_stalled_failure(farm->store, cluster, quarry->failure->cell, &stalled, error))
        return NULL;
    if (stalled && !quarry->failure->trace) {
        stored_failure_free(quarry->failure);
        quarry->failure = store_failure(farm->store, stalled, error);
    }
    return quarry->failure ? g_steal_pointer(&quarry) : NULL;
}

Quarry *quarry_load(Farm *farm, ClusterId cluster, GError **error)
{
    return load(farm, cluster, false, error);
}

Quarry *quarry_load_latest(Farm *farm, ClusterId cluster, GError **error)
{
    return load(farm, cluster, true, error);
}

char *quarry_profile_path(const Farm *farm, const Target *target)
{
    return g_strdup_printf("%s/profiles/%" G_GINT64_FORMAT, farm->state, target->cell);
}

static void add_functions(GPtrArray *names, const json_t *places)
{
    size_t i;
    const json_t *place;

    json_array_foreach (places, i, place)
        aim_add_name(names, json_get_int(place, "identity") == MODULE_GENERATED
                                ? AIM_GENERATED
                                : json_get_text(place, "function"));
}

/* A stack holds the whole of a small program, so only its top is used when something sharper is
 * known. */
Explorer *quarry_explorer(const Quarry *quarry, const Farm *farm, Target *target)
{
    g_autofree char *path = quarry_profile_path(farm, target);
    Profile *profile = profile_load(path);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);

    each_record (ProfileSite, site, profile->sites)
        site->tried = 0;
    if (quarry->recipe) {
        add_functions(names, quarry->recipe->suspects);
        add_functions(names, quarry->recipe->stalls);
    }
    aim_names_of(quarry->failure->evidence, names->len ? 2 : 10, names);

    Explorer *explorer = explorer_new(profile, target->job);
    explorer_aim(explorer, aim_new(target->job, (const char *const *)names->pdata, false),
                 aimed_share);
    const json_t *stalls = quarry->recipe ? quarry->recipe->stalls : NULL;
    for (size_t i = 0; i < MIN(json_array_size(stalls), RECIPE_SHORT); i++) {
        int64_t visit = json_get_int(json_array_get(stalls, i), "visit");
        if (visit > 1)
            explorer_favour_visit(explorer, (uint32_t)visit - 1);
    }
    return explorer;
}
