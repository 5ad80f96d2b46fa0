/* A cluster as a bug report in Markdown, ready for a tracker. */
#pragma once

#include "controller/store/runs.h"

/* DOSSIER is what cluster_report() made of FAILURE. LOG, a path, may be NULL. */
char *bug_report(const json_t *report, const StoredFailure *failure, const char *log,
                 bool has_core);
