/* Changes over time. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "controller/model/rates/analysis.h"

/* One false alarm in 20 nights is shared between rises, silences and workers, and between the
 * several looks that each gets in a night. Those see nearly the same data, so they cost little. */
static const double chance_of_false_alarm = 0.05 / 3 / 2;

/* A smaller rise is not worth anybody's morning, however sure. */
static const double least_rise = 1.5;
static const double least_worker_ratio = 5;

/* Places for a change whose log likelihood is this near the best cannot be told from it. */
static const double nearly_as_likely = 3;

double analysis_bar(int64_t subjects)
{
    return log(chance_of_false_alarm / (double)MAX(subjects, 1));
}

/* A Stratum for each cell: the periods from SPLIT on, against those from FIRST up to it. */
static Stratum *split_at(const RateSamples *samples, bool stalls, guint first, guint split)
{
    Stratum *strata = g_new0(Stratum, samples->cells->len + 1);
    rate_samples_each (sample, samples) {
        if (sample->stalls != stalls || sample->period < first)
            continue;
        Stratum *stratum = &strata[sample->cell];
        *(sample->period >= split ? &stratum->runs : &stratum->other_runs) += sample->runs;
        *(sample->period >= split ? &stratum->hits : &stratum->other_hits) += sample->hits;
    }
    return strata;
}

static double surprise(double observed, double expected)
{
    return observed > 0 && expected > 0 ? observed * log(observed / expected) : 0;
}

/* For each period, the log likelihood ratio of a rise that starts with it. */
static double *score_splits(const RateSamples *samples, guint first)
{
    guint count = samples->periods->len;
    g_autofree Stratum *cells = split_at(samples, false, first, first);
    g_autofree double *observed = g_new0(double, count + 1);
    g_autofree double *expected = g_new0(double, count + 1);
    double total = 0;
    rate_samples_each (sample, samples) {
        const Stratum *cell = &cells[sample->cell];
        if (sample->stalls || sample->period < first || !cell->runs)
            continue;
        observed[sample->period] += (double)sample->hits;
        expected[sample->period] += (double)sample->runs * (double)cell->hits / (double)cell->runs;
        total += (double)sample->hits;
    }

    double *scores = g_new0(double, count + 1);
    for (guint i = count - 1; i > first; i--) {
        observed[i] += observed[i + 1];
        expected[i] += expected[i + 1];
        if (observed[i] > expected[i])
            scores[i] = surprise(observed[i], expected[i]) +
                        surprise(total - observed[i], total - expected[i]);
    }
    return scores;
}

static Rise rise_since(const RateSamples *samples, guint first, double bar)
{
    guint count = samples->periods->len;
    if (first + 2 > count)
        return (Rise){0};
    g_autofree double *scores = score_splits(samples, first);
    guint best = first + 1;
    for (guint i = best; i < count; i++)
        if (scores[i] > scores[best])
            best = i;

    g_autofree Stratum *strata = split_at(samples, false, first, best);
    Rise rise = {.from = best - 1, .to = best, .likeliest = best};
    rise.comparison = stats_compare(strata, samples->cells->len);
    rise.found = rise.comparison.ratio >= least_rise &&
                 stats_log_chance(strata, samples->cells->len) + log(count - first - 1) <= bar;
    for (guint i = first + 1; i < count; i++) {
        if (scores[i] >= scores[best] - nearly_as_likely) {
            rise.from = MIN(rise.from, i - 1);
            rise.to = MAX(rise.to, i);
        }
    }
    return rise;
}

Rise analysis_rise(const RateSamples *samples, double bar)
{
    Rise latest = {0};
    for (;;) {
        Rise rise = rise_since(samples, latest.to, bar);
        if (!rise.found)
            return latest;
        latest = rise;
    }
}

char *rise_text(const RateSamples *samples, const Rise *rise)
{
    const Period *from = rate_samples_period(samples, rise->from);
    const Period *to = rate_samples_period(samples, rise->to);
    g_autofree char *from_day = clock_format(from->day * DAY);
    g_autofree char *to_day = clock_format(to->day * DAY);
    bool commits = from->commit != to->commit && *from->sha && *to->sha;
    g_autofree char *when =
        g_strdup_printf("between %s%.10s and %.10s", commits ? "commits " : "",
                        commits ? from->sha : from_day, commits ? to->sha : to_day);

    Stratum sum = rise->comparison.sum;
    g_autofree char *what =
        sum.other_hits ? g_strconcat("rose ", stats_ratio(rise->comparison.ratio).text, NULL)
                       : g_strdup("began");
    return g_strdup_printf("%s %s (%s in %s runs since, %s in %s before)", what, when,
                           units_count(sum.hits).text, units_count(sum.runs).text,
                           units_count(sum.other_hits).text, units_count(sum.other_runs).text);
}

Silence analysis_silence(const RateSamples *samples)
{
    Silence silence = {.stalls = true};
    rate_samples_each (sample, samples) {
        if (sample->hits > 0) {
            silence.stalls &= sample->stalls;
            silence.last_hit = MAX(silence.last_hit, sample->period);
        }
    }
    while (silence.last_hit + 1 < samples->periods->len &&
           period_compare(rate_samples_period(samples, silence.last_hit + 1), &samples->last_hit) <=
               0)
        silence.last_hit++;

    /* Only the cells where it has come can say that it has stopped. The rate that it stopped from
     * is that since it began. */
    guint first_hit = silence.last_hit;
    rate_samples_each (sample, samples)
        if (sample->hits > 0)
            first_hit = MIN(first_hit, sample->period);
    guint count = samples->cells->len;
    g_autofree Stratum *after = split_at(samples, silence.stalls, first_hit, silence.last_hit + 1);
    g_autofree Stratum *before = g_new0(Stratum, count + 1);
    for (guint i = 0; i < count; i++) {
        if (!after[i].other_hits)
            after[i] = (Stratum){0};
        before[i] = (Stratum){after[i].other_hits, after[i].other_runs, 0, after[i].runs};
    }
    Comparison comparison = stats_compare(after, count);
    silence.runs = comparison.sum.runs;
    silence.expected = comparison.expected;

    /* The first hit chose where to start, so it is no evidence. */
    rate_samples_each (sample, samples) {
        if (sample->hits > 0 && sample->period == first_hit && sample->stalls == silence.stalls) {
            before[sample->cell].hits--;
            before[sample->cell].runs--;
            break;
        }
    }
    silence.log_chance = stats_log_chance(before, count);
    return silence;
}

char *silence_text(const Silence *silence)
{
    int64_t expected = llround(silence->expected);
    return g_strdup_printf("no failure in %s run%s%s where %s %s expected",
                           units_count(silence->runs).text, text_plural(silence->runs),
                           silence->stalls ? " with stalls" : "", units_count(expected).text,
                           expected == 1 ? "was" : "were");
}

GStrv analysis_findings(const RateSamples *samples, double bar)
{
    GPtrArray *texts = g_ptr_array_new();
    Rise rise = analysis_rise(samples, bar);
    Silence silence = analysis_silence(samples);
    if (silence.log_chance <= bar)
        g_ptr_array_add(texts, silence_text(&silence));
    if (rise.found)
        g_ptr_array_add(texts, rise_text(samples, &rise));
    analysis_factors(samples, rise.found ? rise.likeliest : 0, bar, texts);
    g_ptr_array_add(texts, NULL);
    return (GStrv)g_ptr_array_free(texts, false);
}

bool analysis_worker(const GArray *samples, double bar, int *first_day, Comparison *comparison)
{
    g_autofree Stratum *strata = g_new(Stratum, samples->len + 1);
    double least = bar - log(WORKER_DAYS);
    bool found = false;
    int last_day = 0;
    for (guint i = 0; i < samples->len; i++)
        last_day = MAX(last_day, g_array_index(samples, WorkerSample, i).day);

    for (int day = last_day; day > last_day - WORKER_DAYS; day--) {
        size_t count = 0;
        for (guint i = 0; i < samples->len; i++)
            if (g_array_index(samples, WorkerSample, i).day >= day)
                strata[count++] = g_array_index(samples, WorkerSample, i).stratum;
        Comparison since = stats_compare(strata, count);
        double log_chance = since.ratio >= least_worker_ratio ? stats_log_chance(strata, count) : 0;
        if (log_chance < least) {
            found = true;
            least = log_chance;
            *first_day = day;
            *comparison = since;
        }
    }
    return found;
}
