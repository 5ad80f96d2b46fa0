/* A project, its store and its machinery, as one command has them open. */
#pragma once

#include "controller/store/store.h"
#include "jobs/build.h"

typedef struct Loop Loop;

typedef struct {
    char *state;      /* The .farm folder; absolute. */
    char *scratch;    /* A folder in it for this process, gone when the process has ended. */
    Project *project; /* NULL without a farm.toml. */
    Builder *builder; /* NULL unless the project has a [build]. */
    Store *store;
    Loop *loop;
    Cancel *cancel; /* Triggered when the user says stop. */
} Farm;

typedef struct {
    int jobs;   /* Runs at once on this host: -1 for as many as keep every core busy. */
    bool chaos; /* Stalls may be used. */
} FarmOptions;

/* Opens the farm in the current folder. Takes PROJECT, which may be NULL. */
Farm *farm_open(Project *project, const FarmOptions *options, Cancel *cancel, GError **error);
void farm_close(Farm *farm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Farm, farm_close)

bool farm_uses_chaos(const Farm *farm);
