/* SQLite, for the files of controller/store/ alone. A transaction remembers its first error and
 * does nothing after it, so callers check once, at the end:
 *
 *     Txn *txn = txn_read(store);
 *     Rows *rows = txn_rows(txn, "SELECT title FROM clusters WHERE count > ?", least);
 *     while (rows_next(rows))
 *         use(rows_text(rows, 0));
 *     return txn_end(txn, error);
 *
 * Arguments are bound by their C type: integers, doubles, strings and GBytes, NULL ones as NULL. */
#pragma once

#include <sqlite3.h>

#include "base/files.h"
#include "base/struct_type.h"
#include "controller/store/host_claim.h"

typedef struct Connection Connection;
typedef struct Rows Rows;

typedef struct {
    Connection *connection;
    int depth;
    bool writing;
    GError *error;
    GPtrArray *rows; /* Rows not yet read to their end. */
} Txn;

struct Connection {
    sqlite3 *db;
    char *path;
    /* Debian 12's SQLite can lose a write when two connections write or checkpoint at the same
     * instant, so writers take turns at a lock file of our own. -1 for a database in memory. */
    Fd writers;
    HostClaim *claim; /* NULL for a database in memory. */
    int64_t format;   /* The version that this program writes; 0 until it is known. */
    GRecMutex lock;   /* Held for the length of a transaction. */
    Txn txn;
    GHashTable *statements; /* Those not in use, by their SQL. */
    GData *caches;
};

/* Without ON_DISK the database is in memory, and PATH only names it. Close it even if this fails.
 */
bool connection_open(Connection *connection, const char *path, bool on_disk, GError **error);
void connection_close(Connection *connection);

/* Shrinks the write-ahead log, unless a long reader is in the way. */
void connection_checkpoint(Connection *connection);

/* They nest on one thread, except a write within a read; the outermost txn_end() commits. */
Txn *txn_begin(Connection *connection, bool writing);
bool txn_end(Txn *txn, GError **error);

/* These end it and give RESULT, which they take; NULL if the transaction failed. */
void *txn_end_with_struct(Txn *txn, const StructType *type, void *result, GError **error);
GPtrArray *txn_end_with_list(Txn *txn, GPtrArray *result, GError **error);

/* Takes ERROR, and has the transaction rolled back. */
void txn_fail(Txn *txn, GError *error);
/* Fails it with ERROR_USAGE. */
void txn_refuse(Txn *txn, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fails it if a newer farm has upgraded the database past the format NEWEST. */
void txn_check_format(Txn *txn, int64_t newest);
/* Something in memory that mirrors the store, by NAME; NULL if it has not been set. A rollback
 * drops them all. Other processes write too, so a cache must notice that for itself. */
void *txn_cache(Txn *txn, const char *name);
void txn_set_cache(Txn *txn, const char *name, void *cache, GDestroyNotify free_cache);

/* The rows of a query. They end with their last row, or else with the transaction. */
#define txn_rows(txn, sql, ...) txn_query(txn, sql, SQL_VALUES(__VA_ARGS__))
/* Runs a statement, and gives the number of rows that it changed. */
#define txn_run(txn, ...) rows_run(txn_rows(txn, __VA_ARGS__))
/* The first column of the first row: 0 or NULL if there is none. Also for RETURNING. */
#define txn_int(txn, ...) rows_first_int(txn_rows(txn, __VA_ARGS__))
#define txn_text(txn, ...) rows_first_text(txn_rows(txn, __VA_ARGS__))
/* The first column of every row, as a GArray of int64_t. */
#define txn_ints(txn, ...) rows_ints(txn_rows(txn, __VA_ARGS__))

/* A list with a struct of TYPE (base/struct_type.h) for each row, or the first row's struct (NULL
 * if there is none). A column fills the member of its name, and fails the transaction if there is
 * none, or if the types differ. An enum may be a number or a name; a list or a struct is JSON. */
#define txn_structs(txn, type, ...) rows_structs(txn_rows(txn, __VA_ARGS__), type)
#define txn_struct(txn, type, ...) rows_first_struct(txn_rows(txn, __VA_ARGS__), type)

/* Several statements, with no arguments. */
void txn_script(Txn *txn, const char *sql);

bool rows_next(Rows *rows);
bool rows_is_null(Rows *rows, int column);
int64_t rows_int(Rows *rows, int column);
double rows_double(Rows *rows, int column);
const char *rows_text(Rows *rows, int column); /* Valid until the next row. */
GBytes *rows_bytes(Rows *rows, int column);    /* A copy; NULL for NULL. */
json_t *rows_parse(Rows *rows, int column);    /* JSON text, parsed; NULL for NULL. */

/* The struct that COLUMN holds as JSON. NULL, with the transaction failed, if it holds none. */
void *rows_parse_struct(Rows *rows, int column, const StructType *type);

/* Fills VALUE from the current row, as txn_structs() does. */
void rows_read(Rows *rows, const StructType *type, void *value);

/* The rest serves the macros above. */

typedef struct {
    enum {
        SQL_END,
        SQL_INT,
        SQL_DOUBLE,
        SQL_TEXT,
        SQL_BYTES,
    } type;
    union {
        int64_t integer;
        double real;
        const char *text;
        GBytes *bytes;
    };
} SqlValue;

Rows *txn_query(Txn *txn, const char *sql, const SqlValue *values);
int64_t rows_run(Rows *rows);
int64_t rows_first_int(Rows *rows);
char *rows_first_text(Rows *rows);
GArray *rows_ints(Rows *rows);
GPtrArray *rows_structs(Rows *rows, const StructType *type);
void *rows_first_struct(Rows *rows, const StructType *type);

SqlValue sql_int(int64_t value);
SqlValue sql_double(double value);
SqlValue sql_text(const char *value);
SqlValue sql_bytes(GBytes *value);

// clang-format off
#define SQL_VALUE(x) _Generic((x), double: sql_double, char *: sql_text, const char *: sql_text, \
                              GBytes *: sql_bytes, default: sql_int)(x),
#define SQL_EACH(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_AGAIN SQL_CALL(__VA_ARGS__))
#define SQL_AGAIN() SQL_EACH
#define SQL_CALL ()
#define SQL_SCAN3(...) SQL_SCAN(SQL_SCAN(SQL_SCAN(__VA_ARGS__)))
#define SQL_SCAN9(...) SQL_SCAN3(SQL_SCAN3(SQL_SCAN3(__VA_ARGS__)))
#define SQL_SCAN(...) __VA_ARGS__
#define SQL_VALUES(...) \
    ((const SqlValue[]){__VA_OPT__(SQL_SCAN9(SQL_SCAN9(SQL_EACH(__VA_ARGS__)))) {.type = SQL_END}})
// clang-format on
