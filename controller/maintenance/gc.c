#include "controller/maintenance/gc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "base/host.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "controller/maintenance/backup.h"
#include "controller/store/upkeep.h"
#include "jobs/build/snapshot.h"
#include "workers/engine/translations.h"

static const int64_t largest_default_quota = 50 * GIB;
static const int64_t usual_journal = 4 * MIB; /* SQLite empties it at this size. */
static const int64_t least_free_disk = 64 * MIB;
static const Micros default_keep_passes = 7 * DAY;

static const Retention usual_retention = {.first_logs = 20,
                                          .latest_logs = 500,
                                          .first_cores = 2,
                                          .closed_cores = true,
                                          .own_evidence = true,
                                          .build_logs = 500};
static const Retention tight_retention = {
    .first_logs = 2, .latest_logs = 10, .first_cores = 1, .build_logs = 20};

/* The shares of the quota above which more than the surplus is removed. Builds are large, so they
 * are removed down to a lower share. */
static const double full_share = 0.9;
static const double builds_share = 0.75;

bool storage_settings_read(const Toml *document, StorageSettings *settings, GError **error)
{
    const Toml *table = NULL;
    *settings = (StorageSettings){.keep_passes = default_keep_passes};
    return toml_table(document, "storage", &table, error) &&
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

static int64_t size_of(const char *state, const char *name)
{
    g_autofree char *path = g_build_filename(state, name, NULL);
    return files_disk_use(path);
}

/* The bytes in a state folder. */
typedef struct {
    int64_t database;
    int64_t journal;
    int64_t snapshot;
    int64_t rest;
} DiskUse;

/* Running commands' caches of translated code have a limit of their own, and no evidence should be
 * deleted for their sake. */
static int64_t size_of_translations(const char *state)
{
    g_autofree char *live = g_build_filename(state, "live", NULL);
    g_auto(GStrv) names = files_list(live, NULL);
    int64_t bytes = 0;
    for (char **name = names; name && *name; name++) {
        g_autofree char *activity = g_build_filename(live, *name, NULL);
        bytes += size_of(activity, TRANSLATIONS_FOLDER);
    }
    return bytes;
}

static DiskUse measure(const char *state)
{
    DiskUse disk_use = {size_of(state, "farm.db"), size_of(state, "farm.db-wal"),
                        size_of(state, SNAPSHOT_NAME), files_disk_use(state)};
    disk_use.rest -=
        disk_use.database + disk_use.journal + disk_use.snapshot + size_of_translations(state);
    return disk_use;
}

static int64_t total(const DiskUse *disk_use)
{
    return disk_use->database + disk_use->journal + disk_use->snapshot + disk_use->rest;
}

/* Whether the folder's peak size would be over SHARE of QUOTA. At its peak it holds the database
 * with its journal, the snapshot, and the next snapshot as that is written. */
static bool exceeds(const DiskUse *disk_use, int64_t quota, double share)
{
    int64_t peak = disk_use->rest + MAX(disk_use->journal, usual_journal) + 2 * disk_use->database +
                   MAX(disk_use->snapshot, disk_use->database);
    return (double)peak > (double)quota * share;
}

typedef struct {
    const char *state;
    Store *store;
    bool dry_run;
    GcResult *result;
    DiskUse disk_use;
    Cancel *cancel;
    /* A dry run removes nothing, so a later step finds the same bytes again. These are the bytes
     * that have been subtracted already. */
    int64_t pass_bytes;
    int64_t surplus_bytes;
    int64_t blob_bytes;
} GcRun;

static bool short_of_room(const GcRun *gc, double share)
{
    return exceeds(&gc->disk_use, gc->result->quota, share) && !cancel_is_set(gc->cancel);
}

static int64_t discard(const GcRun *gc, const char *path)
{
    int64_t bytes = files_disk_use(path);
    return gc->dry_run || files_remove(path, NULL) ? bytes : 0;
}

/* PATH is one of the folders that blobs are spread over, or a blob that was never finished. */
static int64_t collect_shard(const GcRun *gc, const char *path, const Surplus *surplus)
{
    g_auto(Fd) claim = store_claim_blobs(gc->store, gc->cancel);
    if (claim < 0)
        return 0;
    if (g_str_has_prefix(strrchr(path, '/'), "/partial-"))
        return discard(gc, path);

    g_auto(GStrv) names = files_list(path, NULL);
    int64_t bytes = 0;
    for (char **name = names; name && *name; name++) {
        g_autofree char *blob = g_build_filename(path, *name, NULL);
        Hash hash;
        *strchrnul(*name, '.') = '\0';
        if (hash_parse(*name, &hash) && !store_needs_blob(gc->store, &hash, surplus))
            bytes += discard(gc, blob);
    }
    return bytes;
}

static int64_t collect_blobs(const GcRun *gc, const Surplus *surplus)
{
    const char *folder = store_blobs(gc->store);
    g_auto(GStrv) names = files_list(folder, NULL);
    int64_t bytes = 0;

    for (char **name = names; name && *name && !cancel_is_set(gc->cancel); name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        bytes += collect_shard(gc, path, surplus);
    }
    return bytes;
}

static bool compact(GcRun *gc, GError **error)
{
    if (!store_compact(gc->store, gc->cancel, error))
        return false;
    gc->disk_use.database = size_of(gc->state, "farm.db");
    gc->disk_use.journal = size_of(gc->state, "farm.db-wal");
    return true;
}

static bool fold_passes(GcRun *gc, Micros age, GError **error)
{
    OldPasses passes;
    if (!store_old_passes(gc->store, clock_wall() - age, &passes, error))
        return false;
    if (gc->dry_run) {
        gc->disk_use.database -= passes.bytes - gc->pass_bytes;
        gc->pass_bytes = passes.bytes;
        gc->result->passes = passes.count;
        return true;
    }
    gc->result->passes += passes.count;
    return !passes.count ||
           (store_fold_passes(gc->store, &passes, gc->cancel, error) && compact(gc, error));
}

static bool drop_surplus(GcRun *gc, const Retention *retention, GError **error)
{
    GcResult *result = gc->result;
    g_autoptr(Surplus) surplus = store_surplus(gc->store, retention, error);
    if (!surplus)
        return false;

    if (gc->dry_run) {
        int64_t blob_bytes = collect_blobs(gc, surplus);
        gc->disk_use.rest -= blob_bytes - gc->blob_bytes;
        gc->disk_use.database -= surplus->bytes - gc->surplus_bytes;
        gc->blob_bytes = blob_bytes;
        gc->surplus_bytes = surplus->bytes;
        result->cores = result->logs = 0;
    } else if (store_drop_surplus(gc->store, retention, surplus, gc->cancel, error) &&
               compact(gc, error)) {
        gc->disk_use.rest -= collect_blobs(gc, NULL);
    } else {
        return false;
    }
    result->cores += g_hash_table_size(surplus->core_runs);
    result->logs += g_hash_table_size(surplus->log_runs) + surplus->build_logs;
    return true;
}

/* Locks a build's folder or the build cache. -1 if it is in use, since each user holds a shared
 * lock. */
static Fd claim_idle(const char *folder)
{
    Fd fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0)
        files_close(&fd);
    return fd;
}

static bool can_be_remade(const CachedBuild *build)
{
    return build->record->kind != BUILD_KIND_REGISTERED;
}

bool gc_drop_oldest_build(const char *state)
{
    g_autoptr(GPtrArray) builds = build_cache_list(state);
    each_in (const CachedBuild, build, builds)
        if (can_be_remade(build) && build_cache_drop(state, build->key))
            return true;
    return false;
}

/* Those that made a kept core's run are what a replay needs, and a rebuild may not be the same. So
 * they go only WITH_CORES. */
static void drop_builds(GcRun *gc, bool with_cores)
{
    g_autoptr(GPtrArray) builds = build_cache_list(gc->state);
    each_in (const CachedBuild, build, builds) {
        const char *folder = build->folder;
        if (!short_of_room(gc, with_cores ? full_share : builds_share) || !can_be_remade(build) ||
            store_has_core_from_build(gc->store, build->key) != with_cores)
            continue;
        int64_t bytes = files_disk_use(folder);
        g_auto(Fd) idle = gc->dry_run ? claim_idle(folder) : -1;
        if (gc->dry_run ? idle >= 0 : build_cache_drop(gc->state, build->key)) {
            gc->result->builds += build->record->kind != BUILD_KIND_SOURCE;
            gc->disk_use.rest -= bytes;
        }
    }
}

/* Removes a checkout or an entry of the build cache. It is moved first, so that no build finds half
 * of it. */
static bool drop_whole(GcRun *gc, const char *path)
{
    g_autofree char *trash = g_build_filename(gc->state, "trash", NULL);
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *moved = g_build_filename(trash, name, NULL);
    if (!gc->dry_run && (!files_make_folder(trash, NULL) || rename(path, moved) < 0))
        return false;
    gc->disk_use.rest -= discard(gc, gc->dry_run ? path : moved);
    return true;
}

static void drop_checkouts(GcRun *gc)
{
    g_autofree char *folder = g_build_filename(gc->state, "trees", NULL);
    g_auto(GStrv) names = files_list(folder, NULL);

    for (char **name = names; name && *name && short_of_room(gc, full_share); name++) {
        g_autofree char *tree = g_build_filename(folder, *name, NULL);
        g_autofree char *lock_path = g_strconcat(tree, ".lock", NULL);
        g_auto(Fd) lock = g_file_test(tree, G_FILE_TEST_IS_DIR) ? lock_try(lock_path) : -1;
        /* The tree that snapshots are made from is not counted as a checkout. */
        gc->result->checkouts +=
            lock >= 0 && drop_whole(gc, tree) && !g_str_equal(*name, SNAPSHOT_TREE);
    }
}

static void empty_build_cache(GcRun *gc)
{
    g_autofree char *folder = g_build_filename(gc->state, "build-cache", NULL);
    g_auto(Fd) idle = claim_idle(folder);
    g_auto(GStrv) names = idle < 0 ? NULL : files_list(folder, NULL);

    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        gc->result->caches += drop_whole(gc, path);
    }
}

/* Drops what the folder NAME holds that has been unused for more than LEAST, and at most MOST. */
static void drop_stale(GcRun *gc, const char *name, Micros least, Micros most)
{
    g_autofree char *folder = g_build_filename(gc->state, name, NULL);
    g_auto(GStrv) names = files_list(folder, NULL);

    for (char **each = names; each && *each; each++) {
        g_autofree char *path = g_build_filename(folder, *each, NULL);
        Micros age = files_age(path);
        if (age > least && age <= most) {
            gc->disk_use.rest -= discard(gc, path);
            gc->result->caches++;
        }
    }
}

static bool collect_routine(GcRun *gc, Micros keep_passes, GError **error)
{
    gc->disk_use.rest -= activity_clear_abandoned(gc->state, gc->dry_run);
    drop_stale(gc, "trash", -1, INT64_MAX);
    drop_stale(gc, "debug", 2 * DAY, INT64_MAX);
    drop_stale(gc, "profiles", 90 * DAY, INT64_MAX);
    return fold_passes(gc, keep_passes, error) && drop_surplus(gc, &usual_retention, error);
}

static bool make_room(GcRun *gc, Micros keep_passes, GError **error)
{
    if (!fold_passes(gc, MIN(keep_passes, DAY), error))
        return false;
    drop_builds(gc, false);
    if (short_of_room(gc, full_share) && !fold_passes(gc, 0, error))
        return false;
    if (short_of_room(gc, full_share)) {
        drop_stale(gc, "debug", HOUR, 2 * DAY);
        drop_stale(gc, "profiles", HOUR, 90 * DAY);
    }
    drop_checkouts(gc);
    if (short_of_room(gc, full_share))
        empty_build_cache(gc);
    if (short_of_room(gc, full_share) && !drop_surplus(gc, &tight_retention, error))
        return false;
    if (!gc->dry_run)
        drop_builds(gc, false);
    drop_builds(gc, true);
    return true;
}

/* The snapshot is left out of the total while room is made, since it is then rewritten from the
 * smaller database. */
static bool make_room_and_snapshot(GcRun *gc, Micros keep_passes, GError **error)
{
    DiskUse *disk_use = &gc->disk_use;
    int64_t snapshot = disk_use->snapshot;
    disk_use->snapshot = 0;
    if (!make_room(gc, keep_passes, error))
        return false;
    disk_use->snapshot = MIN(snapshot, disk_use->database);
    return disk_use->snapshot == snapshot || gc->dry_run ||
           backup_snapshot(gc->state, gc->cancel, error);
}

bool gc_run(const char *state, const StorageSettings *settings, bool dry_run, GcResult *result,
            Cancel *cancel, GError **error)
{
    /* A connection of its own, so that a long query never holds up the farm's. */
    g_autoptr(Store) store = store_open(state, STORE_READ, error);
    GcRun gc = {state, store, dry_run, result, measure(state), .cancel = cancel};

    *result = (GcResult){.quota = quota_of(settings, state), .used = total(&gc.disk_use)};
    if (!store || !collect_routine(&gc, settings->keep_passes, error) ||
        (short_of_room(&gc, full_share) &&
         !make_room_and_snapshot(&gc, settings->keep_passes, error)))
        return false;
    result->freed = MAX(result->used - total(&gc.disk_use), 0);
    return !cancel_is_set(cancel) || error_cancelled(error);
}

static char *largest_part(const char *state)
{
    g_auto(GStrv) names = files_list(state, NULL);
    const char *largest = "";
    int64_t most = 0;
    for (char **name = names; name && *name; name++) {
        int64_t size = size_of(state, *name);
        largest = size > most ? *name : largest;
        most = MAX(most, size);
    }
    return g_strdup(largest);
}

char *gc_excess(const char *state, const GcResult *result)
{
    int64_t left = result->used - result->freed;
    if (left <= result->quota)
        return NULL;
    g_autofree char *largest = largest_part(state);
    return g_strdup_printf(
        "%s holds %s that must be kept or is in use, which is over its quota of "
        "%s. Its largest part is now %s; [storage] quota in farm.toml gives it more room",
        state, units_size(left).text, units_size(result->quota).text, largest);
}

/* What gc_task() remembers between its checks of the folder. */
typedef struct {
    const char *state;
    StorageSettings settings;
    int64_t left; /* The bytes left by the last collection. */
    Micros pause; /* Until the next check. */
} GcSchedule;

/* Large checkouts take long to measure, so the pause is 50 times as long as the check took. */
static Micros pause_after(Micros started)
{
    Micros pause = (clock_now() - started) * 50;
    return CLAMP(pause, SECOND, MINUTE);
}

/* A folder that stays near its quota is collected again only once it has grown. */
static bool collect_if_due(GcSchedule *schedule, Cancel *cancel, GError **error)
{
    g_autofree char *stamp = g_build_filename(schedule->state, "tasks", "swept", NULL);
    int64_t quota = quota_of(&schedule->settings, schedule->state);
    Micros started = clock_now();
    DiskUse disk_use = measure(schedule->state);
    bool grown = total(&disk_use) > MIN(schedule->left + quota / 50, quota);
    GcResult result;

    schedule->pause = pause_after(started);
    if (files_age(stamp) < HOUR && !(grown && exceeds(&disk_use, quota, full_share)))
        return true;
    if (!gc_run(schedule->state, &schedule->settings, false, &result, cancel, error))
        return false;

    g_autofree char *excess = schedule->left > quota ? NULL : gc_excess(schedule->state, &result);
    if (excess)
        log_notice("%s", excess);
    schedule->left = result.used - result.freed;
    if (schedule->left > quota) /* Every check will collect, so that counts towards the pause. */
        schedule->pause = pause_after(started);
    return files_write(stamp, "", 0, error);
}

/* A hunt has no project from farm.toml, but must keep to its quota all the same. */
static bool read_settings(const Farm *farm, StorageSettings *settings, GError **error)
{
    g_autofree char *path = g_canonicalize_filename("../farm.toml", farm->state);
    if (farm->project && farm->project->document)
        return storage_settings_read(farm->project->document, settings, error);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return storage_settings_read(NULL, settings, error);
    g_autoptr(Project) project = project_load(path, error);
    return project && storage_settings_read(project->document, settings, error);
}

bool gc_task(Farm *farm, Cancel *cancel, GError **error)
{
    GcSchedule schedule = {.state = farm->state};
    if (!cancel_sleep(cancel, SECOND)) /* A command that ends within a second skips all this. */
        return true;
    if (!read_settings(farm, &schedule.settings, error))
        return false;

    while (cancel_sleep(cancel, schedule.pause)) {
        while (host_free_disk(farm->state) < least_free_disk && gc_drop_oldest_build(farm->state))
            continue;
        if (!collect_if_due(&schedule, cancel, error) ||
            !backup_keep_snapshot(farm->state, cancel, error))
            return false;
    }
    return true;
}
