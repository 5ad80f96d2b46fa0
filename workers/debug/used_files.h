/* The files that an exact run uses. */
#pragma once

#include "workers/debug/timeline.h"

/* Makes RUN again. Gives a table from guest paths, which are absolute but may have links and ".."
 * in them, to FileUse. It lacks the run's first program, and programs' interpreters. SCRATCH is as
 * for debuggee_new(). */
GHashTable *used_files_find(const RecordedRun *run, const char *scratch, Cancel *cancel,
                            GError **error);
void used_files_add(GHashTable *files, const char *path, FileUse use);
