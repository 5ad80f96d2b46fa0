/* Checkpoints of one process: the machine, the board, the threads' host stacks, and descriptors.
 * They are taken and restored from the scout's own stack, while no thread runs. */
#pragma once

#include "workers/plugin/plugin.h"

void rollback_push(void);
/* Goes back to the latest checkpoint, which stays. After false, the run is unfit to go on. */
bool rollback_restore(void);
/* Forgets the latest checkpoint, and leaves the run as it is. */
void rollback_drop(void);
