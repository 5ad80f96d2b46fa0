/* The search of `run` and `hunt`, with what goes on around it: the follow-up tasks, and reloading
 * farm.toml when it changes. */
#pragma once

#include "controller/search/search.h"

/* Runs until a bound is reached or the user stops it, which is no error. A changed farm.toml takes
 * effect if it is valid. */
bool search_driver_run(Farm *farm, const SearchSpec *spec, Summary *summary, GError **error);
