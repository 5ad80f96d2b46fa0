/* What a command's scouts have tried, and what they have had to leave. */
#pragma once

#include "base/struct_type.h"

typedef struct {
    int64_t tried;
    int64_t left; /* By the last scout, for want of time. */
} WayCoverage;

typedef struct {
    WayCoverage in_calls;
    WayCoverage between_uses;
    WayCoverage at_locks;
    WayCoverage at_accesses;
    WayCoverage further; /* The same places again, and several switches in one order. */
    int64_t finished;    /* Of all those, the ones that were run to the program's end. */
    int64_t cut_short;   /* And the ones that came to a step which cannot be rolled back. */
    bool reached_end;    /* Some scout has searched as far as the end of a run. */
} Coverage;
DECLARE_STRUCT_TYPE(Coverage, coverage)

/* TRACE is a scout's. */
void coverage_add(Coverage *coverage, GBytes *trace);

int64_t coverage_tried(const Coverage *coverage);
