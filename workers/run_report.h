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
    ARTIFACT_KIND_COUNT,
} ArtifactKind;

const char *artifact_kind_name(ArtifactKind kind);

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
} RunFailure;

typedef struct {
    RunResult result;
    GPtrArray *failures;  /* Failure: at least one if the outcome is a failure, otherwise none. */
    GPtrArray *artifacts; /* Artifact: none for a pass. */
    GBytes *output;       /* NULL unless the RunSpec wants it. */
} RunReport;

RunReport *run_report_new(void);
/* Takes FD. */
void run_report_add_artifact(RunReport *report, ArtifactKind kind, const char *name, int fd);
/* Takes EVIDENCE. */
void run_report_add_failure(RunReport *report, const char *case_name, Evidence *evidence);
/* Reports are reference-counted: run_report_free() drops one reference. */
RunReport *run_report_ref(const RunReport *report);
void run_report_free(RunReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunReport, run_report_free)

/* Which of a run's files to keep. */
typedef enum {
    KEEP_NOTHING,
    KEEP_LOGS,
    KEEP_ALL,
} Keep;

/* The Artifacts that KEEP covers. The core comes last, so that it is never stored without the
 * binaries that are needed to read it. */
GPtrArray *run_report_artifacts_to_keep(const RunReport *report, Keep keep);
