/* What the parts of one command share: the project, the store and the loop. controller/app/ opens
 * and closes it. */
#pragma once

#include "controller/run/activity.h"
#include "controller/store/store.h"
#include "jobs/build/builder.h"
#include "jobs/build/remote_build.h"

typedef struct Loop Loop;

typedef struct {
    int jobs;   /* Runs at once on this host: -1 for as many as keep every core busy. */
    bool chaos; /* Stalls may be used. */
    GStrv aim;  /* The modules, functions or lines to stall at; NULL for those of farm.toml. */
    bool cold;  /* No warm starts. */
} FarmOptions;

typedef struct {
    char *state;         /* The .farm folder; absolute. */
    const char *scratch; /* A folder in it for this process, gone when the process has ended. */
    Project *project;    /* NULL without a farm.toml. */
    Builder *builder;    /* NULL unless the project has a [build]. */
    Store *store;
    Loop *loop;
    Cancel *cancel; /* Triggered when the user says stop. */
    FarmOptions options;
    Micros opened;
    Activity *activity;
    const RemoteBuildRunner *workers; /* Set while remote workers may join. */
} Farm;

/* clock_wall(), but never before the farm was opened: a clock that is set back must not put a run
 * outside its night. */
Micros farm_now(const Farm *farm);

/* Lets remote workers take builds. Call it before anything runs, and with NULL when they are gone.
 */
void farm_set_workers(Farm *farm, const RemoteBuildRunner *workers);

/* Whether this host's own slots take such runs. */
bool farm_runs_here(const Farm *farm, EngineKind engine, Arch arch);

bool farm_uses_chaos(const Farm *farm);
