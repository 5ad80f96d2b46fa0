/* The files that emulation needs inside a sandbox: the launcher and its settings, QEMU with the
 * host's libraries, the stall plugin with its board, and the files of warm starts. They have a
 * folder of their own, so that the guest's loader never finds QEMU's libraries, nor QEMU's loader
 * the guest's. */
#pragma once

#include "jobs/run.h"
#include "workers/engine/translations.h"
#include "workers/sandbox/agent_link.h"
#include "workers/stalls/board.h"

typedef struct EmulatorFiles EmulatorFiles;

/* Makes its files in SCRATCH, and adds them to PLAN, whose layout must be there already. */
EmulatorFiles *emulator_files_new(const Job *job, AgentPlan *plan, const char *scratch,
                                  TranslationSet *translations, Cancel *cancel, GError **error);
void emulator_files_free(EmulatorFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EmulatorFiles, emulator_files_free)

/* AGENT_FILES is the prefix that turns one of the agent's paths into one that this process can
 * open. */
bool emulator_files_prepare_run(EmulatorFiles *files, const char *agent_files, const RunSpec *spec,
                                Cancel *cancel, GError **error);
/* Whether the run that was last prepared starts warm. */
bool emulator_files_is_warm(const EmulatorFiles *files);
/* Once all its processes have ended: passes on what it had to translate. */
void emulator_files_end_run(EmulatorFiles *files);

StallBoard *emulator_files_board(const EmulatorFiles *files);
