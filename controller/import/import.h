/* Stores results that were made elsewhere. Each log, core or results file is one run. */
#pragma once

#include "controller/store/store.h"
#include "jobs/git/repo.h"
#include "triage/input/examine.h"

/* What the user knows of how the logs' runs ended. */
typedef enum {
    IMPORT_AS_LOGGED,
    IMPORT_PASSED, /* Unless the log shows a failure, or that no test ran. */
    IMPORT_FAILED, /* Whatever the log says. */
} ImportClaim;

typedef struct {
    Arch arch; /* ARCH_COUNT to take only cores, which say their own. */
    const char *config;
    const char *flavour;
    const char *test;     /* NULL to name each run's test after its file. */
    const char *worker;   /* The machine that they ran on. */
    const Commit *commit; /* May be NULL. */
    Micros time;          /* 0 for each file's own. */
    ImportClaim claim;
} ImportSpec;

/* Returns {"runs", "passed", "failed", "skipped", "undecided", "repeats", "clusters": [{"id",
 * "title", "count"}], "problems": [{"path", "error"}]}. A file that cannot be read is a problem,
 * not an error. The undecided are those of the skipped that a claim would settle. */
json_t *import_paths(Store *store, const Examiner *examiner, const ImportSpec *spec,
                     const char *const *paths, GError **error);
