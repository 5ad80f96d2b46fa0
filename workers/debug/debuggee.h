/* An exact run that is being debugged, in a sandbox of its own. It only goes forwards, but can be
 * started again from a snapshot. Between calls it is always stopped. */
#pragma once

#include "base/cancel.h"
#include "jobs/run.h"
#include "triage/evidence.h"
#include "workers/stalls/debug_protocol.h"

typedef struct Debuggee Debuggee;

/* SPEC must have a plan that only steers, and learns nothing. SCRATCH is a folder for it alone,
 * made here and removed at the end. */
Debuggee *debuggee_new(const RunSpec *spec, const char *scratch, Cancel *cancel, GError **error);
void debuggee_free(Debuggee *debuggee);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Debuggee, debuggee_free)

/* Its reason is STOP_GONE before the first start, and after any error. */
const DebugStop *debuggee_stop(const Debuggee *debuggee);

/* From the last snapshot that is not after LATEST, or else from the beginning. */
bool debuggee_restart(Debuggee *debuggee, Position latest, GError **error);
/* Until it next stops. With NULL, it keeps its last orders. */
bool debuggee_go(Debuggee *debuggee, const DebugOrders *orders, GError **error);
/* It is no error if the run holds something that a snapshot cannot. */
bool debuggee_snapshot(Debuggee *debuggee, GError **error);

/* One of the requests that look at the process that has stopped. DATA may be NULL. Gives up to
 * REQUEST's size in bytes, and none for what does not exist or if the run has gone. */
GBytes *debuggee_ask(Debuggee *debuggee, DebugRequest request, GBytes *data);
/* All of a text or a table, whose request has an offset for its address. */
GBytes *debuggee_ask_all(Debuggee *debuggee, RequestKind kind, GBytes *data);
char *debuggee_ask_text(Debuggee *debuggee, RequestKind kind);
/* False unless all of it can be read. */
bool debuggee_read(Debuggee *debuggee, uint64_t address, void *into, size_t size);

/* DebugThread: those of the process PID, or with 0, of all. */
GArray *debuggee_threads(Debuggee *debuggee, int pid);
bool debuggee_thread(Debuggee *debuggee, int tid, DebugThread *thread);

/* The stack of the thread TID. It is read from a core, so the run has then gone. */
Thread *debuggee_stack(Debuggee *debuggee, int tid, GError **error);
