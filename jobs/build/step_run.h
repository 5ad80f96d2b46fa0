/* One step of one build, and what it is given. */
#pragma once

#include "jobs/build/cache.h"
#include "jobs/build/remote_build.h"
#include "jobs/project/build_spec.h"
#include "jobs/project/cell.h"

typedef struct {
    const GPtrArray *repos; /* A Repo for each RepoSpec. */
    const BuildSpec *build_spec;
    const char *state;
    Micros opened; /* When this farm process opened the project. */
    const BuildStep *step;
    const RemoteBuildRunner *runner; /* NULL to run it here. */
    Variant variant;
    const char *const *shas;   /* For each RepoSpec. */
    const char *const *inputs; /* FARM_OUT_NAME=folder, for each step that it needs. */
} StepRun;

/* What it compiles for. A shared step serves every architecture, so that is the host's. */
Arch step_run_arch(const StepRun *run);

/* NAME=value: the variables that farm.toml sets for it. */
GStrv step_run_own_env(const StepRun *run);

/* Its command, its container and the values of those variables, a line for each word. */
char *step_run_text(const StepRun *run);

/* NAME=value: those of the host's variables that it gets, and that count towards its key. */
GStrv step_run_host_env(const StepRun *run);

/* Its PATH. */
char *step_run_search_path(const StepRun *run);
