#include "controller/care/gc.h"

#include <sys/statvfs.h>

#include "base/error.h"
#include "base/host.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "controller/care/backup.h"
#include "controller/store/upkeep.h"
#include "jobs/build_cache.h"

static const int64_t largest_default_quota = 50 * GIB;
static const Micros default_keep_passes = 7 * DAY;

/* What the quota covers. Mirrors, incremental trees and the builds' own cache are the user's to
 * size. */
static const char *const counted[] = {"farm.db", "farm.db-wal", SNAPSHOT_NAME, "blobs",
                                      "builds",  "profiles",    "debug"};

bool storage_settings_read(const Project *project, StorageSettings *settings, GError **error)
{
    const Toml *table = NULL;
    *settings = (StorageSettings){.keep_passes = default_keep_passes};
    return toml_table(project ? project->document : NULL, "storage", &table, error) &&
           toml_only(table, STRINGS("quota", "keep_passes"), error) &&
           toml_size(table, "quota", &settings->quota, error) &&
           toml_time(table, "keep_passes", &settings->keep_passes, error);
}

static int64_t quota_of(const StorageSettings *settings, const char *state)
{
    struct statvfs disk;
    if (settings->quota)
        return settings->quota;
    return statvfs(state, &disk) < 0
               ? largest_default_quota
               : MIN((int64_t)(disk.f_blocks * disk.f_frsize / 4), largest_default_quota);
}

static int64_t disk_use(const char *state)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(counted); i++) {
        g_autofree char *path = g_build_filename(state, counted[i], NULL);
        bytes += files_disk_use(path);
    }
    return bytes;
}

typedef struct {
    Store *store;
    bool dry_run;
    Sweep *sweep;
    Cancel *cancel;
} Sweeper;

static int64_t discard(const Sweeper *sweeper, const char *path)
{
    int64_t bytes = files_disk_use(path);
    return sweeper->dry_run || files_remove(path, NULL) ? bytes : 0;
}

/* PATH is one of the folders that blobs are spread over, or a blob that was never finished. */
static int64_t sweep_shard(const Sweeper *sweeper, const char *path, const Surplus *surplus)
{
    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(sweeper->store, true);
    if (g_str_has_prefix(strrchr(path, '/'), "/partial-"))
        return discard(sweeper, path);

    g_auto(GStrv) names = files_list(path, NULL);
    int64_t bytes = 0;
    for (char **name = names; name && *name; name++) {
        g_autofree char *blob = g_build_filename(path, *name, NULL);
        Hash hash;
        *strchrnul(*name, '.') = '\0';
        if (hash_parse(*name, &hash) && !store_needs_blob(sweeper->store, &hash, surplus))
            bytes += discard(sweeper, blob);
    }
    return bytes;
}

static int64_t sweep_blobs(const Sweeper *sweeper, const Surplus *surplus)
{
    const char *folder = store_blobs(sweeper->store);
    g_auto(GStrv) names = files_list(folder, NULL);
    int64_t bytes = 0;

    for (char **name = names; name && *name && !cancel_is_set(sweeper->cancel); name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        bytes += sweep_shard(sweeper, path, surplus);
    }
    return bytes;
}

/* In a dry run nothing goes, so a tighter retention's figures take the place of the last. */
static bool apply(const Sweeper *sweeper, const Retention *retention, GError **error)
{
    Sweep *sweep = sweeper->sweep;
    g_autoptr(Surplus) surplus = store_surplus(sweeper->store, retention, error);
    if (!surplus)
        return false;

    if (sweeper->dry_run)
        *sweep = (Sweep){.quota = sweep->quota, .used = sweep->used};
    else if (!store_drop_surplus(sweeper->store, retention, surplus, sweeper->cancel, error))
        return false;
    sweep->cores += g_hash_table_size(surplus->core_runs);
    sweep->logs += g_hash_table_size(surplus->log_runs);
    sweep->passes += surplus->passes;
    sweep->freed += sweep_blobs(sweeper, sweeper->dry_run ? surplus : NULL);
    return true;
}

static bool over_quota(const Sweep *sweep)
{
    return sweep->used - sweep->freed > sweep->quota;
}

static void drop_builds(const Sweeper *sweeper)
{
    const char *state = store_state(sweeper->store);
    g_autoptr(json_t) builds = build_cache_list(state);

    for (size_t i = 0; i < json_array_size(builds) && over_quota(sweeper->sweep); i++) {
        const json_t *build = json_array_get(builds, i);
        int64_t bytes = files_disk_use(json_get_text(build, "folder"));
        if (g_strcmp0(json_get_text(build, "kind"), "registered") == 0 ||
            (!sweeper->dry_run && !build_cache_drop(state, json_get_text(build, "key"))))
            continue;
        sweeper->sweep->builds++;
        sweeper->sweep->freed += bytes;
    }
}

/* Of the files in NAME, which can all be made again, those unused for AGE. */
static void drop_stale(const Sweeper *sweeper, const char *name, Micros age)
{
    g_autofree char *folder = g_build_filename(store_state(sweeper->store), name, NULL);
    g_auto(GStrv) names = files_list(folder, NULL);

    for (char **each = names; each && *each; each++) {
        g_autofree char *path = g_build_filename(folder, *each, NULL);
        if (files_age(path) > age)
            sweeper->sweep->freed += discard(sweeper, path);
    }
}

bool gc_run(const char *state, const StorageSettings *settings, bool dry_run, Sweep *sweep,
            Cancel *cancel, GError **error)
{
    /* A connection of its own, so that a long query never holds up the farm's. */
    g_autoptr(Store) store = store_open(state, STORE_READ, error);
    Sweeper sweeper = {store, dry_run, sweep, cancel};
    Micros now = clock_wall();
    const Retention usual = {20, 500, 2, true, true, now - settings->keep_passes};
    const Retention tight = {2, 10, 1, false, false, now - MIN(settings->keep_passes, DAY)};

    *sweep = (Sweep){.quota = quota_of(settings, state), .used = disk_use(state)};
    if (!store || !apply(&sweeper, &usual, error))
        return false;
    bool pressed = over_quota(sweep);
    if (pressed && !apply(&sweeper, &tight, error))
        return false;
    drop_stale(&sweeper, "debug", pressed ? DAY : 7 * DAY);
    drop_stale(&sweeper, "profiles", pressed ? 2 * DAY : 90 * DAY);
    drop_builds(&sweeper);
    return !cancel_is_set(cancel) || error_cancelled(error);
}

bool gc_chore(Farm *farm, Cancel *cancel, GError **error)
{
    g_autofree char *stamp = g_build_filename(farm->state, "chores", "swept", NULL);
    g_autofree char *snapshot = g_build_filename(farm->state, SNAPSHOT_NAME, NULL);
    g_autofree char *free_then = files_read(stamp, 64, NULL, NULL);
    StorageSettings settings;
    Sweep sweep;

    if (!storage_settings_read(farm->project, &settings, error))
        return false;
    int64_t filled =
        free_then ? g_ascii_strtoll(free_then, NULL, 10) - host_free_disk(farm->state) : 0;
    if (files_age(stamp) > HOUR || filled > quota_of(&settings, farm->state) / 20) {
        if (!gc_run(farm->state, &settings, false, &sweep, cancel, error))
            return false;
        if (over_quota(&sweep))
            log_notice("%s holds %s that is all needed or in use, which is over its quota of %s",
                       farm->state, units_size(sweep.used - sweep.freed).text,
                       units_size(sweep.quota).text);
        g_autofree char *free_now =
            g_strdup_printf("%" G_GINT64_FORMAT, host_free_disk(farm->state));
        if (!files_write(stamp, free_now, strlen(free_now), error))
            return false;
    }
    /* A young store is small, and its last snapshot would hold little. */
    bool small = files_disk_use(snapshot) < 16 * MIB;
    return files_age(snapshot) < (small ? 30 * SECOND : DAY) ||
           backup_snapshot(farm->state, cancel, error);
}
