/* What the store's own files know of it. */
#pragma once

#include <sqlite3.h>

#include "base/files.h"
#include "controller/store/txn.h"

enum {
    STORE_BUSY_MILLISECONDS = 60000
};

struct Txn {
    Store *store;
    int depth;
    bool writing;
    GError *error;
    GPtrArray *rows; /* Rows not yet read to their end. */
};

struct Store {
    sqlite3 *db;
    char *state;
    char *blobs;
    char *path;
    /* Debian 12's SQLite can lose a write when two connections write or checkpoint at the same
     * instant, so writers take turns at a lock file of our own. -1 for a store in memory. */
    Fd writers;
    Fd folder;      /* Has a shared lock, so that the database is not replaced while it is open. */
    int64_t format; /* 0 until it is known. */
    GRecMutex turn; /* Held for the length of a transaction. */
    Txn txn;
    GHashTable *statements; /* Those not in use, by their SQL. */
    GData *caches;
    GMutex waiting_lock;
    GPtrArray *waiting; /* Passes that store_flush() has yet to write. */
};

/* Fails TXN if a newer farm has upgraded the store. */
void store_check_format(Txn *txn, int64_t newest);

/* Sets ERROR from the connection's last failure. */
bool store_fail(Store *store, GError **error);
