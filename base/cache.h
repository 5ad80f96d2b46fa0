/* The folders of the per-user cache, which any number of processes share.
 *
 * The cache only grows when a folder is added, so that is when the folders beside it are checked.
 * One is removed if it has not been used for CACHE_LIFE, no process holds it, and nothing has
 * pinned it. */
#pragma once

#include "base/lock.h"

#define CACHE_LIFE (30 * DAY)

/* Whether FOLDER exists. If so, it counts as used now, and stays until this process ends. */
bool cache_hold(const char *folder);

/* Holds FOLDER, having made it with lock_make_once() if need be. */
bool cache_make(const char *folder, FillFunc fill, void *data, Cancel *cancel, GError **error);

/* Keeps FOLDER for as long as the absolute path OWNER exists. */
void cache_pin(const char *folder, const char *owner);

/* Drops the folders beside FOLDER that are outdated. */
void cache_drop_beside(const char *folder);
