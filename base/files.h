/* Files and folders. Every error names its path. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* A descriptor that closes with its scope: g_auto(Fd) fd = open(...). */
typedef int Fd;
void files_close(Fd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, files_close)

/* Makes PATH and its parents. */
bool files_make_folder(const char *path, GError **error);

/* Removes a file or a whole tree, read-only folders included, following no link. A path that does
 * not exist is no error. */
bool files_remove(const char *path, GError **error);

/* Copies a file or tree to the path TO, with modes, times and links, over what is there. */
bool files_copy(const char *from, const char *to, GError **error);

/* The same, but with hard links in place of copies where the filesystem allows. */
bool files_link(const char *from, const char *to, GError **error);

/* The whole file, followed by a NUL. Refuses one of more than LIMIT bytes. SIZE may be NULL. */
char *files_read(const char *path, size_t limit, size_t *size, GError **error);

/* Replaces PATH in one step, making its folder if need be. */
bool files_write(const char *path, const void *data, size_t size, GError **error);

/* A new file in FOLDER that has no name, and so ends with its descriptor. -1 on error. */
Fd files_temporary(const char *folder, GError **error);

/* Writes all of DATA, or fails with errno set. */
bool files_write_all(int fd, const void *data, size_t size);

/* The same, but seeks over pages of zeros. The caller ends the file with ftruncate(). */
bool files_write_sparse(int fd, const void *data, size_t size);

/* The names in a folder, sorted. */
GStrv files_list(const char *folder, GError **error);

/* The bytes that a file or tree takes on disk. */
int64_t files_disk_use(const char *path);

/* The time since it was last changed; the longest there is if it does not exist. */
Micros files_age(const char *path);

/* Removes what FOLDER holds that has not changed for AGE. */
void files_remove_older(const char *folder, Micros age);

/* Whether PATH is FOLDER or lies in it. Both are absolute and canonical. */
bool files_is_within(const char *path, const char *folder);
