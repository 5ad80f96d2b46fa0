/* Hands a replay to a debugger: to gdb on this terminal, or to whatever connects to a port. */
#pragma once

#include "controller/investigate/debug/failed_run.h"

typedef struct ReplaySession ReplaySession;

/* Runs to the failure. RUN must outlive it. WRITES are as for bookmarks_new(), and SCRATCH as for
 * failed_run_timeline(). */
ReplaySession *replay_session_new(const FailedExactRun *run, const GPtrArray *writes,
                                  const char *scratch, Cancel *cancel, GError **error);
void replay_session_free(ReplaySession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplaySession, replay_session_free)

/* GDB and EXTRA are as in DebuggerSpec. Sets STATUS to gdb's own. */
bool replay_session_run_gdb(ReplaySession *session, const char *gdb, const char *const *extra,
                            int *status, GError **error);

/* Where a debugger finds the replay. */
typedef struct {
    int port;
    char *exe; /* These two are as in DebuggerSpec. */
    char *root;
    GStrv command; /* That starts gdb, connected. */
} ReplayAddress;

/* On loopback. With 0 for PORT, the system chooses one. The session owns the result. */
const ReplayAddress *replay_session_listen(ReplaySession *session, int port, const char *gdb,
                                           const char *const *extra, GError **error);
/* Then serves this user's connections one at a time, each from the failure, until cancelled. */
bool replay_session_serve(ReplaySession *session, GError **error);
