/* Leaves notes for the sandbox (see hooks.h). The launcher does so too. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "hooks.h"

enum {
    NOTE_NO_PID = -1
};

static inline bool note_path(char path[PATH_MAX], const char *folder, const char *name, int pid)
{
    return folder &&
           snprintf(path, PATH_MAX, pid < 0 ? "%s/%s" : "%s/%s.%d", folder, name, pid) < PATH_MAX;
}

/* The first note of a name stands. FOLDER may be NULL. Keeps errno. */
static inline void note_write(const char *folder, const char *name, int pid, const void *text,
                              size_t size)
{
    int cause = errno;
    char path[PATH_MAX];
    int fd = note_path(path, folder, name, pid)
                 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                 : -1;
    if (fd >= 0) {
        ssize_t written = write(fd, text, size);
        (void)written; /* In a full folder, the name alone still tells. */
        close(fd);
    }
    errno = cause;
}

static inline bool note_exists(const char *folder, const char *name, int pid)
{
    char path[PATH_MAX];
    return note_path(path, folder, name, pid) && access(path, F_OK) == 0;
}
