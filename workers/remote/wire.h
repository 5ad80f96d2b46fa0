/* What a worker and its controller say to each other. The worker only ever asks.
 *
 * POST /worker/sync is the whole conversation, and the heartbeat:
 *
 *   ->  {version, instance, serial, name, slots, archs, memory, builds, want, want_build, wait,
 *        holding: [lease], uploading, leaving, results: [{number, lease, stub, report}]}
 *   <-  {runs: [{lease, stub}], errands: [...], drop: [lease], wanted: [{number, run, keep}]}
 *
 * A lease that the worker no longer holds, and has no result for, is handed out again; so are all
 * of a worker's when it falls silent. Results are numbered, and sent in order until an answer
 * comes. The controller stores the last number in the transaction that stores the results, so each
 * counts exactly once, however often it is sent. A stub is the run's own description, and comes
 * back with the result, so that a controller which has restarted since can store it.
 *
 * GET /worker/job?key= gives a job, with its files named by hash, and GET /worker/content?hash=
 * each of those as a tarball. POST /worker/artifact and /worker/built take files back. */
#pragma once

#include "base/units.h"
#include "workers/run_report.h"

#define WIRE_PREFIX "/worker/"
/* Both ends must be one release, since they share the plugin's formats and the signatures. */
#define WIRE_VERSION FARM_VERSION "/1"

/* A worker that is silent for this long has lost its leases. */
#define WIRE_LEASE (30 * SECOND)

/* In bytes: one result, as JSON; a whole sync; and a compressed file or build. */
#define WIRE_LARGEST_RESULT (48 * MIB)
#define WIRE_LARGEST_SYNC (64 * MIB)
#define WIRE_LARGEST_UPLOAD (64 * GIB)
#define WIRE_MOST_SLOTS 4096

typedef uint64_t LeaseId;

/* The token in the file at PATH, less what an editor may have put around it. */
char *wire_read_token(const char *path, GError **error);

/* All but the job, which travels apart. */
json_t *wire_spec(const RunSpec *spec);
RunSpec *wire_to_spec(const json_t *json, Job *job);

/* All but the artifacts. */
json_t *wire_report(const RunReport *report);
/* NULL if it is not a report that a runner could have made. */
RunReport *wire_to_report(const json_t *json);

/* Whether JOB can run only where it was made: the host's root does not travel. */
bool wire_stays_local(const Job *job);

/* In a tarball that stands for one file, that file's name. */
#define WIRE_LONE_FILE ".farm-file"
