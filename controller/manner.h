/* How a cell's next search run is made: its timeout, whether it starts warm, and whether it is
 * stalled. One for each cell; it outlives the cell's builds. */
#pragma once

#include "controller/store/history.h"

typedef struct {
    uint32_t runs;
    uint32_t failed;
} Tries;

typedef struct {
    Micros longest_pass;
    bool has_hung;
    bool cold;
    uint32_t plain_turns;
    float stall_credit;
    Tries tries[2]; /* Of plain runs that tested: cold, then warm. */
} Manner;

Manner manner_from(const CellHistory *history);

/* Whether this turn is one of the SHARE that are stalled. With PLAIN_FIRST, a cell's first is not.
 */
bool manner_wants_stalls(Manner *manner, double share, bool plain_first);

/* Sets SPEC's timeout, grace and warm start. PATIENT lets the timeout grow beyond the user's. */
void manner_apply(Manner *manner, RunSpec *spec, bool patient);

/* True when it has just found that the cell's warm and cold runs disagree. */
bool manner_learn(Manner *manner, const RunSpec *spec, const RunResult *result);
