/* The sections of `farm show` on suspects and stalls. */
#pragma once

#include "controller/report/cluster_report.h"

/* The steps and the suspects, each after a blank line. */
void print_race(const ClusterReport *report);

/* Those, the stalls, and what the failure depends on. */
void print_recipe(const ClusterReport *report);
