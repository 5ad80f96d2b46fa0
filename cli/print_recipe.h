/* The sections of `farm show` on suspects and stalls. */
#pragma once

#include "controller/report/cluster_report.h"

void print_recipe(const ClusterReport *report);
