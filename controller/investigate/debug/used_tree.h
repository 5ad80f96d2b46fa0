/* A copy of a guest's files that has only those which a run uses. */
#pragma once

#include "workers/debug/used_files.h"

/* Makes ROOT from FILES, as used_files_find() gives them. A file that was only seen is filled with
 * zeros, and one that was only listed in its folder is empty. */
bool used_tree_make(const Job *job, GHashTable *files, const char *root, GError **error);
