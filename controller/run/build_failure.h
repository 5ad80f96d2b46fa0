/* A commit that does not build is a failure like any other. It is stored as one failed run, with no
 * job, of a test named BUILD_TEST, and so gets a cluster, alerts and a bisection. */
#pragma once

#include "controller/model/night.h"
#include "controller/run/summary.h"

/* Whether PRODUCT failed to build through the fault of its commit, SHA. A missing system header or
 * library is the host's fault, unless an ancestor has been built here. */
bool build_failure_in(Farm *farm, const char *sha, const Product *product);

/* Stores the failure of PRODUCT, which is of the commit SHA, and adds it to SUMMARY with LOCK held.
 */
bool build_failure_record(Farm *farm, const char *sha, Product *product, Summary *summary,
                          GMutex *lock, Cancel *cancel, GError **error);

/* The latest ancestor of SHA that is known to build for FAILURE's variant; NULL if none is. */
char *build_failure_last_good(Farm *farm, const StoredFailure *failure, const char *sha);

/* Whether BUILD failed with the same error as FAILURE. */
bool build_failure_recurs(const StoredFailure *failure, const Build *build);
