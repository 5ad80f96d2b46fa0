#include "controller/search/search_steering.h"

#include "base/list.h"
#include "base/log.h"
#include "controller/run/chaos_settings.h"
#include "controller/stalls/explorer.h"
#include "controller/store/recipes.h"

static const Micros save_interval = 2 * MINUTE;

/* The share of runs aimed at what the user names, or else at the stacks of open clusters. */
static const double users_aim_share = 0.9;
static const double clusters_aim_share = 0.15;
static const double imports_aim_share = 0.6; /* In a hunt, if one of them was imported. */

/* Of the steered time. A night must also make enough whole runs for its rates. */
static const double hunt_scout_share = 0.75;
static const double scout_share = 0.5;

struct SearchSteering {
    char *profile_path;

    GMutex lock;
    Explorer *explorer;
    GHashTable *seen_clusters;
    bool has_planned;
    Micros saved_at;
};

static void save(const SearchSteering *steering, const Profile *profile)
{
    g_autoptr(GError) error = NULL;
    if (!profile_save(profile, steering->profile_path, &error))
        log_notice("what the search learned is not saved: %s", error->message);
}

void search_steering_free(SearchSteering *steering)
{
    if (steering->has_planned)
        save(steering, explorer_profile(steering->explorer));
    explorer_free(steering->explorer);
    g_hash_table_unref(steering->seen_clusters);
    g_mutex_clear(&steering->lock);
    g_free(steering->profile_path);
    g_free(steering);
}

/* A few runs are aimed at the open clusters, to find out which other cells have them. */
static bool aim_at_clusters(Farm *farm, Target *target, Explorer *explorer, GError **error)
{
    g_autoptr(GArray) failures = store_open_failures(farm->store, target->test, error);
    g_autoptr(GPtrArray) names = list_new(g_free);
    bool any_imported = false;

    if (!failures)
        return false;
    each_record (FailureId, id, failures) {
        g_autoptr(StoredFailure) failure = store_failure(farm->store, *id, NULL);
        if (!failure)
            continue;
        aim_names_of(failure->evidence, 6, names);
        any_imported |= !failure->spec->job;
    }
    if (names->len == 0)
        return true;
    Aim *aim = aim_new(target->job, list_strings(names), false);
    bool is_hunt = !farm->project->path;
    if (is_hunt)
        aim_announce(aim, "Aiming at code that open clusters name");
    explorer_aim(explorer, aim, is_hunt && any_imported ? imports_aim_share : clusters_aim_share);
    return true;
}

static bool aim_search(Farm *farm, Target *target, Explorer *explorer, GError **error)
{
    g_auto(ChaosSettings) settings = {0};

    if (!chaos_settings_read(farm->project, &settings, error))
        return false;
    GStrv wanted = farm->options.aim ? farm->options.aim : settings.aim;
    if (!wanted || !wanted[0])
        return aim_at_clusters(farm, target, explorer, error);
    explorer_aim(explorer, aim_new(target->job, (const char *const *)wanted, true),
                 users_aim_share);
    return true;
}

SearchSteering *search_steering_new(Farm *farm, Target *target, bool hunt, GError **error)
{
    g_autoptr(SearchSteering) steering = g_new0(SearchSteering, 1);

    g_mutex_init(&steering->lock);
    steering->profile_path = target_profile_path(target);
    steering->explorer = explorer_new(profile_load(steering->profile_path), target->job);
    explorer_share_with_scouts(steering->explorer, hunt ? hunt_scout_share : scout_share);
    steering->seen_clusters = g_hash_table_new(NULL, NULL);
    steering->saved_at = clock_now();
    return aim_search(farm, target, steering->explorer, error) ? g_steal_pointer(&steering) : NULL;
}

void search_steering_plan(SearchSteering *steering, RunSpec *spec)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&steering->lock);
    steering->has_planned = true;
    explorer_next(steering->explorer, spec);
}

/* True if any of the run's clusters had not been seen. */
static bool note_clusters(SearchSteering *steering, const RunCompletion *completion)
{
    bool any_new = false;
    for (guint i = 0; completion->report && i < completion->clusters->len; i++)
        any_new |=
            g_hash_table_add(steering->seen_clusters,
                             GSIZE_TO_POINTER(g_array_index(completion->clusters, ClusterId, i)));
    return any_new;
}

void search_steering_observe(SearchSteering *steering, const RunSpec *spec,
                             const RunCompletion *completion)
{
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    g_autoptr(Profile) to_save = NULL;

    g_mutex_lock(&steering->lock);
    bool new_cluster = note_clusters(steering, completion);
    if (spec->stalls)
        explorer_observe(steering->explorer, spec, result, new_cluster);
    if (steering->has_planned && clock_now() - steering->saved_at > save_interval) {
        steering->saved_at = clock_now();
        to_save = profile_copy(explorer_profile(steering->explorer));
    }
    g_mutex_unlock(&steering->lock);

    /* A copy is written, so that other slots on this cell do not wait for the disk. */
    if (to_save)
        save(steering, to_save);
}
