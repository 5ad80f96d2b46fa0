/* A bisection's progress or answer. As JSON, it is what `farm bisect --json` prints and what the
 * store keeps. */
#pragma once

#include "base/struct_type.h"
#include "controller/model/bisect/verdict.h"
#include "controller/model/ids.h"

typedef struct {
    int64_t runs;
    int64_t builds;
    double seconds;
} BisectionCost;

/* Of `runs` runs that either passed or showed the failure, `hits` showed it. */
typedef struct {
    int64_t hits;
    int64_t runs;
} BisectionHits;

typedef struct {
    BisectionHits counts;
    char *commit;
    char *repository; /* NULL if the project has only one. */
    char *subject;
    char *author;
    double probability; /* That this is the commit sought. */
    char *problem;      /* Why it cannot be tested; NULL if it can. */
} BisectionCommit;
DECLARE_STRUCT_TYPE(BisectionCommit, bisection_commit)

typedef enum {
    REVERT_NOT_TRIED,
    REVERT_IMPOSSIBLE, /* It does not apply, or cannot be tested. */
    REVERT_UNCLEAR,
    REVERT_CONFIRMS,
    REVERT_DOES_NOT_CONFIRM,
    REVERT_RESULT_COUNT,
} RevertResult;

const char *revert_result_name(RevertResult result);

/* The test of the newer end with the culprit reverted. */
typedef struct {
    BisectionHits counts;
    int64_t builds;
    double seconds;
    RevertResult result;
    char *problem;
} RevertCheck;

/* The check that the answer is still in effect at the newer end. */
typedef struct {
    BisectionCost cost;
    int commits; /* Between the answer and the newer end. */
    int checked; /* Those of them that were seen to behave like the newer end. */
} LaterCheck;

/* A commit that had the same effect as the answer, until a later one undid it. */
typedef struct {
    char *commit;
    char *subject;
    char *undone_at; /* A commit on which it no longer has that effect. */
} UndoneChange;
DECLARE_STRUCT_TYPE(UndoneChange, undone_change)

typedef struct {
    char *repository; /* NULL if the project has only one. */
    char *subject;
    char *author;
    BisectionCommit parent;
    RevertCheck revert;
    GStrv branches; /* Those that contain the culprit. */
    GStrv tags;
    BisectionHits with; /* On all tested commits that contain the culprit. */
    BisectionHits without;
} CulpritDetails;

typedef struct {
    BisectionCost cost; /* Leaves out `ends`, `later` and the revert. */
    char *culprit;      /* The commit that was sought; NULL unless the verdict is BISECT_FOUND. */
    double confidence;  /* The probability of the likeliest commit. */
    BisectVerdict verdict;
    bool finished;
    bool fix;           /* The commit sought ended the failure, instead of bringing it in. */
    BisectionCost ends; /* Of checking `bad` and `good`. */
    char *bad;
    char *good; /* NULL if none is known. */
    double seconds_left;
    GPtrArray *candidates;   /* The likeliest BisectionCommits, oldest first. */
    GPtrArray *tested;       /* BisectionCommits, oldest first. */
    int remaining;           /* The number of candidates, which may be more than are listed. */
    CulpritDetails *details; /* NULL if `culprit` is. */
    LaterCheck *later;       /* NULL if there is no answer yet, or it was stored unchecked. */
    GPtrArray *undone;       /* UndoneChanges, oldest first. */
    char *summary;           /* Completes "The failure was ...". */
    ClusterId cluster;       /* 0 when a command is bisected. */
    char *cell;              /* "test/arch/config"; NULL when a command is bisected. */
} BisectionReport;
DECLARE_STRUCT_TYPE(BisectionReport, bisection_report)

BisectionReport *bisection_report_from_json(const json_t *json, GError **error);

/* Its candidates, the likeliest first. The list borrows them. */
GPtrArray *bisection_report_likeliest(const BisectionReport *report);

/* Each is NULL, and is left out of JSON, if that search has not been started. */
typedef struct {
    BisectionReport *bisection; /* For the commit that brought the cluster in. */
    BisectionReport *fix;       /* For the commit that ended it. */
} ClusterBisections;
DECLARE_STRUCT_TYPE(ClusterBisections, cluster_bisections)
