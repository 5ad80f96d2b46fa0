/* Starts a run's first process. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/tracer.h"

typedef struct {
    char **argv;
    char **env;
    int output;
} GuestCommand;

/* A program that cannot be started leaves NOTE_FAULT, and exits. TRACER may be NULL. */
pid_t spawn_guest(const Agent *agent, const GuestCommand *start, Tracer *tracer);
