/* The worker loop: threads that each take a run from a source, execute it and hand back the
 * report. The controller is the source for local slots, and HTTP for remote ones. */
#pragma once

#include "base/cancel.h"
#include "workers/run_report.h"

/* The source may embed this in a larger record of its own. */
typedef struct {
    RunSpec *spec;
    Cancel *cancel;
} Work;

typedef struct WorkSource WorkSource;
struct WorkSource {
    /* Waits for work for this slot. NULL ends the slot. */
    Work *(*take)(WorkSource *source, int slot);

    /* Takes WORK back. REPORT is only lent, and is NULL if the run was cancelled. */
    void (*finish)(WorkSource *source, Work *work, RunReport *report);
};

typedef struct Slots Slots;

/* Each slot gets a folder in SCRATCH. */
Slots *slots_start(WorkSource *source, int count, const char *scratch);

/* Waits for every slot to end, and frees SLOTS. */
void slots_join(Slots *slots);
