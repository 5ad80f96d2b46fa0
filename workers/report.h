/* All that a worker has to say about one run. */
#pragma once

#include "jobs/run.h"
#include "triage/evidence.h"

/* Stored by value: add only at the end. */
typedef enum {
    ARTIFACT_LOG,
    ARTIFACT_CORE,
    ARTIFACT_CRASH_FILE, /* The runtime's own report, a results file, a perf map. */
    ARTIFACT_EXE,        /* The program that the core is of. */
    ARTIFACT_LIBRARY,    /* One that it had loaded, from outside a cached image. */
} ArtifactKind;

/* A file that may be worth keeping. The report holds it open, so it outlives the run's folder. */
typedef struct {
    ArtifactKind kind;
    char *name; /* The guest's path for a program or library; otherwise a file name. */
    int fd;
} Artifact;

/* One way in which a run failed. A run with a results file can have several. */
typedef struct {
    char *case_name; /* NULL if it is the whole test's. */
    Evidence *evidence;
} Failure;

typedef struct {
    RunResult result;
    GPtrArray *failures;  /* Failure: at least one if the outcome is a failure, otherwise none. */
    GPtrArray *artifacts; /* Artifact: none for a pass. */
} Report;

Report *report_new(void);
/* Takes FD. */
void report_add_artifact(Report *report, ArtifactKind kind, const char *name, int fd);
/* Takes EVIDENCE. */
void report_add_failure(Report *report, const char *case_name, Evidence *evidence);
/* Reports are counted: each reference is given up with report_free(). */
Report *report_ref(const Report *report);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* How much of a run's files is worth the disk and the time. */
typedef enum {
    KEEP_NOTHING,
    KEEP_LOGS,
    KEEP_ALL,
} Keep;

/* The Artifacts that KEEP covers. The core comes last, so that one which is kept has its binaries.
 */
GPtrArray *report_artifacts_to_keep(const Report *report, Keep keep);
