/* A hunted program has usually been rebuilt in place since it failed. */
#pragma once

#include "controller/investigate/repro_source.h"

/* If FAILURE's has, this extracts the copy that was kept with its core, and sets PATH. */
bool kept_program_restore(Farm *farm, const StoredFailure *failure, char **path, GError **error);
