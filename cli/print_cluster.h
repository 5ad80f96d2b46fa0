#pragma once

#include "controller/report/cluster_report.h"

/* Unless ALL is set, long stacks and lists are cut short. */
void print_cluster(const ClusterReport *report, bool all);
