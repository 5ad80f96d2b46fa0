/* How much memory a run's processes use. */
#pragma once

#include "workers/agent/proc.h"

/* The bytes in their System V segments and memfds, which need not be mapped, and then show in no
 * process's size. Slow if they have many files open. */
int64_t memory_held(const Agent *agent, const Process *processes, size_t count);

/* All of it, given that. Only a figure over the run's limit is worked out with care, so that pages
 * which are shared count once. */
int64_t memory_in_use(const Agent *agent, const Process *processes, size_t count, int64_t held);
