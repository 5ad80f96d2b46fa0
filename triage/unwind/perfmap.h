/* The names that a JIT compiler gives its code, in the form that `perf` reads. */
#pragma once

#include "triage/evidence.h"
#include "triage/unwind/address_space.h"

typedef struct PerfMap PerfMap;

/* The map that SPACE's source names, or the process's own. Empty if there is neither. */
PerfMap *perfmap_open(const AddressSpace *space);

/* Sets FRAME's function, if the map names ADDRESS, and its file and line if the name has them. */
void perfmap_name_frame(const PerfMap *map, uint64_t address, Frame *frame);
