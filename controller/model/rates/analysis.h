/* What a ledger supports saying.
 *
 * Every claim compares runs within one cell, on one engine, all with stalls or all without, and
 * adds the evidence up over cells; so it does not matter which cells the scheduler favoured. The
 * test is conditional on each cell's number of failures, which is why a ledger may be chosen by
 * those numbers. A claim stands only if it survives Bonferroni's correction for all that was tried
 * to find it: the other clusters, the other places for a change, the other sets of configs. */
#pragma once

#include "base/stats.h"
#include "controller/model/rates/samples.h"

/* The log of the greatest chance that a claim about one of SUBJECTS clusters or workers may have.
 */
double analysis_bar(int64_t subjects);

typedef struct {
    bool found;
    /* The change lies after the first of these periods, and no later than the second. */
    guint from;
    guint to;
    guint likeliest;       /* The first period at the new rate. */
    Comparison comparison; /* Since then, to before. */
} Rise;

/* The latest rise in plain runs. Stalls are steered, so their rate moves without the project. */
Rise analysis_rise(const RateSamples *samples, double bar);
char *rise_text(const RateSamples *samples, const Rise *rise);

/* The runs since the last hit: plain ones, unless only stalls ever brought it on. */
typedef struct {
    bool stalls;
    int64_t runs;
    double expected;   /* At the rates up to then. */
    double log_chance; /* Of no hit in them. */
    guint last_hit;    /* A period. */
} Silence;

Silence analysis_silence(const RateSamples *samples);
char *silence_text(const Silence *silence);

/* Adds to TEXTS where it comes more often: "only on 32-bit (…)". Looks from period FIRST on. */
void analysis_factors(const RateSamples *samples, guint first, double bar, GPtrArray *texts);

/* All of the above that stands, in words. */
GStrv analysis_findings(const RateSamples *samples, double bar);

/* Whether it fails where others pass; if so, since which day. SAMPLES has WorkerSamples. */
bool analysis_worker(const GArray *samples, double bar, int *first_day, Comparison *comparison);
