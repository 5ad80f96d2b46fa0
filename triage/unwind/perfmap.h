/* The names that a JIT compiler gives its code, in the form that `perf` reads. */
#pragma once

#include "triage/unwind/address_space.h"

typedef struct PerfMap PerfMap;

/* The map that SPACE's source names, or the process's own in /tmp. Empty if there is neither. */
PerfMap *perfmap_open(const AddressSpace *space);

/* NULL if it names nothing there. */
char *perfmap_name(const PerfMap *map, uint64_t address);
