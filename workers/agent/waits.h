/* Deadlock detection: tells a wait that only another thread can end from one that will time out. In
 * doubt it assumes the second, since the run's own timeout then still catches the hang. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/proc.h"

/* Whether the thread is blocked in a call with no timeout. */
bool waits_forever(pid_t pid, pid_t tid);

/* Whether a timer may yet wake or end the process. FIRST is the run's first process. */
bool waits_has_timer(const Agent *agent, const Process *process, pid_t first);
