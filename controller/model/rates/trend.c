/* Changes over time. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "controller/model/rates/analysis.h"

/* The target is one false alarm in 20 nights. It is divided by 3, for increases, pass streaks and
 * workers. It is then halved for the several reviews of one night, which see nearly the same data.
 */
static const double chance_of_false_alarm = 0.05 / 3 / 2;

/* Smaller ratios are not reported, however significant. */
static const double least_increase = 1.5;
static const double least_worker_ratio = 5;

/* The range given for a change covers every place whose log likelihood is this near the best. */
static const double likelihood_margin = 3;

double analysis_log_alpha(int64_t subjects)
{
    return log(chance_of_false_alarm / (double)MAX(subjects, 1));
}

/* A table for each cell: the commit_days from SPLIT on, against those from FIRST up to it. */
static ContingencyTable *split_at(const RateSamples *samples, bool stalls, guint first, guint split)
{
    ContingencyTable *tables = g_new0(ContingencyTable, samples->cells->len + 1);
    rate_samples_each (sample, samples) {
        if (sample->stalls != stalls || sample->commit_day < first)
            continue;
        ContingencyTable *table = &tables[sample->cell];
        *(sample->commit_day >= split ? &table->runs : &table->other_runs) += sample->runs;
        *(sample->commit_day >= split ? &table->hits : &table->other_hits) += sample->hits;
    }
    return tables;
}

static double log_likelihood_term(double observed, double expected)
{
    return observed > 0 && expected > 0 ? observed * log(observed / expected) : 0;
}

/* For each CommitDay, the log likelihood ratio of an increase that starts there. */
static double *score_splits(const RateSamples *samples, guint first)
{
    guint count = samples->commit_days->len;
    g_autofree ContingencyTable *cells = split_at(samples, false, first, first);
    g_autofree double *observed = g_new0(double, count + 1);
    g_autofree double *expected = g_new0(double, count + 1);
    double total = 0;
    rate_samples_each (sample, samples) {
        const ContingencyTable *cell = &cells[sample->cell];
        if (sample->stalls || sample->commit_day < first || !cell->runs)
            continue;
        observed[sample->commit_day] += (double)sample->hits;
        expected[sample->commit_day] +=
            (double)sample->runs * (double)cell->hits / (double)cell->runs;
        total += (double)sample->hits;
    }

    double *scores = g_new0(double, count + 1);
    for (guint i = count - 1; i > first; i--) {
        observed[i] += observed[i + 1];
        expected[i] += expected[i + 1];
        if (observed[i] > expected[i])
            scores[i] = log_likelihood_term(observed[i], expected[i]) +
                        log_likelihood_term(total - observed[i], total - expected[i]);
    }
    return scores;
}

static RateIncrease increase_since(const RateSamples *samples, guint first, double log_alpha)
{
    guint count = samples->commit_days->len;
    if (first + 2 > count)
        return (RateIncrease){0};
    g_autofree double *scores = score_splits(samples, first);
    guint best = first + 1;
    for (guint i = best; i < count; i++)
        if (scores[i] > scores[best])
            best = i;

    g_autofree ContingencyTable *tables = split_at(samples, false, first, best);
    RateIncrease increase = {.from = best - 1, .to = best, .likeliest = best};
    increase.comparison = stats_compare(tables, samples->cells->len);
    increase.found =
        increase.comparison.ratio >= least_increase &&
        stats_log_chance(tables, samples->cells->len) + log(count - first - 1) <= log_alpha;
    for (guint i = first + 1; i < count; i++) {
        if (scores[i] >= scores[best] - likelihood_margin) {
            increase.from = MIN(increase.from, i - 1);
            increase.to = MAX(increase.to, i);
        }
    }
    return increase;
}

RateIncrease analysis_increase(const RateSamples *samples, double log_alpha)
{
    RateIncrease latest = {0};
    for (;;) {
        RateIncrease increase = increase_since(samples, latest.to, log_alpha);
        if (!increase.found)
            return latest;
        latest = increase;
    }
}

char *increase_text(const RateSamples *samples, const RateIncrease *increase)
{
    const CommitDay *from = rate_samples_commit_day(samples, increase->from);
    const CommitDay *to = rate_samples_commit_day(samples, increase->to);
    g_autofree char *from_day = clock_format(from->day * DAY);
    g_autofree char *to_day = clock_format(to->day * DAY);
    bool commits = from->commit != to->commit && *from->sha && *to->sha;
    g_autofree char *when =
        g_strdup_printf("between %s%.10s and %.10s", commits ? "commits " : "",
                        commits ? from->sha : from_day, commits ? to->sha : to_day);

    ContingencyTable sum = increase->comparison.sum;
    g_autofree char *what =
        sum.other_hits ? g_strconcat("rose ", stats_ratio(increase->comparison.ratio).text, NULL)
                       : g_strdup("began");
    return g_strdup_printf("%s %s (%s in %s runs since, %s in %s before)", what, when,
                           units_count(sum.hits).text, units_count(sum.runs).text,
                           units_count(sum.other_hits).text, units_count(sum.other_runs).text);
}

PassStreak analysis_pass_streak(const RateSamples *samples)
{
    PassStreak streak = {.stalls = true};
    rate_samples_each (sample, samples) {
        if (sample->hits > 0) {
            streak.stalls &= sample->stalls;
            streak.last_hit = MAX(streak.last_hit, sample->commit_day);
        }
    }
    while (streak.last_hit + 1 < samples->commit_days->len &&
           commit_day_compare(rate_samples_commit_day(samples, streak.last_hit + 1),
                              &samples->last_hit) <= 0)
        streak.last_hit++;

    /* Only cells where it has failed are evidence that it has stopped. The earlier rate is measured
     * from the first hit to the last. */
    guint first_hit = streak.last_hit;
    rate_samples_each (sample, samples)
        if (sample->hits > 0)
            first_hit = MIN(first_hit, sample->commit_day);
    guint count = samples->cells->len;
    g_autofree ContingencyTable *after =
        split_at(samples, streak.stalls, first_hit, streak.last_hit + 1);
    g_autofree ContingencyTable *before = g_new0(ContingencyTable, count + 1);
    for (guint i = 0; i < count; i++) {
        if (!after[i].other_hits)
            after[i] = (ContingencyTable){0};
        before[i] = (ContingencyTable){after[i].other_hits, after[i].other_runs, 0, after[i].runs};
    }
    Comparison comparison = stats_compare(after, count);
    streak.runs = comparison.sum.runs;
    streak.expected = comparison.expected;

    /* Counting starts at the first hit, so including that hit would inflate the earlier rate. */
    rate_samples_each (sample, samples) {
        if (sample->hits > 0 && sample->commit_day == first_hit &&
            sample->stalls == streak.stalls) {
            before[sample->cell].hits--;
            before[sample->cell].runs--;
            break;
        }
    }
    streak.log_chance = stats_log_chance(before, count);
    return streak;
}

char *pass_streak_text(const PassStreak *streak)
{
    int64_t expected = llround(streak->expected);
    return g_strdup_printf("no failure in %s run%s%s where %s %s expected",
                           units_count(streak->runs).text, text_plural(streak->runs),
                           streak->stalls ? " with stalls" : "", units_count(expected).text,
                           expected == 1 ? "was" : "were");
}

GStrv analysis_findings(const RateSamples *samples, double log_alpha)
{
    GPtrArray *texts = g_ptr_array_new();
    RateIncrease increase = analysis_increase(samples, log_alpha);
    PassStreak streak = analysis_pass_streak(samples);
    if (streak.log_chance <= log_alpha)
        g_ptr_array_add(texts, pass_streak_text(&streak));
    if (increase.found)
        g_ptr_array_add(texts, increase_text(samples, &increase));
    analysis_factors(samples, increase.found ? increase.likeliest : 0, log_alpha, texts);
    g_ptr_array_add(texts, NULL);
    return (GStrv)g_ptr_array_free(texts, false);
}

bool analysis_worker(const GArray *samples, double log_alpha, int *first_day,
                     Comparison *comparison)
{
    g_autofree ContingencyTable *tables = g_new(ContingencyTable, samples->len + 1);
    double least = log_alpha - log(WORKER_REVIEW_DAYS);
    bool found = false;
    int last_day = 0;
    for (guint i = 0; i < samples->len; i++)
        last_day = MAX(last_day, g_array_index(samples, WorkerSample, i).day);

    for (int day = last_day; day > last_day - WORKER_REVIEW_DAYS; day--) {
        size_t count = 0;
        for (guint i = 0; i < samples->len; i++)
            if (g_array_index(samples, WorkerSample, i).day >= day)
                tables[count++] = g_array_index(samples, WorkerSample, i).table;
        Comparison since = stats_compare(tables, count);
        double log_chance = since.ratio >= least_worker_ratio ? stats_log_chance(tables, count) : 0;
        if (log_chance < least) {
            found = true;
            least = log_chance;
            *first_day = day;
            *comparison = since;
        }
    }
    return found;
}
