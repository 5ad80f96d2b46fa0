#include "controller/report/rates/review.h"

#include "base/log.h"
#include "base/units.h"
#include "controller/model/rates/analysis.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"

enum {
    BRIEF_REVIEW_SAMPLES = 15000, /* About two hundredths of a second. */
    CLUSTER_OVERHEAD = 100,       /* A review's fixed cost, counted in samples. */
};

/* Reviewing stops as soon as one of these is reached. */
typedef struct {
    Micros deadline;
    int64_t samples_left;
    Cancel *cancel;
} ReviewLimit;

static bool review_workers(Store *store, GError **error)
{
    g_autoptr(GHashTable) workers = NULL;
    if (!store_claim_worker_review(store))
        return true;
    if (!store_clear_recovered_workers(store, error) ||
        !(workers = store_worker_samples(store, error)))
        return false;

    GHashTableIter each;
    void *worker;
    void *samples;
    double log_alpha = analysis_log_alpha(g_hash_table_size(workers));
    for (g_hash_table_iter_init(&each, workers);
         g_hash_table_iter_next(&each, &worker, &samples);) {
        int first_day;
        Comparison comparison;
        if (!analysis_worker(samples, log_alpha, &first_day, &comparison))
            continue;
        ContingencyTable sum = comparison.sum;
        g_autofree char *reason =
            g_strdup_printf("failed %s of %s runs where other workers failed %s of %s",
                            units_count(sum.hits).text, units_count(sum.runs).text,
                            units_count(sum.other_hits).text, units_count(sum.other_runs).text);
        if (!store_flag_worker(store, (WorkerId)GPOINTER_TO_SIZE(worker), first_day, reason, error))
            return false;
        log_notice("a worker %s; its runs are now kept out of the rates", reason);
    }
    return true;
}

static bool review_cluster(Store *store, ClusterId cluster, double log_alpha, ReviewLimit *limit,
                           GError **error)
{
    Trend trend = {.cluster = cluster, .count = store_cluster_failure_count(store, cluster)};
    g_autoptr(RateSamples) samples =
        store_rate_samples(store, &(RateQuery){.cluster = cluster}, error);
    if (!samples)
        return false;
    limit->samples_left -= CLUSTER_OVERHEAD + samples->samples->len;

    g_autofree char *text = NULL;
    PassStreak streak = analysis_pass_streak(samples);
    RateIncrease increase = analysis_increase(samples, log_alpha);
    if (streak.log_chance <= log_alpha) {
        trend.direction = TREND_STOPPED;
        trend.text = text = pass_streak_text(&streak);
        trend.from = *rate_samples_commit_day(samples, streak.last_hit);
        trend.to = *rate_samples_commit_day(samples, samples->commit_days->len - 1);
    } else if (increase.found && increase.comparison.sum.other_hits) {
        /* A cluster with no earlier hits has already had an alert, as a new one. */
        trend.direction = TREND_ROSE;
        trend.text = text = increase_text(samples, &increase);
        trend.from = *rate_samples_commit_day(samples, increase.from);
        trend.to = *rate_samples_commit_day(samples, increase.to);
    }
    return store_set_trend(store, &trend, error);
}

/* Reviews the clusters last reviewed before BEFORE, and gives how many are left; -1 on error. */
static int64_t review_clusters(Store *store, Micros before, ReviewLimit limit, GError **error)
{
    g_autoptr(GArray) due = store_due_reviews(store, before, error);
    if (!due)
        return -1;
    double log_alpha = analysis_log_alpha(store_cluster_count(store));
    guint done = 0;
    while (done < due->len && limit.samples_left > 0 && clock_now() < limit.deadline &&
           !cancel_is_set(limit.cancel))
        if (!review_cluster(store, g_array_index(due, ClusterId, done++), log_alpha, &limit, error))
            return -1;
    return due->len - done;
}

static bool review(Store *store, Micros before, Micros time, Cancel *cancel, GError **error)
{
    return review_workers(store, error) &&
           review_clusters(store, before, (ReviewLimit){clock_now() + time, INT64_MAX, cancel},
                           error) >= 0;
}

int64_t rates_review_briefly(Store *store, GError **error)
{
    return review_clusters(store, G_MAXINT64, (ReviewLimit){INT64_MAX, BRIEF_REVIEW_SAMPLES, NULL},
                           error);
}

void rates_review_after_edit(Store *store)
{
    rates_review_briefly(store, NULL);
}

bool rates_review_for(Store *store, Micros time, GError **error)
{
    return review(store, G_MAXINT64, time, NULL, error);
}

bool rates_review(Store *store, GError **error)
{
    return rates_review_for(store, REVIEW_TIME, error);
}

bool rates_task(Farm *farm, Cancel *cancel, GError **error)
{
    /* A connection of its own, so that reading never keeps results waiting. */
    g_autoptr(Store) store = store_open(farm->state, STORE_CREATE, error);
    return store && review(store, clock_wall() - HOUR, 2 * SECOND, cancel, error);
}
