/* What keeps a run from the host: namespaces where they can be had, and Landlock where not. */
#pragma once

#include "workers/agent/agent.h"

/* Returns in a new process, the first of new namespaces. Sets READY's pid and binfmt. */
void confine_enter(const Agent *agent, Ready *ready);

/* Whether a run has left System V objects behind. */
bool confine_ipc_in_use(void);

/* Landlock rules that keep writes within the view; -1 if the kernel has no Landlock. */
int confine_write_rules(const Agent *agent);

/* From now on, an execve without LAUNCH_PASS blocks, and makes the result readable. */
int confine_forbid_exec(void);

/* In a run's first process. KEPT is a mask of the capabilities to keep. */
bool confine_drop_rights(const Agent *agent, uint32_t kept);
