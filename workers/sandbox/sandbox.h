/* The qemu-user and native engines, which differ only in whether the sandbox has an emulator. */
#pragma once

#include "workers/engine/engine.h"
#include "workers/sandbox/agent_link.h"

extern const Engine sandbox_engine;

/* The two halves of its run(), for a caller that talks to the agent in between. */
AgentLink *sandbox_start(void *session, const RunSpec *spec, Cancel *cancel, GError **error);
Execution *sandbox_finish(void *session, const RunSpec *spec, Cancel *cancel, GError **error);

/* Somewhere other than this host for an agent to run a job natively: a virtual machine. */
typedef struct AgentHost AgentHost;
struct AgentHost {
    AgentLink *link;
    /* Where a file of the host's is there. */
    char *(*path_of)(const char *host);
    /* The share, from 0 to 1, of the processor time that it wanted since the last call that it got.
     */
    double (*share)(AgentHost *agent_host);
    /* Makes the files of an execution that has ended readable here, and sets its root. */
    bool (*fetch)(AgentHost *agent_host, Execution *execution, const RunEnded *ended,
                  Cancel *cancel, GError **error);
    /* Called if the host itself fails during EXECUTION. May add to its output, and gives the
     * reason. */
    char *(*explain_failure)(AgentHost *agent_host, const Execution *execution,
                             const GError *cause);
};

/* Opens a session on AGENT_HOST, for use with sandbox_engine's other functions. AGENT_HOST must
 * outlive it. */
void *sandbox_open_at(AgentHost *agent_host, const Job *job, const char *scratch, Cancel *cancel,
                      GError **error);
