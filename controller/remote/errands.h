/* Builds that wait for a worker, or are out with one. Thread-safe. */
#pragma once

#include "controller/remote/shipping.h"
#include "jobs/errand.h"
#include "workers/remote/wire.h"

typedef struct Errands Errands;

Errands *errands_new(Shipping *shipping, const char *scratch);
void errands_free(Errands *errands);

/* For the builder. It waits until a worker has run the errand. */
const ErrandRunner *errands_runner(Errands *errands);

/* The description of one that is waiting, now out under LEASE; or NULL. */
json_t *errands_take(Errands *errands, LeaseId lease);

/* Whether the builder still waits for the one that is out under LEASE. */
bool errands_is_wanted(Errands *errands, LeaseId lease);

/* Has it wait for another worker, unless it has been delivered. */
void errands_release(Errands *errands, LeaseId lease);

/* TARBALL holds `out` and `log`. */
bool errands_deliver(Errands *errands, LeaseId lease, int status, bool timed_out, GBytes *tarball,
                     GError **error);
