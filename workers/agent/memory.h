/* How much memory a run's processes use. */
#pragma once

#include "workers/agent/proc.h"

/* The bytes in their System V segments and memfds, which need not be mapped, and then show in no
 * process's size. Slow if they have many files open. */
int64_t memory_held(const Agent *agent, const Process *processes, size_t count);

/* Their total, including HELD from memory_held(). A quick sum counts shared pages more than once,
 * so a result over the run's limit is measured again, exactly. */
int64_t memory_in_use(const Agent *agent, const Process *processes, size_t count, int64_t held);
