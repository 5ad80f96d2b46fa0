/* The farm's records: SQLite and a folder of blobs, in .farm. Any number of processes on one host
 * may have it open. A Store is one connection, which threads take turns at. */
#pragma once

#include "base/files.h"
#include "base/json.h"
#include "controller/model/ids.h"

enum {
    LIST_PAGE_SIZE = 50 /* The rows on one page of a list in the dashboard. */
};

typedef struct Store Store;

typedef enum {
    STORE_CREATE, /* Makes STATE and the store if they are missing. */
    STORE_READ,   /* A missing store reads as an empty one, and is not made. */
} StoreMode;

Store *store_open(const char *state, StoreMode mode, GError **error);
/* Writes any passes that are still waiting. */
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Brings the store to the format that STEPS end in: each is SQL that goes from one version to the
 * next, the first from version 1. All are applied, or none. store_open() does it with the files of
 * controller/data/migrations/. */
bool store_upgrade(Store *store, const char *const *steps, GError **error);

/* In the state folder: the database as it was at most a day ago. */
#define SNAPSHOT_NAME "snapshot.db"

/* Keeps the store from being opened until it is released. Fails if it is open now. */
typedef struct StateClaim StateClaim;
StateClaim *store_claim_state(const char *state, GError **error);
void store_release_state(StateClaim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StateClaim, store_release_state)

/* The .farm folder, and the folder in it for base/blobs.h. */
const char *store_state(const Store *store);
const char *store_blobs(const Store *store);
