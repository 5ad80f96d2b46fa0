/* Where the files of the revision under test are. */
#pragma once

#include <glib.h>

/* Any member may be NULL, and none is owned. */
typedef struct {
    const char *build;       /* {build} */
    const char *source;      /* {source} */
    const char *const *also; /* Other paths that the build's files may name. */
    const GPtrArray
        *redirects; /* Mount: its files, in place of checkouts. See mounts_redirect(). */
} RevisionFiles;
