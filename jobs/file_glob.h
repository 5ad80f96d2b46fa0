/* Finds files by pattern. *, ? and [] are the shell's, and a part that is ** stands for any number
 * of folders. Wildcards skip hidden names, and ** follows no links. */
#pragma once

#include <glib.h>

/* How much of PATTERN is folders with no wildcard, the last slash included. */
size_t file_glob_fixed_size(const char *pattern);

/* The files under FOLDER that PATTERN matches, as sorted paths from FOLDER. */
GPtrArray *file_glob(const char *folder, const char *pattern);

/* The same among the files that REDIRECTS show: see mounts_redirect(). */
GPtrArray *file_glob_redirected(const GPtrArray *redirects, const char *folder,
                                const char *pattern);
