#include "controller/run/summary.h"

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/store/clusters.h"

enum {
    MOST_REASONS = 1000, /* A reason can hold a seed or a path, so their number needs a limit. */
    MOST_ANNOUNCED_REASONS = 20,
};

STRUCT_TYPE(SeenCluster, seen_cluster,
            STRUCT_FIELD(SeenCluster, cluster, ClusterSummary, cluster_summary_type, .flat = true),
            FIELD(SeenCluster, is_new, .key = "new"));

STRUCT_TYPE(UntestedRuns, untested_runs, FIELD(UntestedRuns, reason),
            ENUM_FIELD(UntestedRuns, outcome, outcome_name, OUTCOME_COUNT),
            FIELD(UntestedRuns, runs), FIELD(UntestedRuns, cells));

STRUCT_TYPE(SummaryReport, summary_report,
            STRUCT_FIELD(SummaryReport, counts, RunCounts, run_counts_type, .flat = true),
            LIST_FIELD(SummaryReport, clusters, seen_cluster_type),
            LIST_FIELD(SummaryReport, not_tested, untested_runs_type),
            STRUCT_FIELD(SummaryReport, coverage, Coverage, coverage_type),
            FIELD(SummaryReport, seconds), FIELD(SummaryReport, cpu_seconds));

typedef struct {
    Outcome outcome;
    int64_t runs;
    GHashTable *cells; /* Names. */
} Untested;

static void untested_free(void *data)
{
    Untested *untested = data;
    g_hash_table_unref(untested->cells);
    g_free(untested);
}

Summary *summary_new(Farm *farm)
{
    Summary *summary = g_new0(Summary, 1);
    summary->farm = farm;
    summary->started = clock_now();
    summary->clusters = g_hash_table_new(NULL, NULL);
    summary->untested = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, untested_free);
    summary->unannounced = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    summary->snapshot.unannounced = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    return summary;
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    g_hash_table_unref(summary->clusters);
    g_hash_table_unref(summary->untested);
    g_array_unref(summary->unannounced);
    g_array_unref(summary->snapshot.unannounced);
    g_free(summary);
}

static void add_untested(Summary *summary, const char *cell, const RunResult *result)
{
    guint reasons = g_hash_table_size(summary->untested);
    bool listed = result->reason && (reasons < MOST_REASONS ||
                                     g_hash_table_contains(summary->untested, result->reason));
    const char *reason = listed ? result->reason : "other reasons";
    Untested *untested = g_hash_table_lookup(summary->untested, reason);

    if (!untested) {
        untested = g_new(Untested, 1);
        *untested = (Untested){result->outcome, 0,
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_hash_table_insert(summary->untested, g_strdup(reason), untested);
        if (reasons < MOST_ANNOUNCED_REASONS)
            log_notice("Not tested: %s: %s", cell, reason);
    }
    summary->lacks_library |= result->load_error && !result->load_error->symbol;
    untested->runs++;
    g_hash_table_add(untested->cells, g_strdup(cell));
}

bool summary_add(Summary *summary, const Target *target, const RunCompletion *completion)
{
    const RunResult *result = &completion->report->result;
    bool failed = outcome_is_failure(result->outcome);
    bool first = false;

    summary->cpu += result->cpu;
    if (result->outcome == OUTCOME_SCOUTED) {
        coverage_add(&summary->coverage, result->trace);
        return false;
    }
    run_counts_add(&summary->counts, result->outcome);
    summary->quarantined += failed && target->quarantined;
    if (!outcome_tested(result->outcome))
        add_untested(summary, target->name, result);

    for (guint i = 0; failed && i < completion->clusters->len; i++) {
        ClusterId cluster = g_array_index(completion->clusters, ClusterId, i);
        size_t count =
            GPOINTER_TO_SIZE(g_hash_table_lookup(summary->clusters, GSIZE_TO_POINTER(cluster)));
        g_hash_table_insert(summary->clusters, GSIZE_TO_POINTER(cluster),
                            GSIZE_TO_POINTER(count + 1));
        if (!count)
            g_array_append_val(summary->unannounced, cluster);
        first |= !count;
    }
    return first;
}

static bool is_new(const Summary *summary, const ClusterSummary *cluster)
{
    return cluster->first_seen >= summary->farm->opened;
}

void summary_snapshot(Summary *summary)
{
    summary->snapshot.counts = summary->counts;
    summary->snapshot.clusters = g_hash_table_size(summary->clusters);
    g_array_append_vals(summary->snapshot.unannounced, summary->unannounced->data,
                        summary->unannounced->len);
    g_array_set_size(summary->unannounced, 0);
}

static void announce(Summary *summary)
{
    for (guint i = 0; i < summary->snapshot.unannounced->len; i++) {
        ClusterId id = g_array_index(summary->snapshot.unannounced, ClusterId, i);
        g_auto(ClusterSummary) cluster = {0};
        if (store_cluster(summary->farm->store, id, &cluster, NULL))
            log_notice("%s cluster %s: %s",
                       is_new(summary, &cluster) ? "New" : "Seen again:", units_id(id).text,
                       cluster.title);
    }
    g_array_set_size(summary->snapshot.unannounced, 0);
}

void summary_end(Summary *summary)
{
    summary->ended = clock_now();
    summary_snapshot(summary);
    announce(summary);
}

Micros summary_elapsed(const Summary *summary)
{
    return MAX((summary->ended ? summary->ended : clock_now()) - summary->started, 1);
}

void summary_show_progress(Summary *summary, const char *more)
{
    Micros elapsed = summary_elapsed(summary);
    const RunCounts *counts = &summary->snapshot.counts;
    guint clusters = summary->snapshot.clusters;
    g_autoptr(GString) line = g_string_new(NULL);

    announce(summary);
    g_string_printf(line, "%s: %s run%s (%s), %s failed", units_time(elapsed).text,
                    units_count(counts->runs).text, text_plural(counts->runs),
                    units_rate(counts->runs, elapsed).text, units_count(counts->failed).text);
    if (clusters)
        g_string_append_printf(line, " in %u cluster%s", clusters, text_plural(clusters));
    if (counts->skipped + counts->infra_errors)
        g_string_append_printf(line, ", %s not tested",
                               units_count(counts->skipped + counts->infra_errors).text);
    if (coverage_tried(&summary->coverage))
        g_string_append_printf(line, ", %s other orders tried",
                               units_count(coverage_tried(&summary->coverage)).text);
    if (more)
        g_string_append_printf(line, "; %s", more);
    log_progress("%s", line->str);
    activity_report(summary->farm->activity, line->str, counts);
}

static int most_frequent_first(const void *a, const void *b)
{
    const ClusterSummary *first = &(*(SeenCluster *const *)a)->cluster;
    const ClusterSummary *second = &(*(SeenCluster *const *)b)->cluster;
    int64_t order = second->count - first->count ?: first->first_seen - second->first_seen;
    return (order > 0) - (order < 0);
}

static GPtrArray *list_clusters(const Summary *summary, GError **error)
{
    g_autoptr(GPtrArray) list = struct_list_new(&seen_cluster_type);
    GHashTableIter at;
    void *id = NULL;
    void *count = NULL;

    g_hash_table_iter_init(&at, summary->clusters);
    while (g_hash_table_iter_next(&at, &id, &count)) {
        SeenCluster *seen = struct_list_add(&seen_cluster_type, list);
        if (!store_cluster(summary->farm->store, (ClusterId)GPOINTER_TO_SIZE(id), &seen->cluster,
                           error))
            return NULL;
        seen->cluster.count = (int64_t)GPOINTER_TO_SIZE(count);
        seen->is_new = is_new(summary, &seen->cluster);
    }
    g_ptr_array_sort(list, most_frequent_first);
    return g_steal_pointer(&list);
}

static GStrv sorted_keys(GHashTable *table)
{
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)strcmp);
    g_autoptr(GStrvBuilder) sorted = g_strv_builder_new();
    for (const GList *key = keys; key; key = key->next)
        g_strv_builder_add(sorted, key->data);
    return g_strv_builder_end(sorted);
}

static GPtrArray *list_untested(const Summary *summary)
{
    g_auto(GStrv) reasons = sorted_keys(summary->untested);
    GPtrArray *list = struct_list_new(&untested_runs_type);

    for (char **reason = reasons; *reason; reason++) {
        const Untested *untested = g_hash_table_lookup(summary->untested, *reason);
        UntestedRuns *item = struct_list_add(&untested_runs_type, list);
        *item = (UntestedRuns){g_strdup(*reason), untested->outcome, untested->runs,
                               sorted_keys(untested->cells)};
    }
    return list;
}

SummaryReport *summary_report(const Summary *summary, GError **error)
{
    GPtrArray *clusters = list_clusters(summary, error);
    if (!clusters)
        return NULL;
    SummaryReport *report = g_new(SummaryReport, 1);
    *report = (SummaryReport){summary->counts,
                              clusters,
                              list_untested(summary),
                              summary->coverage,
                              (double)summary_elapsed(summary) / SECOND,
                              (double)summary->cpu / SECOND};
    return report;
}
