/* The qemu-user and native engines, which differ only in whether the sandbox has an emulator. */
#pragma once

#include "workers/engine.h"
#include "workers/sandbox/link.h"

extern const Engine sandbox_engine;

/* Somewhere other than this host for an agent to run a job natively: a virtual machine. */
typedef struct Venue Venue;
struct Venue {
    AgentLink *link;
    /* Where a file of the host's is there. */
    char *(*path_of)(const char *host);
    /* How much of the time since the last call it had the host's processors for, from 0 to 1. */
    double (*share)(Venue *venue);
    /* Sets the root of an execution that has ended. */
    bool (*fetch)(Venue *venue, Execution *execution, const Ended *ended, Cancel *cancel,
                  GError **error);
    /* It has failed during EXECUTION. May add to its output, and gives the reason. */
    char *(*mourn)(Venue *venue, const Execution *execution, const GError *cause);
};

/* A session for sandbox_engine's other functions. VENUE outlives it. */
void *sandbox_open_at(Venue *venue, const Job *job, const char *scratch, Cancel *cancel,
                      GError **error);
