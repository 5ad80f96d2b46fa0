/* A commit that does not build is a failure like any other. It is stored as one failed run, with no
 * job, of a test named BUILD_TEST, and so gets a cluster, alerts and a bisection. */
#pragma once

#include "controller/model/night.h"
#include "controller/run/summary.h"

/* Whether BUILD failed through the commit's fault. It may be NULL. */
bool build_failure_in(const Build *build);

/* Stores PRODUCT's failure, and adds it to SUMMARY with LOCK held. */
bool build_failure_record(Farm *farm, Product *product, Summary *summary, GMutex *lock,
                          Cancel *cancel, GError **error);

bool build_failure_is(const StoredFailure *failure);

/* Whether BUILD failed with the same error as FAILURE. */
bool build_failure_recurs(const StoredFailure *failure, const Build *build);
