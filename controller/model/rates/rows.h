/* Failure rates, as the store sums them and as tables, charts and exports show them. */
#pragma once

#include "base/stats.h"
#include "base/struct_type.h"
#include "controller/model/rates/query.h"
#include "jobs/job.h"

typedef struct {
    char *sha; /* NULL for existing binaries, which have no commit. */
    char *subject;
} RateCommit;
DECLARE_STRUCT_TYPE(RateCommit, rate_commit)

typedef struct {
    char *name;
    bool flagged;
} RateWorker;
DECLARE_STRUCT_TYPE(RateWorker, rate_worker)

typedef enum {
    RATE_UNCHANGED, /* As far as its runs can tell. */
    RATE_ROSE,
    RATE_FELL,
    RATE_CHANGE_COUNT,
} RateChange;

const char *rate_change_name(RateChange change);

/* How one row's rate has gone over commits and days. */
typedef struct {
    RateChange change; /* The latest that is significant. */
    char *text;        /* "rose from 8% to 67%", or "no clear change". */
    GArray *runs;      /* int64_t, for each of a few spans of time, the oldest first. */
    GArray *failed;
} RateTrend;
DECLARE_STRUCT_TYPE(RateTrend, rate_trend)

/* The runs of one group. A member that the rows are not grouped by is NULL, ARCH_COUNT or
 * ENGINE_COUNT, and is left out of JSON. */
typedef struct {
    char *day; /* "2027-01-31" */
    RateCommit *commit;
    char *test;
    Arch arch;
    char *config;
    char *flavour;
    RateWorker *worker;
    EngineKind engine; /* Only in a RateStudy's cells. */
    bool imported;     /* The same. The runs were made elsewhere, so they have no engine. */

    bool stalls;
    int64_t runs;
    int64_t failed;
    Interval interval;
    RateTrend *trend; /* Only after rates_add_trends(). */
} RateRow;
DECLARE_STRUCT_TYPE(RateRow, rate_row)

/* A row with these counts and their interval, not yet grouped by anything. */
RateRow *rate_row_new(bool stalls, int64_t runs, int64_t failed);

/* ROW's value for DIMENSION as text: a commit's sha, a worker's name. NULL if it has none. */
const char *rate_row_label(const RateRow *row, Dimension dimension);

/* Those of ROWS that are of runs with stalls, or else of plain runs. The list borrows them. */
GPtrArray *rate_rows_with_stalls(const GPtrArray *rows, bool stalls);

/* The answer to a RateQuery. */
typedef struct {
    unsigned by;     /* A bit for each Dimension. */
    GPtrArray *rows; /* RateRow */
    GStrv findings;  /* What the data supports saying. */
    GStrv notes;     /* What the rows or the findings leave out. */
    char *since;     /* The first and last day with runs that the query covers; NULL if none. */
    char *until;
} RateTable;
DECLARE_STRUCT_TYPE(RateTable, rate_table)

/* Where and when one cluster, or one test, fails. The lists have RateRows. */
typedef struct {
    GStrv findings;
    GPtrArray *cells;   /* The worst first. */
    GPtrArray *commits; /* The oldest first. For a cluster, only cells where it has failed count. */
    GPtrArray *days;    /* The same. */
    int64_t tests;      /* How many tests the rows cover. */
    bool partial;       /* It has failed in other tests too. */
} RateStudy;
DECLARE_STRUCT_TYPE(RateStudy, rate_study)
