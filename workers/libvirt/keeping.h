/* The life of a libvirt domain. Each has a folder in /tmp, whose path is short enough for sockets,
 * and a farm-keeper process. The folder is locked for as long as either its farm or its keeper
 * lives, which is how one that was left behind is known. */
#pragma once

#include "base/cancel.h"

typedef struct Keeping Keeping;

/* Makes the folder. URI is NULL for the embedded driver. */
Keeping *keeping_new(const char *uri, GError **error);
const char *keeping_folder(const Keeping *keeping);

bool keeping_start(Keeping *keeping, const char *xml, Cancel *cancel, GError **error);

/* Returns once the domain and the folder are gone. */
void keeping_end(Keeping *keeping);

/* Ends this user's domains whose farm and keeper have both died. */
void keeping_clear_up(Cancel *cancel);
