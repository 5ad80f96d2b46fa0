/* The part of a trace that a run with PLAN_CONFLICTS fills. */
#pragma once

#include <glib.h>

#include "workers/stalls/conflict_format.h"

typedef struct {
    GArray *threads;   /* LoggedThread */
    GArray *windows;   /* HoldWindow, by their starts. */
    GArray *conflicts; /* Conflict */
    GArray *calls;     /* LoggedCall */
} ConflictLog;

ConflictLog conflict_log_new(void);
void conflict_log_clear(ConflictLog *log);

/* Drops the calls that nothing refers to, and makes every reference to a call sound. */
void conflict_log_tidy(ConflictLog *log);

/* Appends POINT's Place to PLACES, and then those of the calls that led to it, up to MOST in all.
 */
void conflict_log_stack(const ConflictLog *log, const ThreadPoint *point, guint most,
                        GArray *places);

/* The thread that ID names, in or out of its handlers; NULL if it was not logged. */
const LoggedThread *conflict_log_thread(const ConflictLog *log, uint32_t id);
/* The same, by the id that the guest knows. */
const LoggedThread *conflict_log_tid(const ConflictLog *log, int64_t tid);
