#include "controller/stalls/coverage.h"

#include "workers/stalls/trace.h"

DECLARE_STRUCT_TYPE(WayCoverage, way_coverage)
STRUCT_TYPE(WayCoverage, way_coverage, FIELD(WayCoverage, tried), FIELD(WayCoverage, left));

#define WAY_FIELD(name) STRUCT_FIELD(Coverage, name, WayCoverage, way_coverage_type)
STRUCT_TYPE(Coverage, coverage, WAY_FIELD(in_calls), WAY_FIELD(between_uses), WAY_FIELD(at_locks),
            WAY_FIELD(at_accesses), WAY_FIELD(further), FIELD(Coverage, finished),
            FIELD(Coverage, cut_short), FIELD(Coverage, reached_end));

void coverage_add(Coverage *coverage, GBytes *trace)
{
    g_autoptr(StallTrace) scout = stall_trace_decode(trace, MAX_POINTS);
    WayCoverage *const ways[WAY_FINISH] = {
        [WAY_CALL] = &coverage->in_calls, [WAY_REPEAT] = &coverage->between_uses,
        [WAY_LOCK] = &coverage->at_locks, [WAY_ACCESS] = &coverage->at_accesses,
        [WAY_PAIR] = &coverage->further,  [WAY_NESTED] = &coverage->further,
        [WAY_STATE] = &coverage->further};

    if (!scout)
        return;
    for (Way way = 0; way < WAY_FINISH; way++)
        ways[way]->left = 0;
    for (Way way = 0; way < WAY_FINISH; way++) {
        ways[way]->tried += (uint32_t)scout->scout.branches[way];
        ways[way]->left += (uint32_t)scout->scout.skipped[way];
    }
    coverage->finished += (uint32_t)scout->scout.branches[WAY_FINISH];
    coverage->cut_short += (uint32_t)scout->scout.cut_short;
    coverage->reached_end |= scout->scout.ending == SCOUT_REACHED_END;
}

int64_t coverage_tried(const Coverage *coverage)
{
    return coverage->in_calls.tried + coverage->between_uses.tried + coverage->at_locks.tried +
           coverage->at_accesses.tried + coverage->further.tried;
}
