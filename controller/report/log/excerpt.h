/* The lines of a log around a failure, for a page or a report. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/runs.h"

typedef struct {
    int64_t first_line;
    GStrv lines;
    bool more;            /* The log goes on after them. */
    bool shortened;       /* Some lack their middle, and say so there. */
    int64_t failing_line; /* It need not be among them. 0 if the log does not show the failure. */
} LogExcerpt;
DECLARE_STRUCT_TYPE(LogExcerpt, log_excerpt)

typedef struct {
    int64_t first; /* If 0, it starts `before` lines above the failure, or else is the log's end. */
    int before;
    guint count;
    size_t width; /* In bytes. */
} LogWindow;

/* ARTIFACTS are a run's, and start with its log. FAILURE may be NULL. */
LogExcerpt *log_excerpt_read(Store *store, const GPtrArray *artifacts, const StoredFailure *failure,
                             LogWindow window, GError **error);
