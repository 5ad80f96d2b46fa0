/* Reads /proc. A process may end at any moment, so a failed read is an answer too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "workers/agent/agent.h"

/* Returned by value. Empty if the file could not be read. */
typedef struct {
    char text[4096];
} ProcText;

/* FORMAT gives a path from /proc. */
ProcText proc_read(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool proc_write(const char *path, const char *text);

/* The number after NAME in TEXT, or 0. */
uint64_t proc_field(const ProcText *text, const char *name, int base);

/* The numbers that name the entries of a folder in /proc. The caller frees them. */
int *proc_list(size_t *count, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef struct {
    pid_t pid;
    pid_t parent;
    char state;
    int threads;
    int64_t cpu; /* Microseconds, with the children that it has waited for. */
    uint64_t started;
    int64_t resident; /* Bytes. */
} Process;

/* Of one thread or, if TID is 0, of the whole process. */
bool proc_stat(pid_t pid, pid_t tid, Process *process);

/* Every descendant of this process, except snapshots' images. The caller frees the array. */
Process *proc_descendants(const Agent *agent, size_t *count);
