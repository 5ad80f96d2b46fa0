/* Work trees of a mirror. Each is a real git repository, since builds ask git about themselves, and
 * is moved from commit to commit, which is quick and keeps paths steady for compiler caches. */
#pragma once

#include "jobs/git/repo.h"

typedef struct {
    const char *folder; /* The caller ensures that nobody else is using it. */
    const char *sha;
    bool keep_untracked;
    bool submodules;
    bool hard_linked;          /* The caller links to its files, and never changes them. */
    const char *const *nested; /* Paths of other checkouts in it, which are kept. May be NULL. */
} CheckoutSpec;

/* Makes the folder hold the commit, with its submodules and LFS files. Fails with ERROR_NOT_FOUND
 * if some of those cannot be had. */
bool checkout_update(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error);
