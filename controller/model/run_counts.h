/* A number of runs, by how they ended. */
#pragma once

#include "base/struct_type.h"
#include "jobs/run.h"

typedef struct {
    int64_t runs;
    int64_t passed;
    int64_t failed;
    int64_t skipped;
    int64_t infra_errors;
} RunCounts;
DECLARE_STRUCT_TYPE(RunCounts, run_counts)

void run_counts_add(RunCounts *counts, Outcome outcome);
