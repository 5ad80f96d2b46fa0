/* Verifies a state folder. */
#pragma once

#include "base/cancel.h"

typedef struct {
    GPtrArray *problems; /* Sentences. */
    bool database_damaged;
    int64_t files;
    int64_t lost_files;
} CheckResult;

void check_result_clear(CheckResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CheckResult, check_result_clear)

/* Reads all of the database and every file that it refers to. With REPAIR, forgets the files that
 * are missing or damaged. Damage is reported in RESULT, and is not an error. */
bool check_state(const char *state, bool repair, CheckResult *result, Cancel *cancel,
                 GError **error);
