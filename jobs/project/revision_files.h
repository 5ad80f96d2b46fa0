/* Where the files of the revision under test are. */
#pragma once

#include "jobs/discover/inventory.h"

/* Any member may be NULL, and none is owned. */
typedef struct {
    const char *build;       /* {build} */
    const char *source;      /* {source} */
    const char *const *also; /* Other paths that the build's files may name. */
    const GPtrArray
        *redirects;       /* Mount: its files, in place of checkouts. See mounts_redirect(). */
    Inventory *inventory; /* The tests that have been found among them. */
} RevisionFiles;
