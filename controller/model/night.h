/* What the search runs of one night, or of any span of time, came to. */
#pragma once

#include "controller/model/flagged_worker.h"
#include "controller/model/news.h"
#include "controller/model/run_counts.h"

typedef int64_t NightId;

typedef enum {
    NIGHT_RUNNING,
    NIGHT_FINISHED, /* Also if it was asked to stop. */
    NIGHT_KILLED,
    NIGHT_STATE_COUNT,
} NightState;

const char *night_state_name(NightState state);

/* One `farm run`, as it is listed. */
typedef struct {
    NightId id;
    Micros started;
    Micros ended; /* 0 while it runs. */
    NightState state;
    char *headline; /* These two are its report's, once that is final. */
    int64_t runs;
} NightSummary;
DECLARE_STRUCT_TYPE(NightSummary, night_summary)

/* The cells that went untested for one reason. */
typedef struct {
    char *reason;
    int64_t count;
    GStrv cells; /* The names of up to a thousand. */
} UntestedGroup;
DECLARE_STRUCT_TYPE(UntestedGroup, untested_group)

typedef struct {
    RunCounts counts;
    GPtrArray *untested; /* UntestedGroup */
} NightCoverage;
DECLARE_STRUCT_TYPE(NightCoverage, night_coverage)

/* The test under which a commit's failure to build is stored. */
#define BUILD_TEST "(build)"

#define NIGHT_NO_TURN "the run ended before its turn"

typedef struct {
    char *test;
    int64_t runs; /* Those that passed or failed. */
    double seconds;
    bool quarantined;
    char *untested; /* Why one of its cells could not be tested, or NULL. */
    GStrv clusters; /* The ids of those that it failed with. */
} NightTest;
DECLARE_STRUCT_TYPE(NightTest, night_test)

typedef struct {
    char *test;
    bool fit; /* It has passed often enough to leave quarantine. */
    char *text;
} QuarantinedTest;
DECLARE_STRUCT_TYPE(QuarantinedTest, quarantined_test)

/* The report's lists of clusters, in the order that they are shown. */
typedef enum {
    NIGHT_NEW,
    NIGHT_WORSE,
    NIGHT_CULPRITS,
    NIGHT_GONE,
    NIGHT_KNOWN,
    NIGHT_SECTION_COUNT,
} NightSection;

const char *night_section_title(NightSection section);

enum {
    NIGHT_LISTED = 25,     /* How many clusters of one section are shown to people. */
    NIGHT_CELLS_NAMED = 5, /* And how many of the cells that went untested for one reason. */
};

/* Text, Markdown, HTML, JUnit and JSON are all made from this. Its JSON is also its stored form. */
typedef struct {
    char *project;      /* May be NULL. */
    NightId night;      /* 0 if it is of a span of time, */
    NightState state;   /* and then this is NIGHT_STATE_COUNT. */
    int64_t unreviewed; /* Clusters that may have got worse or gone, unnoticed. */
    Micros since;
    Micros until;
    char *headline;
    NightCoverage *coverage;
    GPtrArray *sections[NIGHT_SECTION_COUNT]; /* NewsItem */
    GPtrArray *quarantine;                    /* QuarantinedTest, those that are fit first. */
    GPtrArray *flagged_workers;               /* FlaggedWorker */
    GPtrArray *tests; /* NightTest. Only JUnit lists them, so they are read on demand. */
} NightReport;
DECLARE_STRUCT_TYPE(NightReport, night_report)

/* Whether any run passed or failed. */
bool night_report_tested_anything(const NightReport *report);

/* "2 new, 0 worse, 1 gone, 5 known, 0 culprits" */
char *night_report_headline(const NightReport *report);

/* Which clusters make a night a failed one. Each choice includes those before it. Ignored clusters,
 * quarantined tests and flagged workers never fail a night. A broken build leaves cells untested,
 * so while its cluster is open it fails the night as a new cluster does. */
typedef enum {
    FAIL_ON_NEVER,
    FAIL_ON_NEW,
    FAIL_ON_WORSE,
    FAIL_ON_ANY,
} FailOn;

bool fail_on_parse(const char *text, FailOn *fail_on, GError **error);

/* The NewsItems that fail the night, keyed by a pointer to their ClusterId. It borrows them. */
GHashTable *night_report_failing_clusters(const NightReport *report, FailOn fail_on);
