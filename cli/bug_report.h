/* A cluster as a bug report in Markdown, ready for a tracker. */
#pragma once

#include "controller/report/cluster_report.h"

/* REPORT must have an example. */
char *bug_report(Store *store, const ClusterReport *report, bool has_core, bool has_replay);
