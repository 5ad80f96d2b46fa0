/* The files as a run sees them: the image, with the setup's layers over it. All that a run writes
 * is private, and is gone before the next. */
#pragma once

#include "workers/agent/agent.h"

typedef struct View View;

View *view_new(const Agent *agent);

/* The folder that is a run's "/". */
int view_root(const View *view);

/* Changes each time that the view is built anew. */
unsigned view_generation(const View *view);

/* False if a writable layer had to be copied. */
bool view_overlaid(const View *view);

/* The bytes that the run has written. */
int64_t view_written(const View *view);

/* The limit that its files have reached, if any. */
Cut view_limit_reached(const View *view);

/* Sends the farm the path of each file that the run wrote. True if anything has changed. */
bool view_report(View *view);

/* Puts it back as it was. */
void view_tidy(View *view);

/* Whether the run has left this note (images/data/qemu/hooks.h). */
bool view_has_note(const View *view, const char *name, int pid);
