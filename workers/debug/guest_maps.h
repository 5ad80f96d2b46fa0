/* The memory mappings of a debugged process. */
#pragma once

#include "workers/debug/debuggee.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    char path[]; /* Empty if it is of no file. */
} GuestMapping;

/* GuestMapping, of the process that has stopped. */
GPtrArray *guest_maps_read(Debuggee *debuggee);
/* NULL if there is none. */
const GuestMapping *guest_maps_find(const GPtrArray *maps, uint64_t address);
/* Where the byte at OFFSET of the file at PATH is first mapped; 0 if it is not. */
uint64_t guest_maps_address(const GPtrArray *maps, const char *path, uint64_t offset);
