/* Keeps a database from being open on two hosts at once. SQLite's write-ahead log is indexed in
 * shared memory, so a second host that reaches it over a network filesystem would corrupt it.
 *
 * Locks cannot do this alone, since some filesystems keep them within each host. So each host that
 * has the database open keeps a file beside it, and touches it every second. Another host that
 * finds such a file is refused if it is locked or changes. If it stays the same for 15 seconds, its
 * host has crashed, and it is removed. No two hosts' clocks are compared.
 *
 * A host is one mount under one running kernel, which is what shares memory. Its name does not
 * matter, so containers that are given the same folder count as one host. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct HostClaim HostClaim;

/* Any number of threads and processes on one host may have it at once. */
HostClaim *host_claim_take(const char *database, GError **error);
void host_claim_release(HostClaim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostClaim, host_claim_release)

/* Fails if another host took the claim while this one was suspended or cut off. The database must
 * then not be touched. It makes no system call unless the last renewal is overdue. */
bool host_claim_check(HostClaim *claim, GError **error);
