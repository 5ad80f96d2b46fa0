/* The agent's side of snapshots (workers/stalls/snapshot_protocol.h). A snapshot lasts no longer
 * than the view that it was made in, whose files its images have mapped. */
#pragma once

#include "workers/agent/agent.h"

/* Before a run. Gives the socket on which it is to make the snapshot KEY, or -1 if none is wanted.
 */
int snapshot_listen(Agent *agent, uint64_t key);
/* The run has printed this. */
void snapshot_add_output(Agent *agent, const char *data, size_t size);
/* For when LISTENER is readable. OUTPUT is the run's pipe, which DRAIN empties. False once the
 * snapshot has been made or given up. */
bool snapshot_accept(Agent *agent, int listener, int output, void (*drain)(void *data), void *data);
/* After the run: closes LISTENER, and drops a snapshot that is not complete. */
void snapshot_stop_listening(Agent *agent, int listener);

/* Starts a try that prints to OUTPUT, and gives its first process. 0 if there is no snapshot KEY.
 * Sends the farm what the run had PRINTED before it, and adds the images' work to CPU. */
pid_t snapshot_resume(Agent *agent, uint64_t key, int output, int64_t *cpu, size_t *printed);

/* Undoes what the last run wrote, and drops the snapshots that are old or that this spoils. */
void snapshot_tidy_view(Agent *agent);
/* With SHARES, a page that its images share with other processes counts only in part. */
int64_t snapshot_memory(const SnapshotSlot *slot, bool shares);
void snapshot_drop(SnapshotSlot *slot);
/* Drops snapshots until they take no more than this much memory. */
void snapshot_make_room(Agent *agent, int64_t most);
