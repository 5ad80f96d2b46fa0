/* A cell is one test, on one architecture, under one config, of one flavour. */
#pragma once

#include "base/clock.h"
#include "images/arch.h"

typedef struct {
    char *name;
    Micros timeout;
    bool timeout_given; /* By the user, and so not to be scaled. */
    double weight;
    bool quarantined;
} Test;

/* A stress configuration: a preset, several joined with _, or the user's own. */
typedef struct {
    char *name;
    GStrv env;       /* NAME=value, each setting once: matrix_job() adds its other spellings. */
    GStrv args;      /* For the test's program. */
    GStrv variables; /* The names in `env`, less those that only `default_env` sets. */
    GStrv programs;  /* Globs for the programs of the runtimes whose presets it has. */
    GStrv runtimes;  /* The names of those runtimes. */
    double weight;
} Config;

/* One way of building the project. There is always one; it is "default" if none is named. */
typedef struct {
    char *name;
    GStrv env;
} Flavour;

/* What its members point to lives as long as the project. */
typedef struct {
    const Test *test;
    Arch arch;
    const Config *config;
    const Flavour *flavour;
} Cell;

/* An architecture and a flavour. Each variant needs its own build of a commit. */
typedef struct {
    Arch arch;
    const Flavour *flavour;
} Variant;
