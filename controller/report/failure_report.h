/* One failure as it is shown. Which stacks to show, and what to call them, is decided here. */
#pragma once

#include "controller/model/race.h"
#include "controller/store/runs.h"

#define CORE_CUT_OFF_WARNING "The core was cut off, so stacks may be short or missing."
#define MANAGED_STACK_HEADING "Its managed stack"

/* A stack other than the failing one. Threads with equal stacks share one. */
typedef struct {
    char *heading;           /* "Thread 12 gc, running, and 3 like it" */
    const GPtrArray *frames; /* Frame. Never empty. */
    guint finding;           /* The index of the follow-on that printed it; otherwise 0. */
} OtherStack;

typedef struct {
    StoredFailure *failure;
    const char *engine;   /* Its name, or "imported". */
    GStrv command;        /* NULL for an imported result. */
    GPtrArray *artifacts; /* StoredArtifact */
    GStrv artifact_paths; /* Of each one's blob. */
    /* The last lines of its log, for a wrong exit; otherwise NULL. As secret as the log is. */
    char *log_tail;

    const Thread *failing_thread; /* May be NULL. */
    /* Its Frames. Without a stack, the location that the log names, if any. */
    GPtrArray *frames;
    GPtrArray *managed_frames; /* The same thread in the runtime's own language. May be empty. */
    const Frame *culprit;      /* One of `frames`, or NULL. */
    GPtrArray *other_stacks;   /* OtherStack: the cause's, then the core's, then the follow-ons'. */
    Frame logged_frame;        /* Holds that location. Its strings are borrowed. */
    guint racing_stacks; /* How many of the other stacks, at the front, are sides of the race. */
} FailureReport;

/* Takes FAILURE. RACE is of a run with SEED, and must outlive the report; it may be NULL. */
FailureReport *failure_report_new(Store *store, StoredFailure *failure, const Race *race,
                                  uint64_t seed, GError **error);
void failure_report_free(FailureReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FailureReport, failure_report_free)

/* The first kept file of that kind, or NULL. */
const StoredArtifact *failure_report_artifact(const FailureReport *report, ArtifactKind kind);

/* The "example", "frames" and "managed_frames" of `farm show --json`. REPORT may be NULL. */
json_t *failure_report_to_json(const FailureReport *report);
json_t *failure_report_frames_to_json(const FailureReport *report);
json_t *failure_report_managed_frames_to_json(const FailureReport *report);

/* "heap-use-after-free: READ of size 8": what went wrong, but not where. */
char *finding_text(const Finding *finding);

/* The same with ", at src/gc.c:12" if the log said where, and the method that a JIT was on. */
char *finding_text_with_location(const Finding *finding);

/* What went wrong, in one line: the first finding, or else how the run ended. May be NULL. */
char *failure_report_cause(const FailureReport *report);
