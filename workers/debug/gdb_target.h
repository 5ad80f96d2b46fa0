/* What a debugger is shown. */
#pragma once

#include "images/arch.h"
#include "workers/debug/timeline.h"

/* A place that `monitor goto NAME` jumps to. */
typedef struct {
    char *name;
    char *description;
    Landmark at;
} Bookmark;

typedef struct {
    Timeline *timeline;
    Arch arch;
    const GPtrArray *bookmarks; /* Bookmark */
    Cancel *cancel;
} GdbTarget;
