/* A worker reports any error of the dynamic loader as an infra error, since the image may lack a
 * library. Only the controller knows what the project builds, and so when the fault is the
 * commit's.
 */
#pragma once

#include "controller/run/target.h"

/* Makes REPORT a failure if it says that a library of the project's own, or a symbol or version
 * from one, is missing. */
void load_failure_blame(const Target *target, RunReport *report);
