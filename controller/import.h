/* Stores results that were made elsewhere. Each log, core or results file is one run. */
#pragma once

#include "controller/store/store.h"
#include "jobs/repo.h"
#include "triage/examine.h"

typedef struct {
    Arch arch; /* ARCH_COUNT to take only cores, which say their own. */
    const char *config;
    const char *flavour;
    const char *test;     /* NULL to name each run's test after its file. */
    const char *worker;   /* The machine that they ran on. */
    const Commit *commit; /* May be NULL. */
    Micros time;          /* 0 for each file's own. */
    bool failed;          /* Every log is of a failed run, whatever it says. */
} ImportSpec;

/* Returns {"runs", "passed", "failed", "skipped", "repeats", "clusters": [{"id", "title",
 * "count"}], "problems": [{"path", "error"}]}. A file that cannot be read is a problem, not an
 * error. */
json_t *import_paths(Store *store, const Examiner *examiner, const ImportSpec *spec,
                     const char *const *paths, GError **error);
