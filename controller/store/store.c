#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/list.h"
#include "base/resources.h"
#include "controller/store/private.h"
#include "controller/store/runs.h"
#include "controller/store/upkeep.h"

enum {
    APPLICATION_ID = 0x6661726d, /* "farm" */
};

bool store_fail(Store *store, GError **error)
{
    int code = sqlite3_errcode(store->db);
    const char *cause = sqlite3_errmsg(store->db);
    int number =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(store->db) : 0;

    if (code == SQLITE_FULL || number == ENOSPC || number == EDQUOT)
        return error_set(error, ERROR_NO_SPACE, "cannot write %s: the disk is full", store->path);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return error_set(error, ERROR_DAMAGED,
                         "%s is damaged (%s); `farm check` says how to get it back", store->path,
                         cause);
    return error_fail(error, "%s: %s", store->path, cause);
}

typedef struct {
    const char *function;
    const char *(*name)(unsigned value);
    unsigned count;
} Naming;

static const Naming namings[] = {
    {"arch_name", arch_name, ARCH_COUNT},
    {"engine_name", engine_kind_name, ENGINE_COUNT},
    {"purpose_name", purpose_name, PURPOSE_COUNT},
    {"outcome_name", outcome_name, OUTCOME_COUNT},
};

static void sql_name(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    const Naming *naming = sqlite3_user_data(context);
    unsigned value = (unsigned)sqlite3_value_int(values[0]);
    if (sqlite3_value_type(values[0]) == SQLITE_INTEGER && value < naming->count)
        sqlite3_result_text(context, naming->name(value), -1, SQLITE_STATIC);
}

/* A set of bits, as a JSON list. */
static void sql_arch_names(sqlite3_context *context, G_GNUC_UNUSED int count,
                           sqlite3_value **values)
{
    GString *list = g_string_new("[");
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        if (sqlite3_value_int(values[0]) & 1 << arch)
            g_string_append_printf(list, "%s\"%s\"", list->len > 1 ? "," : "", arch_name(arch));
    sqlite3_result_text(context, g_string_free(g_string_append_c(list, ']'), FALSE), -1, g_free);
}

static bool open_database(Store *store, const char *path, GError **error)
{
    if (sqlite3_open_v2(path, &store->db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return store_fail(store, error);

    const int pure = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    for (size_t i = 0; i < G_N_ELEMENTS(namings); i++)
        sqlite3_create_function(store->db, namings[i].function, 1, pure, (void *)&namings[i],
                                sql_name, NULL, NULL);
    sqlite3_create_function(store->db, "arch_names", 1, pure, NULL, sql_arch_names, NULL, NULL);
    sqlite3_busy_timeout(store->db, STORE_BUSY_MILLISECONDS);
    return sqlite3_exec(store->db,
                        "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;"
                        "PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY",
                        NULL, NULL, NULL) == SQLITE_OK ||
           store_fail(store, error);
}

static void fail_as_damaged(Txn *txn, const char *how)
{
    txn_fail(txn, g_error_new(FARM_ERROR, ERROR_DAMAGED,
                              "%s is damaged (%s); `farm check` says how to get it back",
                              txn_store(txn)->path, how));
}

void store_check_format(Txn *txn, int64_t newest)
{
    int64_t version = txn_int(txn, "PRAGMA user_version");
    if (version > newest)
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_FAILED,
                                  "%s has format %d, from a newer farm; this one reads up to %d",
                                  txn_store(txn)->path, (int)version, (int)newest));
}

/* 0 for a store that is still empty. */
static int64_t format_version(Txn *txn, int64_t newest)
{
    if (txn_int(txn, "PRAGMA application_id") != APPLICATION_ID &&
        txn_int(txn, "SELECT count(*) FROM sqlite_schema"))
        fail_as_damaged(txn, "it is not a farm's store");
    store_check_format(txn, newest);
    return txn_int(txn, "PRAGMA user_version");
}

/* A new database in place of a lost one would have its files swept and its snapshot replaced. */
static void create_tables(Txn *txn)
{
    const Store *store = txn_store(txn);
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
    Txn *txn = txn_read(store);
    int64_t version = format_version(txn, newest);
    if (!txn_end(txn, error))
        return false;
    store->format = newest;
    if (version == newest)
        return true;

    /* These two cannot be set in a transaction. */
    TEMP_FAILURE_RETRY(flock(store->writers, LOCK_EX));
    sqlite3_exec(store->db, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL", NULL,
                 NULL, NULL);

    txn = txn_write(store);
    version = format_version(txn, newest);
    if (version == 0)
        create_tables(txn);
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

Fd store_claim_state(const char *state, GError **error)
{
    if (!make_state(state, error))
        return -1;
    Fd folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        error_errno(error, "cannot open %s", state);
    } else if (flock(folder, LOCK_EX | LOCK_NB) < 0) {
        error_fail(
            error,
            "another command, such as `farm run` or `farm serve`, is running here: stop it first");
        files_close(&folder);
    }
    return folder;
}

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

Store *store_open(const char *state, StoreMode mode, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->state = g_strdup(state);
    store->blobs = g_build_filename(state, "blobs", NULL);
    store->path = g_build_filename(state, "farm.db", NULL);
    store->writers = store->folder = -1;
    store->txn = (Txn){.store = store, .rows = g_ptr_array_new()};
    store->statements = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, finalize_statement);
    g_rec_mutex_init(&store->turn);
    g_mutex_init(&store->waiting_lock);

    if (mode == STORE_CREATE && !make_state(state, error))
        return NULL;
    store->folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TEMP_FAILURE_RETRY(flock(store->folder, LOCK_SH));
    bool on_disk = mode == STORE_CREATE || access(store->path, F_OK) == 0 || errno != ENOENT;
    g_autofree char *lock = g_build_filename(state, "farm.db.lock", NULL);
    if (on_disk && (store->writers = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0) {
        error_errno(error, "cannot open %s", lock);
        return NULL;
    }
    if (!open_database(store, on_disk ? store->path : ":memory:", error) ||
        !upgrade_to_ours(store, error))
        return NULL;
    return g_steal_pointer(&store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    store_flush(store, NULL);
    g_clear_pointer(&store->waiting, g_ptr_array_unref);
    g_datalist_clear(&store->caches);
    g_hash_table_unref(store->statements);

    /* The last connection to close checkpoints, which must not meet a write. A reader does not wait
     * for that: the writer will do it. */
    if (store->db && store->writers >= 0 && flock(store->writers, LOCK_EX | LOCK_NB) < 0)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(store->db);
    files_close(&store->writers);
    files_close(&store->folder);

    g_ptr_array_unref(store->txn.rows);
    g_rec_mutex_clear(&store->turn);
    g_mutex_clear(&store->waiting_lock);
    g_free(store->state);
    g_free(store->blobs);
    g_free(store->path);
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
