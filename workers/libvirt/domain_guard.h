/* Makes sure that a libvirt domain ends when its farm does. Each domain has a farm-keeper process,
 * and a folder in /tmp, whose path is short enough for sockets. The farm and the keeper both hold a
 * lock on the folder, so an unlocked one has been abandoned. */
#pragma once

#include "base/cancel.h"

typedef struct DomainGuard DomainGuard;

/* Makes the folder. URI is NULL for the embedded driver. */
DomainGuard *domain_guard_new(const char *uri, GError **error);
const char *domain_guard_folder(const DomainGuard *guard);

bool domain_guard_start(DomainGuard *guard, const char *xml, Cancel *cancel, GError **error);

/* Returns once the domain and the folder are gone. */
void domain_guard_end(DomainGuard *guard);

/* Ends this user's domains whose farm and keeper have both died. */
void domain_guard_end_abandoned(Cancel *cancel);
