/* The folders that workers have fetched, by hash, in the user's cache. All workers on a host share
 * them, and none is removed while a run or a build has hold of it. */
#pragma once

#include "base/hash.h"
#include "base/lock.h"

/* Keeps folders on the shelf until it is freed, or its process ends. */
typedef struct Hold Hold;

Hold *hold_new(void);
void hold_free(Hold *hold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hold, hold_free)

/* Where the folder is, or would be. */
char *shelf_path(const Hash *hash);

/* False if it is not there. */
bool shelf_hold(const Hash *hash, Hold *hold);

/* The same, but has FILL make it if need be. FILL may put files of its own beside the folder, and
 * must remove them. */
bool shelf_stock(const Hash *hash, FillFunc fill, void *data, Hold *hold, Cancel *cancel,
                 GError **error);

/* Removes what killed workers left and what has long been unused. Then, while the shelf holds more
 * than LIMIT bytes or the disk is nearly full, removes what was used least recently. */
void shelf_sweep(int64_t limit);
