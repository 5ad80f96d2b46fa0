/* Executes runs one at a time, for one slot: picks the job's engine, keeps a few sessions open for
 * jobs that come again, judges each run and gathers its evidence. One thread uses it. */
#pragma once

#include "workers/engine/engine.h"
#include "workers/run_report.h"

typedef struct Runner Runner;

/* SCRATCH is a folder that is this runner's alone, made if need be and removed at the end. */
Runner *runner_new(const char *scratch);
/* The same, for one of several runners whose warm starts are to share TRANSLATIONS. */
Runner *runner_new_sharing(const char *scratch, TranslationSet *translations);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

/* A run that could not be made is a report too, with OUTCOME_INFRA. NULL means cancelled. */
RunReport *runner_run(Runner *runner, const RunSpec *spec, Cancel *cancel);

/* Readies the engine (our QEMU may have to be built), or fails, saying what is missing. Says once,
 * as a notice, what is lost on this host. Any thread may call it. */
bool runner_probe(const Job *job, EngineFeatures *features, Cancel *cancel, GError **error);

/* The run's command line, with its emulator if it has one, for showing to a user. Builds and checks
 * nothing. */
GStrv runner_command(const Job *job, uint64_t seed);
