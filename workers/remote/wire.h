/* The protocol between a worker and its controller, for both sides. The worker makes every request:
 *
 *   POST /worker/sync      delivers results, asks for work and is the heartbeat (sync.h)
 *   GET  /worker/job       gives a job, with its files named by hash
 *   GET  /worker/content   gives one of those files or folders, as a tarball
 *   POST /worker/artifact  sends a log, core or binary of a failed run
 *   POST /worker/built     sends the output of a build */
#pragma once

#include "base/units.h"
#include "workers/run_report.h"

#define WIRE_PREFIX "/worker/"
/* Both ends must be one release, since they share the plugin's formats and the signatures. */
#define WIRE_VERSION FARM_VERSION "/2"

/* A worker that is silent for this long has lost its leases. */
#define WIRE_LEASE (30 * SECOND)

/* In bytes: one result, as JSON; a whole sync; and a compressed file or build. */
#define WIRE_LARGEST_RESULT (48 * MIB)
#define WIRE_LARGEST_SYNC (64 * MIB)
#define WIRE_LARGEST_UPLOAD (64 * GIB)
#define WIRE_MOST_SLOTS 4096

/* A single file is sent as a tarball that holds it under this name. */
#define WIRE_LONE_FILE ".farm-file"

/* Identifies one run or build that has been handed to one worker. */
typedef uint64_t LeaseId;

/* The token in the file at PATH, without any byte order mark or surrounding white space. */
char *wire_read_token(const char *path, GError **error);

/* Whether JOB's image is this host's own root folder, which is never sent to a worker. */
bool wire_stays_local(const Job *job);

/* The answer to /worker/job. With CACHED_IMAGE, the image's hash is that of its tree of files. All
 * other hashes are of tarballs. */
json_t *wire_job_to_json(const Job *job, bool cached_image);
Job *wire_job_from_json(const json_t *json, bool *cached_image, GError **error);

/* Each *_query() below gives the part of a URL after WIRE_PREFIX. Each *_parse() reads it back from
 * PARAMETERS, the query as an object of strings, and borrows its strings from that. */

char *wire_job_query(const char *key);
const char *wire_job_parse(const json_t *parameters);

char *wire_content_query(const Hash *hash);
bool wire_content_parse(const json_t *parameters, Hash *hash, GError **error);

typedef struct {
    int64_t run;
    ArtifactKind kind;
    Hash hash;
    const char *name;
} WireArtifact;

char *wire_artifact_query(const WireArtifact *artifact);
bool wire_artifact_parse(const json_t *parameters, WireArtifact *artifact, GError **error);

typedef struct {
    LeaseId lease;
    int status;
    bool timed_out;
} WireBuildResult;

char *wire_build_result_query(const WireBuildResult *result);
WireBuildResult wire_build_result_parse(const json_t *parameters);
