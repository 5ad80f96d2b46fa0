#include "controller/model/rates/row_trend.h"

#include "controller/model/rates/analysis.h"

enum {
    MOST_SPANS = 20
};

/* Neighbouring CommitDays share a span if there are too many for a small chart. */
static void add_spans(RateTrend *trend, const RateSamples *samples)
{
    guint count = samples->commit_days->len;
    guint spans = MIN(count, MOST_SPANS);
    trend->runs = g_array_set_size(g_array_new(false, true, sizeof(int64_t)), spans);
    trend->failed = g_array_set_size(g_array_new(false, true, sizeof(int64_t)), spans);
    rate_samples_each (sample, samples) {
        guint span = sample->commit_day * spans / count;
        g_array_index(trend->runs, int64_t, span) += sample->runs;
        g_array_index(trend->failed, int64_t, span) += sample->hits;
    }
}

static void reverse_time(RateSamples *samples)
{
    rate_samples_each (sample, samples)
        sample->commit_day = samples->commit_days->len - 1 - sample->commit_day;
}

/* A fall is an increase when time runs backwards. The result is turned forwards again. */
static RateIncrease find_fall(RateSamples *samples, double log_alpha)
{
    reverse_time(samples);
    RateIncrease fall = analysis_increase(samples, log_alpha);
    reverse_time(samples);
    fall.likeliest = samples->commit_days->len - fall.likeliest;
    return fall;
}

/* Over the CommitDays from FIRST up to END. */
static double rate_between(const RateSamples *samples, guint first, guint end)
{
    int64_t hits = 0, runs = 0;
    rate_samples_each (sample, samples) {
        if (sample->commit_day >= first && sample->commit_day < end) {
            hits += sample->hits;
            runs += sample->runs;
        }
    }
    return stats_interval(hits, runs).rate;
}

RateTrend *row_trend_new(RateSamples *samples)
{
    RateTrend *trend = g_new0(RateTrend, 1);
    add_spans(trend, samples);
    double log_alpha = analysis_log_alpha(1);
    RateIncrease rise = analysis_increase(samples, log_alpha);
    RateIncrease fall = find_fall(samples, log_alpha);
    guint rose_at = rise.found ? rise.likeliest : 0;
    guint fell_at = fall.found ? fall.likeliest : 0;
    guint count = samples->commit_days->len;

    double before = rate_between(samples, MIN(rose_at, fell_at), MAX(rose_at, fell_at));
    double after = rate_between(samples, MAX(rose_at, fell_at), count);
    trend->change = rose_at > fell_at ? RATE_ROSE : fell_at > rose_at ? RATE_FELL : RATE_UNCHANGED;
    /* If the scheduler has moved to other cells, the row's totals can even go the other way. */
    if (trend->change == RATE_UNCHANGED)
        trend->text = g_strdup(count > 1 ? "no clear change" : "too early to tell");
    else if ((after > before) != (trend->change == RATE_ROSE))
        trend->text = g_strconcat(rate_change_name(trend->change), ", cell by cell", NULL);
    else
        trend->text = g_strdup_printf("%s from %s to %s", rate_change_name(trend->change),
                                      stats_percent(before).text, stats_percent(after).text);
    return trend;
}
