/* One execution of a job: what is asked for, and how it ended. */
#pragma once

#include "jobs/job.h"
#include "jobs/load_error.h"

/* These two are stored by value: add only at the end. */
typedef enum {
    PURPOSE_SEARCH,
    PURPOSE_REPRO,
    PURPOSE_SHRINK,
    PURPOSE_BISECT,
    PURPOSE_VERIFY,
    PURPOSE_CROSS_CHECK,
    PURPOSE_COUNT,
} Purpose;

typedef enum {
    OUTCOME_PASS,
    OUTCOME_ASSERT,
    OUTCOME_CRASH,
    OUTCOME_HANG,
    OUTCOME_WRONG_EXIT, /* Also a fail pattern, a failed case or a limit exceeded. */
    OUTCOME_SKIP,
    OUTCOME_INFRA, /* The emulator's, the worker's or the host's fault. */
    /* It only looked for a failing order (workers/plugin/scout/scout.c). It is no run of the test,
     * and is neither counted nor stored as one. */
    OUTCOME_SCOUTED,
    OUTCOME_COUNT,
} Outcome;

const char *purpose_name(Purpose purpose);
const char *outcome_name(Outcome outcome);
bool outcome_is_failure(Outcome outcome);
/* A pass or a failure. */
bool outcome_tested(Outcome outcome);

typedef struct {
    Job *job;
    Purpose purpose;
    uint64_t seed; /* Below 2^31, so that any program can parse it. */
    Micros timeout;
    Micros grace;   /* Added to the timeout for as long as the run is still computing. */
    GBytes *stalls; /* The whole stall plan (workers/stalls/plan.h); NULL for a plain run. */
    bool may_warm;  /* May use earlier runs' translations, or a snapshot. */
    /* Unless 0, the run is being debugged (workers/debug/), and this names its socket. It starts
     * from its last snapshot that is not after the position `debug_from`. */
    uint64_t debug_key;
    uint64_t debug_from;
    bool wants_output; /* The report is to have all that it printed. Only on this host. */
} RunSpec;

/* Takes a reference to JOB. */
RunSpec *run_spec_new(Job *job, Purpose purpose, uint64_t seed, Micros timeout);
void run_spec_free(RunSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunSpec, run_spec_free)

/* One case of a test that has a results file. One that was never reached is OUTCOME_SKIP. */
typedef struct {
    char *name;
    Outcome outcome;
    char *message; /* With any stack trace. May be NULL. */
    char *quote;   /* The part of it that best says what went wrong, if that is known. */
    bool died;     /* It was a process of its own, and a signal killed it. */
} CaseResult;

void case_result_free(CaseResult *result);

typedef struct {
    Outcome outcome;
    char *reason;          /* Why it is not a pass, as a phrase: "exit status 3". */
    LoadError *load_error; /* If that is the cause of an infra error; otherwise NULL. */
    int exit_code;
    int signal; /* 0 if it exited. */
    Micros wall;
    Micros cpu;
    Micros stalled; /* The part of `wall` that our own stalls took. */
    int64_t peak_memory;
    bool warm;
    bool computing;   /* A hang that was still using the processor, and so may only be slow. */
    GPtrArray *cases; /* CaseResult; NULL without a results file. */
    GBytes *trace;    /* What the stall plugin saw and did; NULL for a plain run. */
} RunResult;

void run_result_clear(RunResult *result);
