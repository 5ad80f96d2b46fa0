/* The command that a step runs. */
#pragma once

#include "jobs/build/step_run.h"

/* The step's command. Where that names a file of the commit by way of $FARM_PROJECT, which would be
 * the copy in the user's checkout, this names the copy in the step's own. */
GStrv step_command(const StepRun *run);

/* Adds to PARTS a hash for each of those files. */
void step_command_hash_files(const StepRun *run, GStrvBuilder *parts);
