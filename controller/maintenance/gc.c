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
#include "jobs/build/cache.h"

static const int64_t largest_default_quota = 50 * GIB;
static const int64_t usual_journal = 4 * MIB; /* SQLite empties it at this size. */
static const int64_t least_free_disk = 64 * MIB;
static const Micros default_keep_passes = 7 * DAY;

static const Retention usual = {.first_logs = 20,
                                .latest_logs = 500,
                                .first_cores = 2,
                                .closed_cores = true,
                                .own_evidence = true,
                                .build_logs = 500};
static const Retention tight = {
    .first_logs = 2, .latest_logs = 10, .first_cores = 1, .build_logs = 20};

/* Shares of the quota. Builds come in large pieces, so they leave more room. */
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

/* What a state folder holds. */
typedef struct {
    int64_t database;
    int64_t journal;
    int64_t snapshot;
    int64_t rest;
} Holdings;

static Holdings measure(const char *state)
{
    Holdings held = {size_of(state, "farm.db"), size_of(state, "farm.db-wal"),
                     size_of(state, SNAPSHOT_NAME), files_disk_use(state)};
    held.rest -= held.database + held.journal + held.snapshot;
    return held;
}

static int64_t total(const Holdings *held)
{
    return held->database + held->journal + held->snapshot + held->rest;
}

/* At its peak the folder has the database with its journal, the snapshot, and the next one being
 * written. */
static bool exceeds(const Holdings *held, int64_t quota, double share)
{
    int64_t peak = held->rest + MAX(held->journal, usual_journal) + 2 * held->database +
                   MAX(held->snapshot, held->database);
    return (double)peak > (double)quota * share;
}

typedef struct {
    const char *state;
    Store *store;
    bool dry_run;
    GcResult *sweep;
    Holdings held;
    Cancel *cancel;
    /* In a dry run, the bytes that earlier steps have taken off already, and later ones find again.
     */
    int64_t pass_bytes;
    int64_t surplus_bytes;
    int64_t blob_bytes;
} Sweeper;

static bool pressed(const Sweeper *sweeper, double share)
{
    return exceeds(&sweeper->held, sweeper->sweep->quota, share) && !cancel_is_set(sweeper->cancel);
}

static int64_t discard(const Sweeper *sweeper, const char *path)
{
    int64_t bytes = files_disk_use(path);
    return sweeper->dry_run || files_remove(path, NULL) ? bytes : 0;
}

/* PATH is one of the folders that blobs are spread over, or a blob that was never finished. */
static int64_t sweep_shard(const Sweeper *sweeper, const char *path, const Surplus *surplus)
{
    g_auto(Fd) claim = store_claim_blobs(sweeper->store, sweeper->cancel);
    if (claim < 0)
        return 0;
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

static bool compact(Sweeper *sweeper, GError **error)
{
    if (!store_compact(sweeper->store, sweeper->cancel, error))
        return false;
    sweeper->held.database = size_of(sweeper->state, "farm.db");
    sweeper->held.journal = size_of(sweeper->state, "farm.db-wal");
    return true;
}

static bool fold_passes(Sweeper *sweeper, Micros age, GError **error)
{
    OldPasses passes;
    if (!store_old_passes(sweeper->store, clock_wall() - age, &passes, error))
        return false;
    if (sweeper->dry_run) {
        sweeper->held.database -= passes.bytes - sweeper->pass_bytes;
        sweeper->pass_bytes = passes.bytes;
        sweeper->sweep->passes = passes.count;
        return true;
    }
    sweeper->sweep->passes += passes.count;
    return !passes.count || (store_fold_passes(sweeper->store, &passes, sweeper->cancel, error) &&
                             compact(sweeper, error));
}

static bool drop_surplus(Sweeper *sweeper, const Retention *retention, GError **error)
{
    GcResult *sweep = sweeper->sweep;
    g_autoptr(Surplus) surplus = store_surplus(sweeper->store, retention, error);
    if (!surplus)
        return false;

    if (sweeper->dry_run) {
        int64_t blob_bytes = sweep_blobs(sweeper, surplus);
        sweeper->held.rest -= blob_bytes - sweeper->blob_bytes;
        sweeper->held.database -= surplus->bytes - sweeper->surplus_bytes;
        sweeper->blob_bytes = blob_bytes;
        sweeper->surplus_bytes = surplus->bytes;
        sweep->cores = sweep->logs = 0;
    } else if (store_drop_surplus(sweeper->store, retention, surplus, sweeper->cancel, error) &&
               compact(sweeper, error)) {
        sweeper->held.rest -= sweep_blobs(sweeper, NULL);
    } else {
        return false;
    }
    sweep->cores += g_hash_table_size(surplus->core_runs);
    sweep->logs += g_hash_table_size(surplus->log_runs) + surplus->build_logs;
    return true;
}

/* Whoever uses a build or the build cache holds a shared lock on its folder. -1 if somebody does.
 */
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

static void drop_builds(Sweeper *sweeper)
{
    g_autoptr(GPtrArray) builds = build_cache_list(sweeper->state);
    each_in (const CachedBuild, build, builds) {
        const char *folder = build->folder;
        if (!pressed(sweeper, builds_share) || !can_be_remade(build))
            continue;
        int64_t bytes = files_disk_use(folder);
        g_auto(Fd) idle = sweeper->dry_run ? claim_idle(folder) : -1;
        if (sweeper->dry_run ? idle >= 0 : build_cache_drop(sweeper->state, build->key)) {
            sweeper->sweep->builds++;
            sweeper->held.rest -= bytes;
        }
    }
}

/* Drops what a build might use again. It is moved first, so that no build finds half of it. */
static bool drop_whole(Sweeper *sweeper, const char *path)
{
    g_autofree char *trash = g_build_filename(sweeper->state, "trash", NULL);
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *moved = g_build_filename(trash, name, NULL);
    if (!sweeper->dry_run && (!files_make_folder(trash, NULL) || rename(path, moved) < 0))
        return false;
    sweeper->held.rest -= discard(sweeper, sweeper->dry_run ? path : moved);
    return true;
}

static void drop_checkouts(Sweeper *sweeper)
{
    g_autofree char *folder = g_build_filename(sweeper->state, "trees", NULL);
    g_auto(GStrv) names = files_list(folder, NULL);

    for (char **name = names; name && *name && pressed(sweeper, full_share); name++) {
        g_autofree char *tree = g_build_filename(folder, *name, NULL);
        g_autofree char *lock_path = g_strconcat(tree, ".lock", NULL);
        g_auto(Fd) lock = g_file_test(tree, G_FILE_TEST_IS_DIR) ? lock_try(lock_path) : -1;
        sweeper->sweep->checkouts += lock >= 0 && drop_whole(sweeper, tree);
    }
}

static void empty_build_cache(Sweeper *sweeper)
{
    g_autofree char *folder = g_build_filename(sweeper->state, "build-cache", NULL);
    g_auto(Fd) idle = claim_idle(folder);
    g_auto(GStrv) names = idle < 0 ? NULL : files_list(folder, NULL);

    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        sweeper->sweep->caches += drop_whole(sweeper, path);
    }
}

/* Drops what the folder NAME holds that has been unused for more than LEAST, and at most MOST. */
static void drop_stale(Sweeper *sweeper, const char *name, Micros least, Micros most)
{
    g_autofree char *folder = g_build_filename(sweeper->state, name, NULL);
    g_auto(GStrv) names = files_list(folder, NULL);

    for (char **each = names; each && *each; each++) {
        g_autofree char *path = g_build_filename(folder, *each, NULL);
        Micros age = files_age(path);
        if (age > least && age <= most) {
            sweeper->held.rest -= discard(sweeper, path);
            sweeper->sweep->caches++;
        }
    }
}

static bool sweep_as_usual(Sweeper *sweeper, Micros keep_passes, GError **error)
{
    sweeper->held.rest -= activity_clear_abandoned(sweeper->state, sweeper->dry_run);
    drop_stale(sweeper, "trash", -1, INT64_MAX);
    drop_stale(sweeper, "debug", 2 * DAY, INT64_MAX);
    drop_stale(sweeper, "profiles", 90 * DAY, INT64_MAX);
    return fold_passes(sweeper, keep_passes, error) && drop_surplus(sweeper, &usual, error);
}

static bool make_room(Sweeper *sweeper, Micros keep_passes, GError **error)
{
    if (!fold_passes(sweeper, MIN(keep_passes, DAY), error))
        return false;
    drop_builds(sweeper);
    if (pressed(sweeper, full_share) && !fold_passes(sweeper, 0, error))
        return false;
    if (pressed(sweeper, full_share)) {
        drop_stale(sweeper, "debug", HOUR, 2 * DAY);
        drop_stale(sweeper, "profiles", HOUR, 90 * DAY);
    }
    drop_checkouts(sweeper);
    if (pressed(sweeper, full_share))
        empty_build_cache(sweeper);
    return !pressed(sweeper, full_share) || drop_surplus(sweeper, &tight, error);
}

/* The snapshot will shrink with the database, so nothing else goes for its sake. */
static bool relieve(Sweeper *sweeper, Micros keep_passes, GError **error)
{
    Holdings *held = &sweeper->held;
    int64_t snapshot = held->snapshot;
    held->snapshot = 0;
    if (!make_room(sweeper, keep_passes, error))
        return false;
    held->snapshot = MIN(snapshot, held->database);
    return held->snapshot == snapshot || sweeper->dry_run ||
           backup_snapshot(sweeper->state, sweeper->cancel, error);
}

bool gc_run(const char *state, const StorageSettings *settings, bool dry_run, GcResult *sweep,
            Cancel *cancel, GError **error)
{
    /* A connection of its own, so that a long query never holds up the farm's. */
    g_autoptr(Store) store = store_open(state, STORE_READ, error);
    Sweeper sweeper = {state, store, dry_run, sweep, measure(state), .cancel = cancel};

    *sweep = (GcResult){.quota = quota_of(settings, state), .used = total(&sweeper.held)};
    if (!store || !sweep_as_usual(&sweeper, settings->keep_passes, error) ||
        (pressed(&sweeper, full_share) && !relieve(&sweeper, settings->keep_passes, error)))
        return false;
    sweep->freed = MAX(sweep->used - total(&sweeper.held), 0);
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

char *gc_excess(const char *state, const GcResult *sweep)
{
    int64_t left = sweep->used - sweep->freed;
    if (left <= sweep->quota)
        return NULL;
    g_autofree char *largest = largest_part(state);
    return g_strdup_printf(
        "%s holds %s that must be kept or is in use, which is over its quota of "
        "%s. Its largest part is now %s; [storage] quota in farm.toml gives it more room",
        state, units_size(left).text, units_size(sweep->quota).text, largest);
}

/* What the chore remembers from one look at the folder to the next. */
typedef struct {
    const char *state;
    StorageSettings settings;
    int64_t left; /* By the last sweep. */
    Micros pause; /* Until the next look. */
} Keeper;

/* Large checkouts take long to measure, and the chore may have a fiftieth of the time. */
static Micros pause_after(Micros started)
{
    Micros pause = (clock_now() - started) * 50;
    return CLAMP(pause, SECOND, MINUTE);
}

/* A folder that stays near its quota is swept again only once it has grown. */
static bool sweep_if_due(Keeper *keeper, Cancel *cancel, GError **error)
{
    g_autofree char *stamp = g_build_filename(keeper->state, "chores", "swept", NULL);
    int64_t quota = quota_of(&keeper->settings, keeper->state);
    Micros started = clock_now();
    Holdings held = measure(keeper->state);
    bool grown = total(&held) > MIN(keeper->left + quota / 50, quota);
    GcResult sweep;

    keeper->pause = pause_after(started);
    if (files_age(stamp) < HOUR && !(grown && exceeds(&held, quota, full_share)))
        return true;
    if (!gc_run(keeper->state, &keeper->settings, false, &sweep, cancel, error))
        return false;

    g_autofree char *excess = keeper->left > quota ? NULL : gc_excess(keeper->state, &sweep);
    if (excess)
        log_notice("%s", excess);
    keeper->left = sweep.used - sweep.freed;
    if (keeper->left > quota) /* Then every look is a sweep. */
        keeper->pause = pause_after(started);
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
    Keeper keeper = {.state = farm->state};
    if (!cancel_sleep(cancel, SECOND)) /* A brief command is not troubled. */
        return true;
    if (!read_settings(farm, &keeper.settings, error))
        return false;

    while (cancel_sleep(cancel, keeper.pause)) {
        while (host_free_disk(farm->state) < least_free_disk && gc_drop_oldest_build(farm->state))
            continue;
        if (!sweep_if_due(&keeper, cancel, error) ||
            !backup_keep_snapshot(farm->state, cancel, error))
            return false;
    }
    return true;
}
