#include "controller/report/rates/review.h"

#include "base/log.h"
#include "base/units.h"
#include "controller/model/rates/analysis.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"

enum {
    BRIEF_EFFORT = 15000, /* In samples: about two hundredths of a second. */
    EFFORT_OF_CLUSTER = 100,
};

/* When to stop. */
typedef struct {
    Micros deadline;
    int64_t effort;
    Cancel *cancel;
} Budget;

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
    double bar = analysis_bar(g_hash_table_size(workers));
    for (g_hash_table_iter_init(&each, workers);
         g_hash_table_iter_next(&each, &worker, &samples);) {
        int first_day;
        Comparison comparison;
        if (!analysis_worker(samples, bar, &first_day, &comparison))
            continue;
        Stratum sum = comparison.sum;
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

static bool review_cluster(Store *store, ClusterId cluster, double bar, Budget *budget,
                           GError **error)
{
    Trend trend = {.cluster = cluster, .count = store_cluster_failure_count(store, cluster)};
    g_autoptr(RateSamples) samples =
        store_rate_samples(store, &(RateQuery){.cluster = cluster}, error);
    if (!samples)
        return false;
    budget->effort -= EFFORT_OF_CLUSTER + samples->samples->len;

    g_autofree char *text = NULL;
    Silence silence = analysis_silence(samples);
    Rise rise = analysis_rise(samples, bar);
    if (silence.log_chance <= bar) {
        trend.direction = TREND_STOPPED;
        trend.text = text = silence_text(&silence);
        trend.from = *rate_samples_period(samples, silence.last_hit);
        trend.to = *rate_samples_period(samples, samples->periods->len - 1);
    } else if (rise.found && rise.comparison.sum.other_hits) {
        /* One that rose from nothing has been announced already, as new. */
        trend.direction = TREND_ROSE;
        trend.text = text = rise_text(samples, &rise);
        trend.from = *rate_samples_period(samples, rise.from);
        trend.to = *rate_samples_period(samples, rise.to);
    }
    return store_set_trend(store, &trend, error);
}

/* Reviews the clusters last reviewed before BEFORE, and gives how many are left; -1 on error. */
static int64_t review_clusters(Store *store, Micros before, Budget budget, GError **error)
{
    g_autoptr(GArray) due = store_due_reviews(store, before, error);
    if (!due)
        return -1;
    double bar = analysis_bar(store_cluster_count(store));
    guint done = 0;
    while (done < due->len && budget.effort > 0 && clock_now() < budget.deadline &&
           !cancel_is_set(budget.cancel))
        if (!review_cluster(store, g_array_index(due, ClusterId, done++), bar, &budget, error))
            return -1;
    return due->len - done;
}

static bool review(Store *store, Micros before, Micros time, Cancel *cancel, GError **error)
{
    return review_workers(store, error) &&
           review_clusters(store, before, (Budget){clock_now() + time, INT64_MAX, cancel}, error) >=
               0;
}

int64_t rates_review_briefly(Store *store, GError **error)
{
    return review_clusters(store, G_MAXINT64, (Budget){INT64_MAX, BRIEF_EFFORT, NULL}, error);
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
