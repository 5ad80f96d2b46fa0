/* Snapshots, as the run's own processes make and resume them. workers/stalls/snapshot_protocol.h
 * has the overview. All that the guest knows of the kernel is on the board or in its own memory, so
 * a fork is a whole copy of a process, but for its descriptors and shared mappings. */
#pragma once

#include <stdbool.h>

/* Makes one of the whole run, if the agent wants it and it can be made. Returns in the run, and
 * again in each try, where the board has the try's plan. */
void snapshot_make(void);
/* For another process's part in that. True in a try, which has not got the turn. */
bool snapshot_join(void);
