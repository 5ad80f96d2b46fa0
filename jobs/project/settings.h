/* The keys of a test that go straight into its job.  */
#pragma once

#include "base/toml.h"
#include "jobs/job.h"

#define SETTINGS_KEYS                                                                              \
    "env", "pass_env", "folder", "files", "libvirt_uri", "cpu", "pass_codes", "skip_codes",        \
        "pass_patterns", "fail_patterns", "skip_patterns", "results", "case_pattern",              \
        "crash_files", "expected_crashes", "memory", "output", "disk", "processes"

/* Sets in JOB the keys that LAYER has, without filling in placeholders. LAYER may be NULL. `files`
 * and `env` are left to the caller. */
bool settings_apply(const Toml *layer, Job *job, GError **error);

/* Finds any mistake that applying LAYER, or running with it, would meet. */
bool settings_check(const Toml *layer, GError **error);

/* Adds the patterns of GIVEN to RULES. Its lists of codes, unless they are NULL, replace theirs. */
void settings_add_rules(const OutcomeRules *given, OutcomeRules *rules);
