/* Delta debugging of a failing run's holds. */
#pragma once

#include "controller/investigate/checker.h"

/* Replaces *RUN, which failed, with ever shorter runs that fail too, while CHECKER has budget. Each
 * candidate gets one run. False if the run that it ends with is still held by rules. */
bool minimize_holds(Checker *checker, SteeredRun **run);

/* Replaces *RUN if it also fails with no hold at all. */
bool minimize_to_nothing(Checker *checker, SteeredRun **run);
