/* Makes the target of a cell for a search, or records why the cell cannot be tested. Both may take
 * long, and any thread may call them. */
#pragma once

#include "controller/run/target.h"
#include "controller/search/setup_faults.h"

typedef struct {
    Farm *farm;
    SetupFaults *faults;
    const Cell *cell;
    EngineKind engine;
    Product *product;
    Cancel *cancel;
} CellSetup;

/* If the cell's image or engine cannot be set up, this fills in FAULT and leaves ERROR alone. ERROR
 * is for what ends the search. On a full disk, it waits for room. */
Target *cell_setup_make_target(const CellSetup *setup, SetupFault *fault, GError **error);

/* Stores one run with OUTCOME for a TARGET that has no job, and gives its report. */
RunReport *cell_setup_record_untested(const CellSetup *setup, const Target *target, Outcome outcome,
                                      GError **error);
