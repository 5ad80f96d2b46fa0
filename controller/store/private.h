/* What the store's own files know of it. */
#pragma once

#include "controller/store/sql.h"

struct Store {
    Connection connection;
    char *state;
    char *blobs;
    Fd folder; /* Has a shared lock, so that the database is not replaced while it is open. */

    GMutex waiting_lock;
    GPtrArray *waiting;                       /* Passes that store_flush() has yet to write. */
    bool (*flush)(struct Store *, GError **); /* Set once a pass has waited, for store_close(). */
};
