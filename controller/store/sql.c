#include "controller/store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"

enum {
    MOST_STATEMENTS = 512,
    BUSY_MILLISECONDS = 60000,
    CHECKPOINT_MILLISECONDS = 200,
};

/* Every function takes NULL for Rows, which is what a failed transaction gives. */
struct Rows {
    Txn *txn;
    sqlite3_stmt *statement;
};

/* Sets ERROR from the last failure. */
static bool connection_fail(Connection *connection, GError **error)
{
    int code = sqlite3_errcode(connection->db);
    const char *cause = sqlite3_errmsg(connection->db);
    int number =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection->db) : 0;

    if (code == SQLITE_FULL || number == ENOSPC || number == EDQUOT)
        return error_set(error, ERROR_NO_SPACE, "cannot write %s: the disk is full",
                         connection->path);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return error_set(error, ERROR_DAMAGED,
                         "%s is damaged (%s); `farm check` says how to get it back",
                         connection->path, cause);
    return error_fail(error, "%s: %s", connection->path, cause);
}

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

bool connection_open(Connection *connection, const char *path, bool on_disk, GError **error)
{
    *connection = (Connection){
        .path = g_strdup(path),
        .writers = -1,
        .txn = {.connection = connection, .rows = g_ptr_array_new()},
        .statements = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, finalize_statement),
    };
    g_rec_mutex_init(&connection->lock);

    if (on_disk && !(connection->claim = host_claim_take(path, error)))
        return false;
    g_autofree char *lock = g_strconcat(path, ".lock", NULL);
    if (on_disk && (connection->writers = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_errno(error, "cannot open %s", lock);
    if (sqlite3_open_v2(on_disk ? path : ":memory:", &connection->db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return connection_fail(connection, error);
    sqlite3_busy_timeout(connection->db, BUSY_MILLISECONDS);
    return sqlite3_exec(connection->db,
                        "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;"
                        "PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY",
                        NULL, NULL, NULL) == SQLITE_OK ||
           connection_fail(connection, error);
}

static bool is_still_ours(const Connection *connection, GError **error)
{
    return !connection->claim || host_claim_check(connection->claim, error);
}

void connection_close(Connection *connection)
{
    if (!connection->path)
        return;
    g_datalist_clear(&connection->caches);
    g_hash_table_unref(connection->statements);

    /* The last connection to close makes a checkpoint, which must not overlap a write. If someone
     * is writing, that process will make it instead. */
    if (connection->db && connection->writers >= 0 &&
        (flock(connection->writers, LOCK_EX | LOCK_NB) < 0 || !is_still_ours(connection, NULL)))
        sqlite3_db_config(connection->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(connection->db);
    files_close(&connection->writers);
    g_clear_pointer(&connection->claim, host_claim_release);
    g_ptr_array_unref(connection->txn.rows);
    g_rec_mutex_clear(&connection->lock);
    g_free(connection->path);
}

void connection_checkpoint(Connection *connection)
{
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) lock = g_rec_mutex_locker_new(&connection->lock);
    TEMP_FAILURE_RETRY(flock(connection->writers, LOCK_EX));
    sqlite3_busy_timeout(connection->db, CHECKPOINT_MILLISECONDS);
    if (is_still_ours(connection, NULL))
        sqlite3_wal_checkpoint_v2(connection->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(connection->db, BUSY_MILLISECONDS);
    flock(connection->writers, LOCK_UN);
}

static void note_failure(Txn *txn)
{
    if (!txn->error)
        connection_fail(txn->connection, &txn->error);
}

void txn_fail(Txn *txn, GError *error)
{
    if (txn->error)
        g_error_free(error);
    else
        txn->error = error;
}

void txn_refuse(Txn *txn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    txn_fail(txn, g_error_new_valist(FARM_ERROR, ERROR_USAGE, format, arguments));
    va_end(arguments);
}

void *txn_cache(Txn *txn, const char *name)
{
    return g_datalist_get_data(&txn->connection->caches, name);
}

void txn_set_cache(Txn *txn, const char *name, void *cache, GDestroyNotify free_cache)
{
    g_datalist_set_data_full(&txn->connection->caches, name, cache, free_cache);
}

void txn_script(Txn *txn, const char *sql)
{
    if (!txn->error && sqlite3_exec(txn->connection->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(txn);
}

void txn_check_format(Txn *txn, int64_t newest)
{
    int64_t version = txn_int(txn, "PRAGMA user_version");
    if (version > newest)
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_FAILED,
                                  "%s has format %d, from a newer farm; this one reads up to %d",
                                  txn->connection->path, (int)version, (int)newest));
}

Txn *txn_begin(Connection *connection, bool writing)
{
    Txn *txn = &connection->txn;

    g_rec_mutex_lock(&connection->lock);
    if (txn->depth++) {
        g_assert(txn->writing || !writing);
        return txn;
    }
    txn->writing = writing;
    if (writing)
        TEMP_FAILURE_RETRY(flock(connection->writers, LOCK_EX));
    txn_run(txn, writing ? "BEGIN IMMEDIATE" : "BEGIN");
    if (writing && connection->format)
        txn_check_format(txn, connection->format);
    return txn;
}

static void rows_end(Rows *rows)
{
    GHashTable *idle = rows->txn->connection->statements;

    sqlite3_reset(rows->statement);
    sqlite3_clear_bindings(rows->statement);
    if (g_hash_table_size(idle) >= MOST_STATEMENTS)
        g_hash_table_remove_all(idle);
    g_hash_table_replace(idle, (char *)sqlite3_sql(rows->statement), rows->statement);

    GPtrArray *open = rows->txn->rows;
    guint at = open->len - 1;
    while (open->pdata[at] != rows)
        at--;
    g_ptr_array_remove_index(open, at);
    g_free(rows);
}

bool txn_end(Txn *txn, GError **error)
{
    Connection *connection = txn->connection;

    if (--txn->depth == 0) {
        while (txn->rows->len)
            rows_end(txn->rows->pdata[txn->rows->len - 1]);
        txn_run(txn, "COMMIT");
        if (txn->error) {
            sqlite3_exec(connection->db, "ROLLBACK", NULL, NULL, NULL);
            g_datalist_clear(&connection->caches);
        }
        if (txn->writing)
            flock(connection->writers, LOCK_UN);
    }
    bool done = !txn->error;
    if (!done)
        g_propagate_error(error,
                          txn->depth ? g_error_copy(txn->error) : g_steal_pointer(&txn->error));
    g_rec_mutex_unlock(&connection->lock);
    return done;
}

void *txn_end_with_struct(Txn *txn, const StructType *type, void *result, GError **error)
{
    if (txn_end(txn, error))
        return result;
    struct_free(type, result);
    return NULL;
}

GPtrArray *txn_end_with_list(Txn *txn, GPtrArray *result, GError **error)
{
    g_autoptr(GPtrArray) list = result;
    return txn_end(txn, error) ? g_steal_pointer(&list) : NULL;
}

SqlValue sql_int(int64_t value)
{
    return (SqlValue){SQL_INT, .integer = value};
}

SqlValue sql_double(double value)
{
    return (SqlValue){SQL_DOUBLE, .real = value};
}

SqlValue sql_text(const char *value)
{
    return (SqlValue){SQL_TEXT, .text = value};
}

SqlValue sql_bytes(GBytes *value)
{
    return (SqlValue){SQL_BYTES, .bytes = value};
}

static int bind(sqlite3_stmt *statement, int at, const SqlValue *value)
{
    if (value->type == SQL_INT)
        return sqlite3_bind_int64(statement, at, value->integer);
    if (value->type == SQL_DOUBLE)
        return sqlite3_bind_double(statement, at, value->real);
    if (value->type == SQL_TEXT)
        return sqlite3_bind_text(statement, at, value->text, -1, SQLITE_TRANSIENT);
    if (!value->bytes)
        return sqlite3_bind_null(statement, at);
    return sqlite3_bind_blob64(statement, at, g_bytes_get_data(value->bytes, NULL),
                               g_bytes_get_size(value->bytes), SQLITE_TRANSIENT);
}

Rows *txn_query(Txn *txn, const char *sql, const SqlValue *values)
{
    Connection *connection = txn->connection;
    sqlite3_stmt *statement = NULL;

    /* BEGIN and COMMIT come this way too. */
    if (txn->error || !is_still_ours(connection, &txn->error))
        return NULL;
    if (!g_hash_table_steal_extended(connection->statements, sql, NULL, (void **)&statement) &&
        sqlite3_prepare_v3(connection->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
            SQLITE_OK) {
        note_failure(txn);
        return NULL;
    }
    for (int i = 0; values[i].type != SQL_END; i++)
        if (bind(statement, i + 1, &values[i]) != SQLITE_OK)
            note_failure(txn);

    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){txn, statement};
    g_ptr_array_add(txn->rows, rows);
    return rows;
}

bool rows_next(Rows *rows)
{
    if (!rows)
        return false;
    int step = rows->txn->error ? SQLITE_DONE : sqlite3_step(rows->statement);
    if (step == SQLITE_ROW)
        return true;
    if (step != SQLITE_DONE)
        note_failure(rows->txn);
    rows_end(rows);
    return false;
}

bool rows_is_null(Rows *rows, int column)
{
    return sqlite3_column_type(rows->statement, column) == SQLITE_NULL;
}

int64_t rows_int(Rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

double rows_double(Rows *rows, int column)
{
    return sqlite3_column_double(rows->statement, column);
}

const char *rows_text(Rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows->statement, column);
}

GBytes *rows_bytes(Rows *rows, int column)
{
    if (rows_is_null(rows, column))
        return NULL;
    const void *data = sqlite3_column_blob(rows->statement, column);
    return g_bytes_new(data, (size_t)sqlite3_column_bytes(rows->statement, column));
}

json_t *rows_parse(Rows *rows, int column)
{
    const char *text = rows_text(rows, column);
    return text ? json_parse(text, strlen(text), NULL) : NULL;
}

void *rows_parse_struct(Rows *rows, int column, const StructType *type)
{
    g_autoptr(json_t) json = rows_parse(rows, column);
    GError *error = NULL;
    void *value = struct_from_json(type, json, &error);
    if (!value)
        txn_fail(rows->txn, error);
    return value;
}

int64_t rows_run(Rows *rows)
{
    if (!rows)
        return 0;
    Txn *txn = rows->txn;
    while (rows_next(rows))
        continue;
    return txn->error ? 0 : sqlite3_changes64(txn->connection->db);
}

int64_t rows_first_int(Rows *rows)
{
    if (!rows_next(rows))
        return 0;
    int64_t value = rows_int(rows, 0);
    rows_end(rows);
    return value;
}

char *rows_first_text(Rows *rows)
{
    if (!rows_next(rows))
        return NULL;
    char *value = g_strdup(rows_text(rows, 0));
    rows_end(rows);
    return value;
}

static bool read_text(const StructField *field, void *at, const char *text, GError **error)
{
    if (field->kind == MEMBER_TEXT) {
        g_free(*(char **)at);
        *(char **)at = g_utf8_make_valid(text, -1);
        return true;
    }
    g_autoptr(json_t) json =
        field->kind == MEMBER_ENUM ? json_text(text) : json_parse(text, strlen(text), error);
    return json && struct_field_set_json(field, at, json, error);
}

static bool read_column(Rows *rows, int column, const StructField *field, void *at, GError **error)
{
    switch (sqlite3_column_type(rows->statement, column)) {
    case SQLITE_NULL:
        return struct_field_set_json(field, at, NULL, error);
    case SQLITE_INTEGER:
        return struct_field_set_int(field, at, rows_int(rows, column)) ||
               error_fail(error, "it is a number that the member cannot hold");
    case SQLITE_FLOAT:
        if (field->kind != MEMBER_DOUBLE)
            return error_fail(error, "it is a fraction");
        *(double *)at = rows_double(rows, column);
        return true;
    default:
        return read_text(field, at, rows_text(rows, column), error);
    }
}

void rows_read(Rows *rows, const StructType *type, void *value)
{
    for (int column = 0; column < sqlite3_column_count(rows->statement); column++) {
        const char *name = sqlite3_column_name(rows->statement, column);
        size_t offset = 0;
        const StructField *field = struct_find_field(type, name, &offset);
        GError *error = NULL;
        if (field ? read_column(rows, column, field, (char *)value + offset, &error)
                  : error_fail(&error, "there is no such member"))
            continue;
        g_prefix_error(&error,
                       "%s: cannot read column '%s' into a %s: ", rows->txn->connection->path, name,
                       type->name);
        txn_fail(rows->txn, error);
    }
}

GArray *rows_ints(Rows *rows)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(int64_t));
    while (rows_next(rows))
        g_array_append_vals(values, &(int64_t){rows_int(rows, 0)}, 1);
    return values;
}

GPtrArray *rows_structs(Rows *rows, const StructType *type)
{
    GPtrArray *list = struct_list_new(type);
    while (rows_next(rows))
        rows_read(rows, type, struct_list_add(type, list));
    return list;
}

void *rows_first_struct(Rows *rows, const StructType *type)
{
    if (!rows_next(rows))
        return NULL;
    void *value = g_malloc0(type->size);
    rows_read(rows, type, value);
    rows_end(rows);
    return value;
}
