/* Finds out which files are read while a build runs, with inotify.
 *
 * That needs no privileges, costs the build nothing, and sees into containers. It cannot tell who
 * read a file, so the result may hold too many files, and never too few. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct ReadWatch ReadWatch;

typedef enum {
    WATCH_FILES = 0,
    WATCH_SUBFOLDERS = 1 << 0, /* All but .git and .farm. */
    WATCH_LINKS = 1 << 1,      /* What links lead to, as well. */
    WATCH_LISTINGS = 1 << 2,   /* A folder counts as read when it is listed. */
} WatchFlags;

typedef enum {
    FILE_USE_READ = 1,
    FILE_USE_WRITTEN,           /* Before any read, so it is an output or a scratch file. */
    FILE_USE_READ_THEN_WRITTEN, /* What was read may be gone. */
} FileUse;

ReadWatch *read_watch_new(void);
void read_watch_free(ReadWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReadWatch, read_watch_free)

/* Adds a file or folder, if it exists. A folder keeps the flags with which it was first added. */
void read_watch_add(ReadWatch *watch, const char *path, WatchFlags flags);

void read_watch_start(ReadWatch *watch);

/* Path -> FileUse, owned by the watch. COMPLETE is false if the kernel's limits hid some reads. */
GHashTable *read_watch_stop(ReadWatch *watch, bool *complete);
