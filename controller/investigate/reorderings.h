/* Asks whether a failure needs a reordering of accesses, and which. */
#pragma once

#include "controller/investigate/checker.h"

/* Whether any access overtook another in RUN. */
bool reorderings_were_made(const SteeredRun *run);

/* *RUN failed, and its holds are listed. Replaces it with failing runs in which fewer accesses
 * overtake, or none. Then the last to overtake in a hold is one that the failure needs. */
void reorderings_minimize(Checker *checker, SteeredRun **run);

/* Whether RUN passes with the same holds but no reordering. It makes that one run even if the
 * budget is spent. */
bool reorderings_are_needed(Checker *checker, const SteeredRun *run);
