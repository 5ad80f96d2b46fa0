/* Changes where a traced program's standard error goes, by making system calls in its name. */
#pragma once

#include <sys/types.h>

/* PID must be stopped at PTRACE_EVENT_EXEC, and is left stopped unless it dies. PATH is opened with
 * FLAGS, as PID sees it. Does nothing unless this is an x86-64 machine. */
void redirect_errors(pid_t pid, const char *path, int flags);
