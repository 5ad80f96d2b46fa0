/* Exclusion between processes and threads. A lock ends with its descriptor, and so with a crash. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"

/* Waits for the lock file at PATH, making it if need be. -1 on error. */
Fd lock_take(const char *path, Cancel *cancel, GError **error);

/* -1 if another holds it, or it cannot be made. */
Fd lock_try(const char *path);

/* Makes FOLDER exactly once, whoever else asks for it: FILL writes into an empty folder beside it,
 * which is synced and renamed into place. So a folder that exists is whole, even after a crash. */
typedef bool (*FillFunc)(const char *folder, void *data, GError **error);
bool lock_make_once(const char *folder, FillFunc fill, void *data, Cancel *cancel, GError **error);
