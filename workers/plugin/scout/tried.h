/* The keys of the branches that have been made, by this scout and by those before it. A key is a
 * hash, so now and then a branch is taken for another. */
#pragma once

#include "workers/plugin/plugin.h"

void tried_start(void);
bool tried_has(Way way, uint32_t key);
/* False if it was there already. Those of the ways that have no end are for this scout alone. */
bool tried_add(Way way, uint32_t key);

static inline uint32_t tried_key(uint64_t a, uint64_t b)
{
    return (uint32_t)random_mix(a * 0x9e3779b97f4a7c15U + b);
}

/* Notes a switch that there is no time for. False if it has been noted before. */
bool tried_skip(uint32_t key);
