/* This host's slots: takes their work from the loop, and stores their reports.
 *
 * Runs that sleep, in our stalls or by themselves, would leave cores idle. So unless the user fixes
 * the number with -j, there are several slots for each core, and as many of them are enabled as it
 * takes to keep the cores busy. */
#pragma once

#include "controller/run/loop.h"

typedef struct LocalSlots LocalSlots;

/* Adds them to the farm's loop. The farm's `jobs` must not be 0. */
LocalSlots *local_slots_start(const Farm *farm);

/* Call loop_close() first, which wakes the slots that are waiting for work. */
void local_slots_stop(LocalSlots *local);
