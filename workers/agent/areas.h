/* Tracks what a run changes. An area is a folder that receives a run's writes, such as the upper
 * folder of an overlay. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Areas Areas;

Areas *areas_new(void);
void areas_free(Areas *areas);

/* Takes FOLDER, a descriptor. GUEST is where a run sees it, with "" for "/". */
void areas_add(Areas *areas, int folder, const char *guest);

/* Records what the areas hold now. */
void areas_snapshot(Areas *areas);

/* Whether they differ from the snapshot. REPORT is called for each regular file that is new or
 * changed. */
bool areas_changed(Areas *areas, void (*report)(const char *guest));

/* Calls REMOVE_ENTRY for each entry that areas_changed() found new or changed, and for a folder
 * after its contents. True if the areas then match the snapshot. */
bool areas_undo(Areas *areas, void (*remove_entry)(const char *guest, bool folder, void *data),
                void *data);

/* Calls VISIT_ENTRY for each entry, a folder before its contents. False if one from the snapshot
 * has changed or gone. */
bool areas_list(Areas *areas, void (*visit_entry)(const char *guest, bool is_new, void *data),
                void *data);

/* Bytes in files that are new or changed. */
int64_t areas_written(Areas *areas);

/* Removes all that the folder NAME in PARENT holds, following no link. */
void areas_empty_folder(int parent, const char *name);

/* For reading a folder: NULL if NAME is not one, or is a link. Names skip "." and "..". */
DIR *areas_open_folder(int parent, const char *name);
const char *areas_next_name(DIR *folder);
