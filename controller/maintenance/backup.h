/* Backs up and restores the store. A backup has the same layout as a state folder. The snapshot is
 * a copy of the database alone, kept in the state folder. */
#pragma once

#include "base/cancel.h"

/* Writes the database and its files to FOLDER, which must not exist. A farm may be running. */
bool backup_write(const char *state, const char *folder, Cancel *cancel, GError **error);

/* Replaces the snapshot, unless the database is damaged. */
bool backup_snapshot(const char *state, Cancel *cancel, GError **error);

/* Replaces the snapshot if it is older than a day, or than a minute while the database is small. */
bool backup_keep_snapshot(const char *state, Cancel *cancel, GError **error);

/* Whether a snapshot takes only a moment. */
bool backup_is_small(const char *state);

/* Puts back the backup in FOLDER, or the snapshot if that is NULL. The database that was there is
 * kept, at the path put in *SET_ASIDE (NULL if there was none). Refuses while the store is open. */
bool backup_restore(const char *state, const char *folder, char **set_aside, Cancel *cancel,
                    GError **error);
