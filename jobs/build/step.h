/* Runs one step of a build, or the command that fetches one. */
#pragma once

#include "jobs/build/step_run.h"

/* Where it has the RepoSpec with this index checked out. */
char *build_step_checkout(const StepRun *run, unsigned index);

/* Makes ENTRY. A command that fails is recorded there, and is no error. */
bool build_step_run(const StepRun *run, CacheEntry *entry, Cancel *cancel, GError **error);
bool build_step_fetch(const StepRun *run, CacheEntry *entry, Cancel *cancel, GError **error);

/* Whether ENTRY must be made: it never was, or it failed and is worth another try. */
bool build_step_is_due(const StepRun *run, const CacheEntry *entry);
