/* Reads a project's source: whole files, and the lines around a code location. */
#pragma once

#include "controller/model/code_location.h"
#include "controller/store/store.h"

/* The file NAME of the commit SHA in the farm's mirror. NULL if there is none. */
GBytes *source_file(Store *store, const char *sha, const char *name);

/* From the commit SHA in the farm's mirror. NULL if that lacks the line, or SHA is NULL. */
SourceExcerpt *source_from_commit(Store *store, const char *sha, const CodeLocation *location);

/* The same from this machine's disk, for a location in the user's own build. Only files with the
 * ending of a source file are read. */
SourceExcerpt *source_from_disk(const CodeLocation *location);
