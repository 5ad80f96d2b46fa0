/* Without -test.v, a Go test program prints only PASS, even when all of its tests skip. */
#pragma once

#include "jobs/job.h"

/* PATH is the guest's, and may start at the job's folder. */
bool go_test_is_program(const Job *job, const char *path);

/* Whether any of WORDS has -test.v, be it only to turn it off. */
bool go_test_sets_verbosity(GStrv words);

/* Adds -test.v after each Go test program that JOB's command starts, unless it sets that itself. */
void go_test_make_verbose(Job *job);
