/* This host's slots: takes their work from the loop, and stores their reports.
 *
 * Runs that sleep, in our stalls or by themselves, would leave cores idle. So unless the user fixes
 * the number, there are several slots for each core, and as many are let in as it takes to use the
 * processors. */
#pragma once

#include "controller/run/loop.h"

typedef struct LocalSlots LocalSlots;

LocalSlots *local_slots_start(Loop *loop, Store *store, int jobs, const char *scratch);

/* Lets more slots in, or fewer. Called a few times a second, by one thread at a time. */
void local_slots_adjust(LocalSlots *local);

/* The slots that JOBS comes to at first. */
int local_slots_width(int jobs);

/* A bit for each architecture that this host runs with ENGINE. */
unsigned local_slots_archs(EngineKind engine);

void local_slots_stop(LocalSlots *local);
