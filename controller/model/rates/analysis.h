/* Statistical tests on RateSamples: has a failure become more frequent, has it stopped, and where
 * does it happen?
 *
 * Each test compares runs within one cell, on one engine, all with stalls or all without, and then
 * adds up the evidence over cells. So it does not matter which cells the scheduler ran most. The
 * tests are conditional on each cell's number of failures, so sampling the cells that fail most
 * does not bias them. A finding must survive Bonferroni's correction for everything that was tried:
 * the other clusters, the other places for a change, and the other sets of configs. */
#pragma once

#include "base/stats.h"
#include "controller/model/rates/samples.h"

/* The log of the significance level for a finding about one of SUBJECTS clusters or workers. It is
 * the LOG_ALPHA of the functions below. */
double analysis_log_alpha(int64_t subjects);

typedef struct {
    bool found;
    /* Indexes of commit_days. The change came after FROM, and no later than TO. */
    guint from;
    guint to;
    guint likeliest;       /* The first at the new rate. */
    Comparison comparison; /* Of the runs since then with those before. */
} RateIncrease;

/* The latest increase in plain runs. Runs with stalls are left out: the farm aims its stalls better
 * over time, so their rate rises even if the project does not change. */
RateIncrease analysis_increase(const RateSamples *samples, double log_alpha);
char *increase_text(const RateSamples *samples, const RateIncrease *increase);

/* The runs since the last hit. They are plain runs, unless it has only ever failed with stalls. */
typedef struct {
    bool stalls;
    int64_t runs;
    double expected;   /* The hits that they would have had at the earlier rates. */
    double log_chance; /* Of their having no hit, if the rates had not changed. */
    guint last_hit;    /* An index of commit_days. */
} PassStreak;

PassStreak analysis_pass_streak(const RateSamples *samples);
char *pass_streak_text(const PassStreak *streak);

/* Adds to TEXTS where it fails more often, such as "only on 32-bit (…)". It ignores the commit_days
 * before index FIRST. */
void analysis_factors(const RateSamples *samples, guint first, double log_alpha, GPtrArray *texts);

/* A sentence for each of the above that is significant. */
GStrv analysis_findings(const RateSamples *samples, double log_alpha);

/* Whether a worker fails where others pass, and if so since which day. SAMPLES has WorkerSamples.
 */
bool analysis_worker(const GArray *samples, double log_alpha, int *first_day,
                     Comparison *comparison);
