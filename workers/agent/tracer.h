/* Writes the process log of a native run, by tracing its shells and other wrappers with ptrace.
 *
 * Any other program is let go before its first instruction, so it runs at full speed, and may use
 * ptrace itself, as LeakSanitizer does. How it ended is read from its parent's wait4(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct Tracee Tracee;

typedef struct {
    Tracee *tracees;
    size_t count;
    size_t logged; /* Bytes. */
} Tracer;

void tracer_clear(Tracer *tracer);

/* PID is a child that has yet to execute its program. Does nothing if the host forbids ptrace. */
void tracer_attach(Tracer *tracer, pid_t pid);

/* Takes each result of the agent's wait4(). True if it is about a traced process, which this
 * resumes if it has stopped. */
bool tracer_take(Tracer *tracer, pid_t pid, int status);
