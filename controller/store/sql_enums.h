/* Names for the enum values that SQL text spells out. They are literals, not bound arguments, since
 * SQLite uses a partial index only when the query repeats the index's condition. */
#pragma once

#include "jobs/run.h"
#include "workers/run_report.h"

#define SQL_OUTCOME_PASS "0"
#define SQL_OUTCOME_SKIP "5"
#define SQL_OUTCOME_INFRA "6"
#define SQL_PURPOSE_SEARCH "0"
#define SQL_ARTIFACT_LOG "0"
#define SQL_ARTIFACT_CORE "1"
#define SQL_ARTIFACT_CRASH_FILE "2"
#define SQL_ENGINE_IMPORTED "-1" /* In `sightings`, for a run that no engine of ours made. */

G_STATIC_ASSERT(OUTCOME_PASS == 0 && OUTCOME_SKIP == 5 && OUTCOME_INFRA == 6);
G_STATIC_ASSERT(PURPOSE_SEARCH == 0);
G_STATIC_ASSERT(ARTIFACT_LOG == 0 && ARTIFACT_CORE == 1 && ARTIFACT_CRASH_FILE == 2);
