#include "controller/maintenance/backup.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/store/upkeep.h"

typedef struct {
    const char *from; /* Folders of blobs. */
    const char *to;
    Cancel *cancel;
} BlobCopy;

static bool copy_blob(const Hash *hash, const char *what, void *data, GError **error)
{
    const BlobCopy *copy = data;
    g_autofree char *from = blobs_path(copy->from, hash);
    g_autofree char *to = blobs_path(copy->to, hash);
    g_autofree char *shard = g_path_get_dirname(to);

    if (cancel_is_set(copy->cancel))
        return error_cancelled(error);
    if (!blobs_has(copy->from, hash)) {
        log_notice("%s is missing", what);
        return true;
    }
    return files_make_folder(shard, error) && files_copy(from, to, error);
}

typedef struct {
    Store *store;
    Cancel *cancel;
} BackupSource;

static bool fill_backup(const char *folder, void *data, GError **error)
{
    const BackupSource *source = data;
    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(source->store);
    g_autofree char *database = g_build_filename(folder, "farm.db", NULL);

    if (chmod(folder, 0700) < 0)
        return error_errno(error, "cannot make %s private", folder);
    if (!store_copy(source->store, database, source->cancel, error))
        return false;
    g_autoptr(Store) copy = store_open(folder, STORE_READ, error);
    return copy &&
           store_each_blob(
               copy, copy_blob,
               &(BlobCopy){store_blobs(source->store), store_blobs(copy), source->cancel}, error);
}

static bool has_database(const char *folder)
{
    g_autofree char *database = g_build_filename(folder, "farm.db", NULL);
    return g_file_test(database, G_FILE_TEST_EXISTS);
}

bool backup_write(const char *state, const char *folder, Cancel *cancel, GError **error)
{
    if (!has_database(state))
        return error_usage(error, "there is nothing to back up: %s has no store", state);
    if (g_file_test(folder, G_FILE_TEST_EXISTS))
        return error_usage(error, "%s exists already; name a new folder", folder);
    g_autoptr(Store) store = store_open(state, STORE_READ, error);
    return store &&
           lock_make_once(folder, fill_backup, &(BackupSource){store, cancel}, cancel, error);
}

/* Opens the database in FOLDER only if it is sound. */
static Store *open_verified(const char *folder, Cancel *cancel, GError **error)
{
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);

    if (!store || !store_verify(store, problems, cancel, error))
        return NULL;
    if (problems->len) {
        error_set(error, ERROR_DAMAGED, "the copy is damaged: %s",
                  (const char *)problems->pdata[0]);
        return NULL;
    }
    return g_steal_pointer(&store);
}

/* Damage must not replace the last good snapshot, so the copy is verified first. */
bool backup_snapshot(const char *state, Cancel *cancel, GError **error)
{
    g_autofree char *snapshot = g_build_filename(state, SNAPSHOT_NAME, NULL);
    g_autofree char *work = g_strconcat(snapshot, ".partial", NULL);
    g_autofree char *copy = g_build_filename(work, "farm.db", NULL);
    g_autofree char *lock_path = g_strconcat(snapshot, ".lock", NULL);
    g_auto(Fd) lock = lock_take(lock_path, cancel, error);
    if (lock < 0)
        return false;
    g_autoptr(Store) store = store_open(state, STORE_READ, error);

    bool copied = store && files_remove(work, error) && files_make_folder(work, error) &&
                  store_copy(store, copy, cancel, error);
    Store *sound = copied ? open_verified(work, cancel, error) : NULL;
    store_close(sound);
    bool done =
        sound && (rename(copy, snapshot) == 0 || error_errno(error, "cannot write %s", snapshot));
    files_remove(work, NULL);
    return done;
}

bool backup_is_small(const char *state)
{
    g_autofree char *database = g_build_filename(state, "farm.db", NULL);
    return files_disk_use(database) < 16 * MIB;
}

bool backup_keep_snapshot(const char *state, Cancel *cancel, GError **error)
{
    g_autofree char *snapshot = g_build_filename(state, SNAPSHOT_NAME, NULL);
    return files_age(snapshot) < (backup_is_small(state) ? MINUTE : DAY) ||
           backup_snapshot(state, cancel, error);
}

/* Moves the database in STATE, with its log, into a new folder there. */
static bool set_database_aside(const char *state, char **folder, GError **error)
{
    static const char *const names[] = {"farm.db-wal", "farm.db-shm", "farm.db"};
    if (has_database(state) &&
        !g_mkdtemp(*folder = g_build_filename(state, "replaced-XXXXXX", NULL)))
        return error_errno(error, "cannot make a folder in %s", state);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *from = g_build_filename(state, names[i], NULL);
        g_autofree char *to = *folder ? g_build_filename(*folder, names[i], NULL) : NULL;
        if ((to ? rename(from, to) : remove(from)) < 0 && errno != ENOENT)
            return error_errno(error, "cannot move %s", from);
    }
    return true;
}

/* Copies the database at SOURCE into WORK, checks it, and brings over its files from FOLDER. Its
 * journal is copied too, since in a plain copy of a state folder that holds the latest results. */
static bool stage(const char *source, const char *folder, const char *state, const char *work,
                  Cancel *cancel, GError **error)
{
    g_autofree char *staged = g_build_filename(work, "farm.db", NULL);
    g_autofree char *journal = g_strconcat(source, "-wal", NULL);
    g_autofree char *staged_journal = g_strconcat(staged, "-wal", NULL);
    g_autofree char *from = folder ? g_build_filename(folder, "blobs", NULL) : NULL;
    g_autofree char *to = g_build_filename(state, "blobs", NULL);

    if (g_mkdir_with_parents(work, 0700) < 0)
        return error_errno(error, "cannot make %s", work);
    bool copied = files_copy(source, staged, error) && (!g_file_test(journal, G_FILE_TEST_EXISTS) ||
                                                        files_copy(journal, staged_journal, error));
    g_autoptr(Store) store = copied ? open_verified(work, cancel, error) : NULL;
    return store &&
           (!folder || store_each_blob(store, copy_blob, &(BlobCopy){from, to, cancel}, error));
}

bool backup_restore(const char *state, const char *folder, char **set_aside, Cancel *cancel,
                    GError **error)
{
    g_autofree char *source =
        g_build_filename(folder ? folder : state, folder ? "farm.db" : SNAPSHOT_NAME, NULL);

    if (!g_file_test(source, G_FILE_TEST_IS_REGULAR))
        return error_usage(error, "there is no %s to restore: %s does not exist",
                           folder ? "backup" : "snapshot", source);
    g_autoptr(StateClaim) claim = store_claim_state(state, error);
    if (!claim)
        return false;

    g_autofree char *work = g_build_filename(state, "restoring", NULL);
    g_autofree char *staged = g_build_filename(work, "farm.db", NULL);
    g_autofree char *database = g_build_filename(state, "farm.db", NULL);
    bool done = files_remove(work, error) && stage(source, folder, state, work, cancel, error) &&
                set_database_aside(state, set_aside, error) &&
                (rename(staged, database) == 0 || error_errno(error, "cannot write %s", database));
    files_remove(work, NULL);
    return done;
}
