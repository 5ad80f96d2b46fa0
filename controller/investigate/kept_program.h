/* A hunted program has usually been rebuilt in place since it failed. */
#pragma once

#include "controller/investigate/repro_source.h"

/* If FAILURE's has, KEPT names the copy that was kept with its core. Otherwise it is empty. */
bool kept_program_find(Farm *farm, const StoredFailure *failure, Hash *kept, GError **error);

/* If there is such a copy, this extracts it and sets PATH. */
bool kept_program_restore(Farm *farm, const StoredFailure *failure, char **path, GError **error);
