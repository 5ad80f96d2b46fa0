/* The files as a run sees them: the image, with the setup's layers over it. All that a run writes
 * is private, and is gone before the next. */
#pragma once

#include "workers/agent/agent.h"

typedef struct FileView FileView;

FileView *view_new(const Agent *agent);

/* The folder that is a run's "/". */
int view_root(const FileView *view);

/* Changes each time that the view is built anew. */
unsigned view_generation(const FileView *view);

/* False if a writable layer had to be copied. */
bool view_overlaid(const FileView *view);

/* The bytes that the run has written. */
int64_t view_written(const FileView *view);

/* The limit that its files have reached, if any. */
KillReason view_limit_reached(const FileView *view);

/* Sends the farm the path of each file that the run wrote. True if anything has changed. */
bool view_report(FileView *view);

/* Undoes all that the last run wrote. With KEEP, it builds the view anew only if it must. */
void view_tidy(FileView *view, bool keep);
/* Has the next view_tidy() build it anew. */
void view_spoil(FileView *view);

/* Calls VISIT for each entry that the run could have changed, a folder before its contents. False
 * if the run has changed or removed one that it did not make. */
bool view_list(FileView *view, void (*visit)(const char *guest, bool is_new, void *data),
               void *data);
/* Opens a path of a confined run's, following links as the run would. */
int view_open(const FileView *view, const char *guest, int flags);
bool view_is_note(const FileView *view, const char *guest, const char *name);

/* Whether the run has left this note (images/data/qemu/hooks.h). */
bool view_has_note(const FileView *view, const char *name, int pid);
