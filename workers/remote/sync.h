/* The request and the answer of POST /worker/sync, as structs and as JSON.
 *
 * Each run or build that a worker is given has a lease. The controller hands it out again if a
 * request lists it neither as held nor among the results, or if the worker falls silent.
 *
 * A worker numbers its results, and sends them in order until it gets an answer. The controller
 * stores the last number in the same transaction as the results, so each counts exactly once,
 * however often it is sent. A result repeats the description of its run, so that a controller which
 * has restarted meanwhile can still store it. */
#pragma once

#include "base/struct_type.h"
#include "workers/remote/wire.h"

/* A RunSpec with its job named by key, and what the controller needs to store its result. */
typedef struct {
    char *job;
    Purpose purpose;
    uint64_t seed;
    Micros timeout;
    Micros grace;
    bool may_warm;
    char *stalls; /* In base 64; NULL for a plain run. */
    int64_t cell;
    int64_t commit;
} WireRunSpec;

typedef struct {
    LeaseId lease;
    WireRunSpec spec;
} WireRun;
DECLARE_STRUCT_TYPE(WireRun, wire_run)

WireRun *wire_run_new(LeaseId lease, const RunSpec *spec, int64_t cell, int64_t commit);
RunSpec *wire_run_to_spec(const WireRun *run, Job *job);

typedef struct {
    int64_t number;
    WireRun run;
    char *controller; /* The instance that handed the run out. */
    /* NULL if what arrived is not a report that a runner could have made. The request is not
     * refused for that, since the worker would send it for ever. Artifacts are sent apart. */
    RunReport *report;
} WireResult;

/* Takes RUN and REPORT. */
WireResult *wire_result_new(int64_t number, WireRun *run, const char *controller,
                            RunReport *report);
void wire_result_free(WireResult *result);

/* The bytes that REPORT takes up in a request. */
size_t wire_report_size(const RunReport *report);

typedef struct {
    char *path;
    Hash hash; /* Empty if what arrived is not a hash. */
} WireBuildInput;
DECLARE_STRUCT_TYPE(WireBuildInput, wire_build_input)

/* A RemoteBuild. Its paths are the controller's. */
typedef struct {
    LeaseId lease;
    GStrv argv;
    GStrv env;
    char *folder;
    Micros timeout;
    GPtrArray *inputs; /* WireBuildInput */
    char *out;
    char *cache;
} WireBuild;
DECLARE_STRUCT_TYPE(WireBuild, wire_build)

/* Asks for the files of the result with this number. The store keeps these too, as JSON, so the
 * members' names must not change. */
typedef struct {
    int64_t number;
    int64_t run;
    Keep keep;
} WantedFiles;
DECLARE_STRUCT_TYPE(WantedFiles, wanted_files)

typedef struct {
    char *instance; /* A UUID, new for each worker process. */
    int64_t serial; /* Counts its requests, from 1. */
    char *name;
    int64_t slots;
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it offers. */
    int64_t memory;
    bool builds;

    GPtrArray *results; /* WireResult */
    GArray *held;       /* LeaseId: the leases that it has, other than those of `results`. */
    bool uploading;
    bool leaving;

    int64_t runs_wanted;
    bool build_wanted;
    bool wait; /* It has nothing to do, so the answer may wait for a run to come up. */
} SyncRequest;

/* With empty lists. It does not own the results that are added to it. */
SyncRequest *sync_request_new(void);
void sync_request_free(SyncRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyncRequest, sync_request_free)

GBytes *sync_request_encode(const SyncRequest *request);
/* Every error is ERROR_USAGE, including a worker of another version. */
SyncRequest *sync_request_decode(GBytes *body, GError **error);

typedef struct {
    char *controller;  /* A UUID, new for each controller process. */
    GPtrArray *wanted; /* WantedFiles, in the order of the results. */
    GArray *cancelled; /* LeaseId */
    GPtrArray *builds; /* WireBuild */
    GPtrArray *runs;   /* WireRun */
} SyncAnswer;

/* With empty lists. */
SyncAnswer *sync_answer_new(const char *controller);
void sync_answer_free(SyncAnswer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyncAnswer, sync_answer_free)

json_t *sync_answer_to_json(const SyncAnswer *answer);
SyncAnswer *sync_answer_from_json(const json_t *json, GError **error);
