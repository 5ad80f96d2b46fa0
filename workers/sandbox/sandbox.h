/* The qemu-user and native engines, which differ only in whether the sandbox has an emulator. */
#pragma once

#include "workers/engine/engine.h"
#include "workers/sandbox/agent_link.h"

extern const Engine sandbox_engine;

/* Somewhere other than this host for an agent to run a job natively: a virtual machine. */
typedef struct AgentHost AgentHost;
struct AgentHost {
    AgentLink *link;
    /* Where a file of the host's is there. */
    char *(*path_of)(const char *host);
    /* How much of the time since the last call it had the host's processors for, from 0 to 1. */
    double (*share)(AgentHost *agent_host);
    /* Sets the root of an execution that has ended. */
    bool (*fetch)(AgentHost *agent_host, Execution *execution, const Ended *ended, Cancel *cancel,
                  GError **error);
    /* It has failed during EXECUTION. May add to its output, and gives the reason. */
    char *(*explain_failure)(AgentHost *agent_host, const Execution *execution,
                             const GError *cause);
};

/* A session for sandbox_engine's other functions. VENUE outlives it. */
void *sandbox_open_at(AgentHost *agent_host, const Job *job, const char *scratch, Cancel *cancel,
                      GError **error);
