/* The rated runs of a few tests, and how many of them showed the failure in question. All analysis
 * is a pure function of this, so that it can be simulated. */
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

/* A cell on one engine. Its strings are interned in the ledger, and compare by address. */
typedef struct {
    const char *test;
    const char *levels[FACTOR_COUNT];
    EngineKind engine;
} SampledCell;

/* One commit on one day. */
typedef struct {
    CommitId commit;
    const char *sha; /* "" for existing binaries. */
    const char *subject;
    Micros time; /* The commit's, or else the day's. */
    int day;
} Period;

/* Several may share a cell and period. They add up. */
typedef struct {
    guint cell;
    guint period;
    bool stalls;
    int64_t runs;
    int64_t hits;
} Sample;

typedef struct {
    GArray *cells;   /* SampledCell */
    GArray *periods; /* Period, in the branch's order. */
    GArray *samples; /* Sample */
    bool partial;    /* The failure has come in more tests than these. */
    /* What is known of all its hits, those outside the samples included. */
    GHashTable *seen[FACTOR_COUNT]; /* The levels that it came on; NULL if they are not known. */
    Period last_hit;
    GStringChunk *strings;
} RateSamples;

RateSamples *rate_samples_new(void);
void rate_samples_free(RateSamples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RateSamples, rate_samples_free)

const char *rate_samples_intern(RateSamples *samples, const char *text);

/* Sorts the periods, once all samples are in. */
void rate_samples_seal(RateSamples *samples);

/* As for qsort(). */
int period_compare(const Period *a, const Period *b);

#define rate_samples_cell(samples, i) (&g_array_index((samples)->cells, SampledCell, i))
#define rate_samples_period(samples, i) (&g_array_index((samples)->periods, Period, i))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define rate_samples_each(sample, samples)                                                         \
    for (Sample *sample = (Sample *)(samples)->samples->data,                                      \
                *sample##_end = sample ? sample + (samples)->samples->len : NULL;                  \
         sample != sample##_end; sample++)
// NOLINTEND(bugprone-macro-parentheses)

enum {
    WORKER_DAYS = 7 /* How far back a worker is judged. */
};

/* A worker's runs of one cell on one commit and day, beside all the others'. */
typedef struct {
    int day;
    Stratum stratum;
} WorkerSample;
