/* How a cell's next search run is made: its timeout, whether it starts warm, and whether it is
 * stalled. One for each cell; it outlives the cell's builds. */
#pragma once

#include "controller/store/history.h"

typedef struct {
    uint32_t runs;
    uint32_t failed;
} FailureCount;

typedef struct {
    Micros longest_pass;
    Micros announced_timeout;
    bool has_hung;
    bool cold;
    uint32_t plain_runs;
    float stall_credit; /* Grows by the share at each run, and falls by 1 at each stalled one. */
    uint32_t plain_ended;
    Micros plain_time;
    Micros stalled_time;
    Micros plain_estimate;  /* The time of its last plain run; at first, its longest stalled one. */
    FailureCount counts[2]; /* Of plain runs that tested: cold, then warm. */
} CellTuning;

CellTuning cell_tuning_from(const CellHistory *history);

/* Whether this turn is one of the SHARE that are stalled. Outside a hunt, a cell's first is not. In
 * a hunt, so is any turn that would give plain runs more than a tenth of the time. */
bool cell_tuning_wants_stalls(CellTuning *tuning, double share, bool hunt);

/* Sets SPEC's timeout, grace and warm start. EXTEND_TIMEOUT lets the timeout grow for a slow
 * cell. */
void cell_tuning_apply(CellTuning *tuning, RunSpec *spec, bool extend_timeout);

/* What TIMEOUT has been extended to, when it first grows and each time that it has doubled.
 * Otherwise 0. */
Micros cell_tuning_timeout_to_announce(CellTuning *tuning, Micros timeout);

/* True when it has just found that the cell's warm and cold runs disagree. */
bool cell_tuning_learn(CellTuning *tuning, const RunSpec *spec, const RunResult *result);
