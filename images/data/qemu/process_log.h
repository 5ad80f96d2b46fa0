/* The process log says which programs a run started, and how they ended. Under emulation the
 * launcher and QEMU append to a file among the notes. Natively the agent's tracer writes it. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "notes.h"

#define PROCESS_LOG_NAME "processes"

enum {
    PROCESS_ANCESTORS = 8,
    PROCESS_LOG_LIMIT = 16 << 20, /* Nothing is added to a log of this size. */
};

typedef enum {
    PROCESS_EXECUTED, /* Followed by strings: the program's path, its arguments, its environment. */
    PROCESS_ENDED,    /* Logged only if it did not succeed. */
    PROCESS_ALIASED,  /* In an exact run it knew itself by another pid, which is in `status`. */
} ProcessEvent;

typedef struct {
    uint32_t event;
    uint32_t size;  /* Of the strings that follow, each with its NUL. */
    uint32_t words; /* How many of them are arguments. */
    int32_t status; /* As from wait(). */
    int32_t pid;
    int32_t ancestors[PROCESS_ANCESTORS]; /* The parent first. 0 where unknown. */
} ProcessRecord;

/* Processes that fork without executing anything have no record, hence more than the parent. */
static inline void process_log_find_ancestors(ProcessRecord *record)
{
    int pid = record->pid;
    for (int i = 0; i < PROCESS_ANCESTORS && pid > 1; i++) {
        char text[128];
        snprintf(text, sizeof text, "/proc/%d/stat", pid);
        int fd = open(text, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return;
        ssize_t size = read(fd, text, sizeof text - 1);
        close(fd);
        text[size > 0 ? size : 0] = '\0';
        const char *name_end = strrchr(text, ')');
        pid = name_end ? (int)strtol(name_end + strlen(") S"), NULL, 10) : 0;
        record->ancestors[i] = pid;
    }
}

/* RECORD's strings follow it in memory, since one write keeps it whole. Keeps errno. */
static inline void process_log_append(const char *notes, const ProcessRecord *record)
{
    int cause = errno;
    char path[PATH_MAX];
    struct stat status;
    int fd = note_path(path, notes, PROCESS_LOG_NAME, NOTE_NO_PID)
                 ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)
                 : -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size < PROCESS_LOG_LIMIT) {
        ssize_t written = write(fd, record, sizeof *record + record->size);
        (void)written; /* A full folder ends the run. */
    }
    if (fd >= 0)
        close(fd);
    errno = cause;
}

static inline bool process_log_is_failure(int status)
{
    return WIFSIGNALED(status) || (WIFEXITED(status) && WEXITSTATUS(status) != 0);
}

/* For a process that has just waited for its child PID. */
static inline void process_log_child_end(const char *notes, int pid, int status)
{
    if (process_log_is_failure(status))
        process_log_append(
            notes, &(ProcessRecord){PROCESS_ENDED, .status = status, pid, .ancestors = {getpid()}});
}
