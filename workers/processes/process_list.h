/* The programs that a run executed, from its process log. */
#pragma once

#include "workers/engine/execution.h"

/* One program in one process. A process that executes another program has one for each. */
typedef struct {
    int pid;
    int parent;
    char *path;
    GStrv argv;
    GStrv env;
    bool is_wrapper;
    /* Only wrappers and utilities stand between it and the test's command. Any other process is a
     * program's *child*, and how it ends is that program's business. */
    bool is_top_level;
    int status; /* As from wait(). 0 if that is not known. */
} RunProcess;

typedef struct {
    GPtrArray *all;     /* RunProcess, in the order that they started. There is at least one. */
    GHashTable *latest; /* From a process id to its last RunProcess. */
    bool cut_off;       /* The log was full. */
    /* A wrapper's child exited with 126 or 127, as it does if its program cannot be started. */
    bool start_failed;
} ProcessList;

/* FIRST_PROGRAM is what guest_first_program() gave for JOB. */
ProcessList *process_list_read(const Job *job, const char *first_program,
                               const Execution *execution);
void process_list_free(ProcessList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessList, process_list_free)

/* NULL if no program was executed in that process, as far as the log shows. */
const RunProcess *process_list_find(const ProcessList *list, int pid);

/* Whether it is top-level, and neither a wrapper nor a utility such as cat, grep or mkdir. */
bool run_process_is_program(const RunProcess *process);

/* Its file name. */
const char *run_process_name(const RunProcess *process);

/* Its command on one line, for messages. */
char *run_process_describe(const RunProcess *process);
