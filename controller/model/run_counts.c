#include "controller/model/run_counts.h"

STRUCT_TYPE(RunCounts, run_counts, FIELD(RunCounts, runs), FIELD(RunCounts, passed),
            FIELD(RunCounts, failed), FIELD(RunCounts, skipped), FIELD(RunCounts, infra_errors));

void run_counts_add(RunCounts *counts, Outcome outcome)
{
    counts->runs++;
    counts->passed += outcome == OUTCOME_PASS;
    counts->failed += outcome_is_failure(outcome);
    counts->skipped += outcome == OUTCOME_SKIP;
    counts->infra_errors += outcome == OUTCOME_INFRA;
}
