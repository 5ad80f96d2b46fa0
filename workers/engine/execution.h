/* The raw facts of one run, as an engine hands them back: how it ended, its output and its files.
 */
#pragma once

#include "base/files.h"
#include "jobs/run.h"

typedef enum {
    FINISH_EXITED,  /* It ended by itself: see `exit_code` and `signal`. */
    FINISH_TIMEOUT, /* This and the next two are the test's fault, and `reason` says more. */
    FINISH_DEADLOCK,
    FINISH_LIMIT,
    FINISH_UNTESTED, /* It did something that this host cannot emulate. */
    FINISH_SCOUTED,  /* It was a scout, so only its trace and its costs mean anything. */
} FinishKind;

typedef struct {
    FinishKind finish;
    char *reason; /* NULL for FINISH_EXITED. */
    char
        *infra_reason; /* If set, any outcome but a pass becomes an infra error with this reason. */
    /* The engine sets all but the outcome, reason and cases. */
    RunResult result;

    Fd output; /* A file with all that it printed, on both streams. */

    /* The guest's files as the run left them. Its links are followed only within this folder. */
    Fd root;
    char *folder;       /* Where it started, as a path in `root`. */
    GPtrArray *written; /* The paths, in `root`, of the files that it made or changed. */
    char *view;    /* Without a sandbox: the folder that holds the copies of the job's files. */
    bool emulated; /* By user-mode QEMU, whose own messages are in the output. */

    GByteArray *process_log; /* See images/data/qemu/process_log.h. */
    bool no_leak_check;      /* LeakSanitizer was turned off in one of its programs. */

    int pid;         /* The process whose core is wanted: the one that hung, or else the first. */
    GArray *running; /* int: in a hang, its threads that were using the processor. */
} Execution;

Execution *execution_new(void);
void execution_free(Execution *execution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Execution, execution_free)

/* Takes REASON. */
void execution_end(Execution *execution, FinishKind finish, char *reason);

/* Makes it an infra error, unless REASON is NULL. Takes REASON. */
void execution_set_infra_error(Execution *execution, char *reason);

/* Opens a regular file of the guest's for reading; -1 if there is none. */
Fd execution_open(const Execution *execution, const char *path);

/* The same, but -1 unless the file is a core of one of the guest's processes. */
Fd execution_open_core(const Execution *execution, const char *path);

/* The members of `written` that GLOB matches, in order. A relative one starts at the run's folder,
 * and ** crosses folders. They are not copies. */
GPtrArray *execution_find(const Execution *execution, const char *glob);

/* The same, except that a GLOB with no slash matches in any folder. */
GPtrArray *execution_find_anywhere(const Execution *execution, const char *glob);
