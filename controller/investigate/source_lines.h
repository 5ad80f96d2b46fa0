/* The source around a place in the code, as {"first_line", "lines": []}. */
#pragma once

#include "controller/store/store.h"

/* The file NAME of the commit SHA in the farm's mirror. NULL if there is none. */
GBytes *source_file(Store *store, const char *sha, const char *name);

/* Sets "source" in PLACE, which has a "file" and a "line", from the commit SHA in the farm's
 * mirror. Does nothing if that lacks the file, or SHA is NULL. */
void source_from_commit(Store *store, const char *sha, json_t *place);

/* The same from this machine's disk, for a place that the debug information of the user's own build
 * names. Only files with the ending of a source file are read. */
void source_from_disk(json_t *place);
