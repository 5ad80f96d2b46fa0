/* Finds calls of named functions in a replay. */
#pragma once

#include "controller/investigate/last_write/search.h"

/* The failing thread's last call of the FUNCTION that is in the module of FRAME. */
bool calls_find_last(WriteSearch *search, const Frame *frame, const char *function, DebugHit *call);

/* The last call of free() for BLOCK, by any thread, from BEGIN up to END. */
bool calls_find_free(WriteSearch *search, uint64_t block, Position begin, Position end,
                     DebugHit *call);
