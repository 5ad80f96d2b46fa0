/* Tells a race from a program that only misses a deadline of its own when it is stalled. */
#pragma once

#include "controller/investigate/checker.h"

/* True if the time that FAILED_RUN's stalls took made it fail, and not the order of its threads. */
bool own_deadline_is_cause(Checker *checker, const SteeredRun *failed_run);
