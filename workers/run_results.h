/* Gathers what a run said about its own cases. */
#pragma once

#include "jobs/results/cases.h"
#include "workers/engine/execution.h"

/* The cases in the results files that RULES name, or in OUTPUT. NULL if the run neither has nor
 * should have any. */
Results *run_results_read(const OutcomeRules *rules, const Execution *execution, GBytes *output);
