#include "controller/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/list.h"
#include "base/resources.h"
#include "base/stats.h"
#include "controller/store/private.h"
#include "images/arch.h"

enum {
    APPLICATION_ID = 0x6661726d, /* "farm" */
};

/* The SQL function arch_name(), for queries that put a cell's name together. */
static void sql_arch_name(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    unsigned arch = (unsigned)sqlite3_value_int(values[0]);
    if (sqlite3_value_type(values[0]) == SQLITE_INTEGER && arch < ARCH_COUNT)
        sqlite3_result_text(context, arch_name(arch), -1, SQLITE_STATIC);
}

/* The SQL function interval_low(failed, runs), by which rates are ranked. */
static void sql_interval_low(sqlite3_context *context, G_GNUC_UNUSED int count,
                             sqlite3_value **values)
{
    sqlite3_result_double(
        context,
        stats_interval(sqlite3_value_int64(values[0]), sqlite3_value_int64(values[1])).low);
}

static void fail_as_damaged(Txn *txn, const char *how)
{
    txn_fail(txn, g_error_new(FARM_ERROR, ERROR_DAMAGED,
                              "%s is damaged (%s); `farm check` says how to get it back",
                              txn->connection->path, how));
}

/* 0 for a store that is still empty. */
static int64_t format_version(Txn *txn, int64_t newest)
{
    if (txn_int(txn, "PRAGMA application_id") != APPLICATION_ID &&
        txn_int(txn, "SELECT count(*) FROM sqlite_schema"))
        fail_as_damaged(txn, "it is not a farm's store");
    txn_check_format(txn, newest);
    return txn_int(txn, "PRAGMA user_version");
}

/* A lost database is not replaced by an empty one, since a clean-up would then delete all logs and
 * cores, and overwrite the snapshot. */
static void create_tables(const Store *store, Txn *txn)
{
    g_autofree char *snapshot = g_build_filename(store->state, SNAPSHOT_NAME, NULL);
    if (g_file_test(snapshot, G_FILE_TEST_EXISTS) || g_file_test(store->blobs, G_FILE_TEST_EXISTS))
        fail_as_damaged(txn, "it is empty or missing, though this farm has run");

    g_autoptr(GPtrArray) files = resources_under("controller/data/schema/");
    each_in (const Resource, file, files)
        txn_script(txn, file->data);
}

bool store_upgrade(Store *store, const char *const *steps, GError **error)
{
    int64_t newest = 1 + g_strv_length((char **)steps);
    Connection *connection = &store->connection;
    Txn *txn = txn_begin(connection, false);
    int64_t version = format_version(txn, newest);
    if (!txn_end(txn, error))
        return false;
    connection->format = newest;
    if (version == newest)
        return true;

    /* These two cannot be set in a transaction. */
    TEMP_FAILURE_RETRY(flock(connection->writers, LOCK_EX));
    sqlite3_exec(connection->db, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL",
                 NULL, NULL, NULL);

    txn = txn_begin(connection, true);
    version = format_version(txn, newest);
    if (version == 0)
        create_tables(store, txn);
    for (int64_t from = MAX(version, 1); from < newest; from++)
        txn_script(txn, steps[from - 1]);
    g_autofree char *stamp = g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                             APPLICATION_ID, (int)newest);
    txn_script(txn, stamp);
    return txn_end(txn, error);
}

static bool upgrade_to_ours(Store *store, GError **error)
{
    g_autoptr(GPtrArray) files = resources_under("controller/data/migrations/");
    g_autofree const char **steps = g_new0(const char *, files->len + 1);
    for (guint i = 0; i < files->len; i++)
        steps[i] = ((const Resource *)files->pdata[i])->data;
    return store_upgrade(store, steps, error);
}

/* Logs and cores hold secrets, so the folder is its owner's alone. */
static bool make_state(const char *state, GError **error)
{
    g_autofree char *ignore = g_build_filename(state, ".gitignore", NULL);
    if (g_mkdir_with_parents(state, 0700) < 0 || chmod(state, 0700) < 0)
        return error_errno(error, "cannot make %s", state);
    return g_file_test(ignore, G_FILE_TEST_EXISTS) || files_write(ignore, "*\n", 2, error);
}

struct StateClaim {
    Fd folder;
    HostClaim *host;
};

StateClaim *store_claim_state(const char *state, GError **error)
{
    if (!make_state(state, error))
        return NULL;
    g_autofree char *database = g_build_filename(state, "farm.db", NULL);
    g_autoptr(StateClaim) claim = g_new0(StateClaim, 1);
    claim->folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (claim->folder < 0)
        error_errno(error, "cannot open %s", state);
    else if (flock(claim->folder, LOCK_EX | LOCK_NB) < 0)
        error_fail(
            error,
            "another command, such as `farm run` or `farm serve`, is running here: stop it first");
    else
        claim->host = host_claim_take(database, error);
    return claim->host ? g_steal_pointer(&claim) : NULL;
}

void store_release_state(StateClaim *claim)
{
    g_clear_pointer(&claim->host, host_claim_release);
    files_close(&claim->folder);
    g_free(claim);
}

Store *store_open(const char *state, StoreMode mode, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->state = g_strdup(state);
    store->blobs = g_build_filename(state, "blobs", NULL);
    store->folder = -1;
    g_mutex_init(&store->waiting_lock);

    if (mode == STORE_CREATE && !make_state(state, error))
        return NULL;
    store->folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TEMP_FAILURE_RETRY(flock(store->folder, LOCK_SH));
    g_autofree char *path = g_build_filename(state, "farm.db", NULL);
    bool on_disk = mode == STORE_CREATE || access(path, F_OK) == 0 || errno != ENOENT;
    if (!connection_open(&store->connection, path, on_disk, error))
        return NULL;
    sqlite3_create_function(store->connection.db, "arch_name", 1,
                            SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, sql_arch_name, NULL, NULL);
    sqlite3_create_function(store->connection.db, "interval_low", 2,
                            SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, sql_interval_low, NULL, NULL);
    return upgrade_to_ours(store, error) ? g_steal_pointer(&store) : NULL;
}

void store_close(Store *store)
{
    if (!store)
        return;
    if (store->flush)
        store->flush(store, NULL);
    connection_close(&store->connection);
    files_close(&store->folder);
    g_clear_pointer(&store->waiting, g_ptr_array_unref);
    g_mutex_clear(&store->waiting_lock);
    g_free(store->state);
    g_free(store->blobs);
    g_free(store);
}

const char *store_state(const Store *store)
{
    return store->state;
}

const char *store_blobs(const Store *store)
{
    return store->blobs;
}
