/* What the debugger's files share. */
#pragma once

#include "images/data/qemu/debug.h"
#include "workers/plugin/plugin.h"

/* positions.c */

/* Whether the orders are about this process. */
bool positions_in_target(void);
DebugThread positions_describe(const BoardThread *thread);
/* Stops the run, with no position of its own. */
void positions_report(StopReason reason, int detail);

/* files.c */

extern char files_reported[]; /* The last. */

/* Gives what MAKE does. */
long files_watch_call(const HostCall *call, long (*make)(const HostCall *call));
void files_watch_folder(void);

/* traps.c */

/* Before the process with the orders does anything: takes up new ones, and looks for changes that
 * no callback has seen since its PREVIOUS position. */
void traps_refresh(Position previous, bool was_instruction);

/* serve.c */

/* Answers the farm until it says to go on. SIGNAL may be NULL. */
void serve_stop(DebugStop stop, const GuestSignal *signal);
