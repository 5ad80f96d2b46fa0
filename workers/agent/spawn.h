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

/* Starts the emulator as a zygote that takes its orders from SOCKET. START's output is unused. */
pid_t spawn_zygote(const Agent *agent, const GuestCommand *start, int socket);
