/* Runs jobs through a real runner, in a project folder that holds tests/programs/conduct.c. */
#pragma once

#include "workers/runner.h"

/* The project: a folder with conduct-ARCH for each architecture, and a .farm/secret. */
const char *fixture_folder(void);

/* Points JOB at a QEMU that has none of our hooks at work, as a user's own would not. */
void fixture_use_stock_qemu(Job *job);

/* An unsealed job in the default image, whose command is a shell-quoted line. In it, and in the
 * environment as $CONDUCT, @ stands for the architecture's conduct. */
Job *fixture_job(Arch arch, const char *command);

/* A runner whose scratch is in the project's .farm. */
Runner *fixture_runner(void);

/* Seals JOB and runs it cold with seed 7, with a timeout that only a hang reaches. */
RunReport *fixture_run(Runner *runner, Job *job);

/* The same, with SEED, and warm if it can be. */
RunReport *fixture_run_warm(Runner *runner, Job *job, uint64_t seed);

/* Cold, with a runner of its own. */
RunReport *fixture_run_once(Job *job);
RunReport *fixture_run_command(Arch arch, const char *command);

/* The text of the first artifact of this kind; NULL if there is none. */
char *fixture_artifact(const RunReport *report, ArtifactKind kind);

/* The thread of the first failure that has a frame in FUNCTION; NULL if there is none. */
const Thread *fixture_thread_in(const RunReport *report, const char *function);

/* Asserts the outcome, and that the reason holds REASON unless that is NULL. */
#define fixture_assert(report, outcome, reason) fixture_assert_at(G_STRLOC, report, outcome, reason)
void fixture_assert_at(const char *place, const RunReport *report, Outcome outcome,
                       const char *reason);

/* Adds the test NAME/ARCH for each architecture, which is its data. */
void fixture_add_for_each_arch(const char *name, GTestDataFunc test);
