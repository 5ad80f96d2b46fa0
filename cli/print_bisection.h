#pragma once

#include "controller/model/bisect/report.h"

void print_bisection(const BisectionReport *report);

/* Prints those that there are, each under a heading. */
void print_cluster_bisections(const ClusterBisections *bisections);
