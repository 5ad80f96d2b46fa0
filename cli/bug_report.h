/* A cluster as a bug report in Markdown, ready for a tracker. */
#pragma once

#include "controller/report/cluster_report.h"

/* REPORT must have an example. LOG is the path of that failure's log, and may be NULL. */
char *bug_report(const ClusterReport *report, const char *log, bool has_core);
