/* The folders that hold whatever a run writes, and what has changed in them. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Areas Areas;

Areas *areas_new(void);
void areas_free(Areas *areas);

/* Takes FOLDER, a descriptor. GUEST is where a run sees it, with "" for "/". */
void areas_add(Areas *areas, int folder, const char *guest);

/* Remembers what they hold now. */
void areas_snapshot(Areas *areas);

/* Whether they differ from that. REPORT gets each regular file that is new or
 * changed. */
bool areas_changed(Areas *areas, void (*report)(const char *guest));

/* Calls TAKE_AWAY for each entry that areas_changed() has found new or changed, with a folder after
 * all that it holds. True if they are then as they were. */
bool areas_undo(Areas *areas, void (*take_away)(const char *guest, bool folder, void *data),
                void *data);

/* Bytes in files that are new or changed. */
int64_t areas_written(Areas *areas);

/* Removes all that the folder NAME in PARENT holds, following no link. */
void areas_empty_folder(int parent, const char *name);

/* For reading a folder: NULL if NAME is not one, or is a link. Names skip "." and "..". */
DIR *areas_open_folder(int parent, const char *name);
const char *areas_next_name(DIR *folder);
