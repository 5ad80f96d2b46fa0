/* A cluster as a bug report in Markdown, ready for a tracker. */
#pragma once

#include "controller/store/runs.h"

/* DOSSIER is what dossier_of_cluster() made of FAILURE. LOG, a path, may be NULL. */
char *bug_report(const json_t *dossier, const StoredFailure *failure, const char *log,
                 bool has_core);
