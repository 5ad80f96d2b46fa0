#include "controller/report/night/read.h"

#include <math.h>

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/model/rates/analysis.h"
#include "controller/store/news.h"
#include "controller/store/night_log.h"
#include "controller/store/nights.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"

/* A quarantined test is fit to return after 300 clean runs, which put its rate below 1% with 95%
 * confidence, provided that its old rate had at most a 1% chance of giving that many. */
static const int64_t clean_runs_to_return = 300;
static const double chance_to_return = 0.01;

static char *describe_failures(const NightFailures *failures)
{
    int64_t others = failures->tests - 1;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s failure%s in %s", units_count(failures->count).text,
                    text_plural(failures->count), failures->test);
    if (others)
        g_string_append_printf(text, " and %s other test%s", units_count(others).text,
                               text_plural(others));
    g_autofree char *archs = arch_list(failures->archs, ", ");
    g_string_append_printf(text, ", on %s", archs);
    if (failures->quarantined)
        g_string_append(text, "; quarantined");
    if (failures->ticket)
        g_string_append_printf(text, "; %s", failures->ticket);
    return g_string_free(text, false);
}

static NightFailures *copy_failures(const NightFailures *failures)
{
    NightFailures *copy = g_memdup2(failures, sizeof *failures);
    copy->ticket = g_strdup(failures->ticket);
    copy->test = g_strdup(failures->test);
    return copy;
}

/* Moves the alerts from NEWS to their sections, and gives those in Worse by ClusterId. Worse lists
 * a cluster once. New comes from the failures instead, since a local build raises no alert. */
static GHashTable *add_alerts(NightReport *report, News *news)
{
    GHashTable *worse = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < news->items->len; i++) {
        NewsItem *alert = news->items->pdata[i];
        NightSection section = alert->kind == NEWS_CULPRIT ? NIGHT_CULPRITS
                               : alert->kind == NEWS_GONE  ? NIGHT_GONE
                                                           : NIGHT_WORSE;
        if (alert->kind == NEWS_NEW ||
            (section == NIGHT_WORSE && g_hash_table_contains(worse, &alert->id)))
            continue;
        if (section == NIGHT_WORSE)
            g_hash_table_insert(worse, &alert->id, alert);
        g_ptr_array_add(report->sections[section], g_steal_pointer(&news->items->pdata[i]));
    }
    return worse;
}

/* WORSE is the cluster's item in that section, or NULL. */
static void add_cluster(NightReport *report, const NightCluster *cluster, NewsItem *worse)
{
    static const NewsKind kinds[CLUSTER_STATE_COUNT] = {
        [CLUSTER_OPEN] = NEWS_OPEN, [CLUSTER_KNOWN] = NEWS_KNOWN, [CLUSTER_FIXED] = NEWS_FIXED};
    const NightFailures *failures = &cluster->failures;
    if (worse)
        worse->failures = copy_failures(failures);
    if (failures->state == CLUSTER_IGNORED || (worse && !cluster->is_new))
        return;
    NewsItem *item = struct_list_add(&news_item_type,
                                     report->sections[cluster->is_new ? NIGHT_NEW : NIGHT_KNOWN]);
    *item = (NewsItem){
        .kind = cluster->is_new ? NEWS_NEW : kinds[failures->state],
        .id = cluster->id,
        .title = g_strdup(cluster->title),
        .text = describe_failures(failures),
        .failures = copy_failures(failures),
    };
}

static bool read_sections(Store *store, NightReport *report, ReportSpan span, GError **error)
{
    g_autoptr(GPtrArray) clusters = store_night_clusters(store, span.since, span.until, error);
    g_autoptr(News) news =
        clusters ? store_news(store, span.since, span.alerts_until, G_MAXINT, error) : NULL;
    if (!news)
        return false;
    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++)
        report->sections[section] = struct_list_new(&news_item_type);
    g_autoptr(GHashTable) worse = add_alerts(report, news);
    each_in (const NightCluster, cluster, clusters)
        add_cluster(report, cluster, g_hash_table_lookup(worse, &cluster->id));
    return true;
}

static QuarantinedTest *review_quarantined(Store *store, const char *test, GError **error)
{
    g_auto(RateQuery) query = {0};
    rate_query_for_test(&query, test);
    g_autoptr(RateSamples) samples = store_rate_samples(store, &query, error);
    if (!samples)
        return NULL;
    int64_t plain_runs = 0;
    bool failed = false;
    rate_samples_each (sample, samples) {
        plain_runs += sample->stalls ? 0 : sample->runs;
        failed |= sample->hits > 0;
    }
    PassStreak streak = analysis_pass_streak(samples);
    int64_t clean = failed ? streak.runs : plain_runs;
    bool fit =
        clean >= clean_runs_to_return && (!failed || streak.log_chance <= log(chance_to_return));
    g_autofree char *evidence =
        !failed
            ? g_strdup_printf("no failure in %s run%s", units_count(clean).text, text_plural(clean))
        : clean ? pass_streak_text(&streak)
                : g_strdup("it failed on the latest commit and day");
    QuarantinedTest *review = g_new(QuarantinedTest, 1);
    *review = (QuarantinedTest){g_strdup(test), fit,
                                g_strconcat(fit ? "fit to return: " : "not yet: ", evidence, NULL)};
    return review;
}

static bool read_quarantine(Store *store, NightReport *report, GError **error)
{
    g_auto(GStrv) tests = store_quarantined_tests(store, error);
    report->quarantine = struct_list_new(&quarantined_test_type);
    for (char **test = tests; test && *test; test++) {
        QuarantinedTest *review = review_quarantined(store, *test, error);
        if (!review)
            return false;
        g_ptr_array_insert(report->quarantine, review->fit ? 0 : -1, review);
    }
    return tests;
}

NightReport *night_report_gather(Store *store, ReportSpan span, GError **error)
{
    g_autoptr(NightReport) report = g_new(NightReport, 1);
    *report = (NightReport){.state = NIGHT_STATE_COUNT,
                            .since = span.since,
                            .until = span.until == UNTIL_NOW ? MAX(clock_wall(), span.since)
                                                             : span.until};
    if (!(report->coverage = store_night_coverage(store, span.since, span.until, error)) ||
        !read_sections(store, report, span, error) || !read_quarantine(store, report, error) ||
        !(report->flagged_workers = store_flagged_workers(store, error)))
        return NULL;
    report->headline = night_report_headline(report);
    return g_steal_pointer(&report);
}

NightReport *night_report_since(Store *store, const char *project, Micros since, GError **error)
{
    if (since > clock_wall()) {
        g_autofree char *when = clock_format(since);
        error_usage(error, "cannot report since %s UTC, which is in the future", when);
        return NULL;
    }
    NightReport *report = night_report_gather(
        store, (ReportSpan){store_night_start(store, since), UNTIL_NOW, UNTIL_NOW}, error);
    if (report)
        report->project = g_strdup(project);
    return report;
}

bool night_report_read_tests(Store *store, NightReport *report, GError **error)
{
    bool is_final = report->state == NIGHT_FINISHED || report->state == NIGHT_KILLED;
    if (!report->tests)
        report->tests = is_final ? store_night_report_tests(store, report->night, error)
                                 : store_night_tests(store, report->since, error);
    return report->tests != NULL;
}
