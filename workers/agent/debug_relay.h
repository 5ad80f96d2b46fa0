/* The agent's part in debugging a run (workers/stalls/debug_protocol.h). It passes messages between
 * the farm and the process that has stopped, and chooses which of the run's snapshots to keep. The
 * key of each is 1 + its position. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/channel.h"

/* Before each debugged run. Gives the key of the last snapshot that is not after LATEST, or 0. */
uint64_t debug_relay_start(Agent *agent, uint64_t key, uint64_t latest);
/* What to poll; -1 unless runs are being debugged. */
int debug_relay_socket(const Agent *agent);
/* For when that is readable. */
void debug_relay_to_farm(Agent *agent);
/* Gives the socket on which the run is now to make a snapshot, or -1. */
int debug_relay_to_run(Agent *agent, const Message *message);
/* After a snapshot has been made: drops those that help least, until there is room for the next. */
void debug_relay_thin_snapshots(Agent *agent);
