/* Tells death tests from bugs, among the crashes of a test program's children.
 *
 * A death test crashes its child in every run that passes, and a bug only now and then. So this
 * counts the passing runs of one job, and how many of them had each crash. A crash is known by its
 * signature, which takes unwinding its core. That is slow, so it is skipped for a run whose
 * children died of the same signals, as many times each, as in the last run that had only death
 * tests. */
#pragma once

#include "workers/processes/crash_list.h"

typedef struct DeathTests DeathTests;

DeathTests *death_tests_new(void);
void death_tests_free(DeathTests *tests);

typedef struct {
    bool passed; /* But for these crashes. */
    bool plain;  /* Stalls make rare crashes common, so a run with stalls is not counted. */
    uint64_t seed;
    char *(*signature)(const Crash *crash, void *data);
    void *data;
} DeathTestRun;

/* Sets `expected` in those of the run's CRASHES that are death tests, and counts the run. */
void death_tests_mark(DeathTests *tests, GPtrArray *crashes, const DeathTestRun *run);
