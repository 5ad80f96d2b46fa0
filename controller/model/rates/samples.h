/* The counts that the analysis works on: the runs of a few tests, and their hits. A hit is a run
 * that showed the failure being studied. The analysis reads nothing else, so it can be simulated.
 */
#pragma once

#include "base/clock.h"
#include "base/stats.h"
#include "controller/model/ids.h"
#include "jobs/job.h"

typedef enum {
    FACTOR_ARCH,
    FACTOR_CONFIG,
    FACTOR_FLAVOUR,
    FACTOR_COUNT,
} Factor;

/* A cell on one engine. Its strings are from rate_samples_intern(), so they compare by address. */
typedef struct {
    const char *test;
    const char *levels[FACTOR_COUNT]; /* The names of its architecture, config and flavour. */
    EngineKind engine;
} SampledCell;

/* One commit, tested on one day. This is the unit of time in the analysis. */
typedef struct {
    CommitId commit;
    const char *sha; /* "" for existing binaries. */
    const char *subject;
    Micros time; /* The commit's, or else the day's. */
    int day;
} CommitDay;

/* CELL and COMMIT_DAY are indexes. Samples that share both add up. */
typedef struct {
    guint cell;
    guint commit_day;
    bool stalls;
    int64_t runs;
    int64_t hits;
} RateSample;

typedef struct {
    GArray *cells;       /* SampledCell */
    GArray *commit_days; /* CommitDay, in the branch's order. */
    GArray *samples;     /* RateSample */
    bool partial;        /* The failure has happened in more tests than these. */
    /* These two cover all of its hits, including those in tests that were not sampled. */
    GHashTable *seen[FACTOR_COUNT]; /* The levels that it failed on; NULL if unknown. */
    CommitDay last_hit;
    GStringChunk *strings;
} RateSamples;

RateSamples *rate_samples_new(void);
void rate_samples_free(RateSamples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RateSamples, rate_samples_free)

const char *rate_samples_intern(RateSamples *samples, const char *text);

/* Sorts commit_days, and renumbers the samples to match. Call it once they are all added. */
void rate_samples_sort(RateSamples *samples);

/* As for qsort(). */
int commit_day_compare(const CommitDay *a, const CommitDay *b);

#define rate_samples_cell(samples, i) (&g_array_index((samples)->cells, SampledCell, i))
#define rate_samples_commit_day(samples, i) (&g_array_index((samples)->commit_days, CommitDay, i))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define rate_samples_each(sample, samples)                                                         \
    for (RateSample *sample = (RateSample *)(samples)->samples->data,                              \
                    *sample##_end = sample ? sample + (samples)->samples->len : NULL;              \
         sample != sample##_end; sample++)
// NOLINTEND(bugprone-macro-parentheses)

enum {
    WORKER_REVIEW_DAYS = 7 /* How far back a worker's runs are compared with others'. */
};

/* A worker's runs of one cell on one commit and day, beside all the others'. */
typedef struct {
    int day;
    ContingencyTable table;
} WorkerSample;
