/* Stores results that were made elsewhere. Each log, core or results file is one run. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/store.h"
#include "jobs/git/repo.h"
#include "triage/input/examine.h"

typedef struct {
    Arch arch; /* ARCH_COUNT to take only cores, which say their own. */
    const char *config;
    const char *flavour;
    const char *test;     /* NULL to name each run's test after its file. */
    const char *worker;   /* The machine that they ran on. */
    const Commit *commit; /* May be NULL. */
    Micros time;          /* 0 for each file's own. */
    ExamineAs claim;      /* What the user knows of how the runs ended. */
} ImportSpec;

typedef struct {
    ClusterId id;
    char *title;
    int64_t count; /* Its failures in this import. */
} ImportedCluster;
DECLARE_STRUCT_TYPE(ImportedCluster, imported_cluster)

/* A file that could not be read. */
typedef struct {
    char *path;
    char *error;
} ImportProblem;
DECLARE_STRUCT_TYPE(ImportProblem, import_problem)

typedef struct {
    int64_t runs;
    int64_t passed;
    int64_t failed;
    int64_t skipped;
    int64_t undecided;   /* Skipped because the log does not say how the run ended. */
    int64_t repeats;     /* Left out, since they had been imported before. */
    GPtrArray *clusters; /* ImportedCluster */
    GPtrArray *problems; /* ImportProblem */
} ImportResult;
DECLARE_STRUCT_TYPE(ImportResult, import_result)

/* A file that cannot be read is listed in the result, and is no error. */
ImportResult *import_paths(Store *store, const Examiner *examiner, const ImportSpec *spec,
                           const char *const *paths, GError **error);
