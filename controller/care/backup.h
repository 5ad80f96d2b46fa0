/* Copies of the store, and the way back from one. A backup is laid out as a state folder is. */
#pragma once

#include "base/cancel.h"

/* In the state folder: the database as it was at most a day ago. */
#define SNAPSHOT_NAME "snapshot.db"

/* Writes the database and its files to FOLDER, which must not exist. A farm may be running. */
bool backup_write(const char *state, const char *folder, Cancel *cancel, GError **error);

bool backup_snapshot(const char *state, Cancel *cancel, GError **error);

/* Puts back the backup in FOLDER, or the snapshot if that is NULL. The database that was there is
 * kept, at the path put in *SET_ASIDE (NULL if there was none). Refuses while a farm is running. */
bool backup_restore(const char *state, const char *folder, char **set_aside, Cancel *cancel,
                    GError **error);
