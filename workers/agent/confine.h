/* Isolates a run from the host: with namespaces if they are available, and otherwise with Landlock.
 */
#pragma once

#include "workers/agent/agent.h"

/* Forks into new namespaces, and returns only in the child, their first process. Sets READY's pid
 * and binfmt. */
void confine_enter(const Agent *agent, AgentReady *ready);

/* An exact run's TCP sockets get large buffers, since it stops being exact when one is full. Other
 * runs get the host's usual sizes. */
void confine_size_tcp_buffers(Agent *agent, bool exact);

/* Whether a run has left System V objects behind. */
bool confine_ipc_in_use(void);

/* Landlock rules that keep writes within the view; -1 if the kernel has no Landlock. */
int confine_write_rules(const Agent *agent);

/* Makes every later execve without LAUNCH_PASS block. Gives a descriptor that becomes readable when
 * one does. */
int confine_forbid_exec(void);

/* In a run's first process. */
bool confine_drop_rights(const Agent *agent);
