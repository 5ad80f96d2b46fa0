#include "controller/run/summary.h"

#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/store/clusters.h"

enum {
    MOST_REASONS = 1000, /* Reasons can hold a seed or a path, and so be without number. */
    MOST_ANNOUNCED_REASONS = 20,
};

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
    untested->runs++;
    g_hash_table_add(untested->cells, g_strdup(cell));
}

bool summary_add(Summary *summary, const Target *target, const RunCompletion *completion)
{
    const RunResult *result = &completion->report->result;
    bool failed = outcome_is_failure(result->outcome);
    bool first = false;

    summary->runs++;
    summary->passed += result->outcome == OUTCOME_PASS;
    summary->failed += failed;
    summary->excused += failed && target->quarantined;
    summary->skipped += result->outcome == OUTCOME_SKIP;
    summary->infra_errors += result->outcome == OUTCOME_INFRA;
    summary->cpu += result->cpu;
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

static bool is_new(const Summary *summary, const json_t *cluster)
{
    return json_get_int(cluster, "first_seen") >= summary->farm->opened;
}

static SummarySnapshot totals(const Summary *summary)
{
    return (SummarySnapshot){summary->runs,
                             summary->passed,
                             summary->failed,
                             summary->skipped,
                             summary->infra_errors,
                             g_hash_table_size(summary->clusters),
                             summary->snapshot.unannounced};
}

void summary_snapshot(Summary *summary)
{
    summary->snapshot = totals(summary);
    g_array_append_vals(summary->snapshot.unannounced, summary->unannounced->data,
                        summary->unannounced->len);
    g_array_set_size(summary->unannounced, 0);
}

static void announce(Summary *summary)
{
    for (guint i = 0; i < summary->snapshot.unannounced->len; i++) {
        g_autoptr(json_t) cluster = store_cluster(
            summary->farm->store, g_array_index(summary->snapshot.unannounced, ClusterId, i), NULL);
        if (cluster)
            log_notice("%s cluster %s: %s", is_new(summary, cluster) ? "New" : "Seen again:",
                       json_get_text(cluster, "id"), json_get_text(cluster, "title"));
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

static json_t *counts_json(const SummarySnapshot *counts)
{
    return json_pack("{sI sI sI sI sI}", "runs", (json_int_t)counts->runs, "passed",
                     (json_int_t)counts->passed, "failed", (json_int_t)counts->failed, "skipped",
                     (json_int_t)counts->skipped, "infra_errors", (json_int_t)counts->infra_errors);
}

void summary_show_progress(Summary *summary, const char *more)
{
    Micros elapsed = summary_elapsed(summary);
    const SummarySnapshot *counts = &summary->snapshot;
    guint clusters = counts->clusters;
    g_autoptr(GString) line = g_string_new(NULL);

    announce(summary);
    g_string_printf(line, "%s: %s run%s (%.1f/s), %s failed", units_time(elapsed).text,
                    units_count(counts->runs).text, text_plural(counts->runs),
                    (double)counts->runs * SECOND / (double)elapsed,
                    units_count(counts->failed).text);
    if (clusters)
        g_string_append_printf(line, " in %u cluster%s", clusters, text_plural(clusters));
    if (counts->skipped + counts->infra_errors)
        g_string_append_printf(line, ", %s not tested",
                               units_count(counts->skipped + counts->infra_errors).text);
    if (more)
        g_string_append_printf(line, "; %s", more);
    log_progress("%s", line->str);
    activity_report(summary->farm->activity, line->str, counts_json(counts));
}

static int most_frequent_first(const void *a, const void *b)
{
    const json_t *first = *(json_t *const *)a;
    const json_t *second = *(json_t *const *)b;
    int64_t order = json_get_int(second, "count") - json_get_int(first, "count");
    if (!order)
        order = json_get_int(first, "first_seen") - json_get_int(second, "first_seen");
    return (order > 0) - (order < 0);
}

static json_t *clusters_json(const Summary *summary, GError **error)
{
    g_autoptr(GPtrArray) found = list_new(json_decref);
    GHashTableIter at;
    void *id = NULL;
    void *count = NULL;

    g_hash_table_iter_init(&at, summary->clusters);
    while (g_hash_table_iter_next(&at, &id, &count)) {
        json_t *cluster =
            store_cluster(summary->farm->store, (ClusterId)GPOINTER_TO_SIZE(id), error);
        if (!cluster)
            return NULL;
        json_object_set_new(cluster, "count", json_integer((json_int_t)GPOINTER_TO_SIZE(count)));
        json_object_set_new(cluster, "new", json_boolean(is_new(summary, cluster)));
        g_ptr_array_add(found, cluster);
    }
    g_ptr_array_sort(found, most_frequent_first);

    json_t *list = json_array();
    each_in (json_t, cluster, found)
        json_array_append(list, cluster);
    return list;
}

static json_t *sorted_texts(GHashTable *set)
{
    g_autoptr(GList) texts = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strcmp);
    json_t *list = json_array();
    for (const GList *text = texts; text; text = text->next)
        json_array_append_new(list, json_text(text->data));
    return list;
}

static json_t *untested_json(const Summary *summary)
{
    g_autoptr(GList) reasons =
        g_list_sort(g_hash_table_get_keys(summary->untested), (GCompareFunc)strcmp);
    json_t *list = json_array();

    for (const GList *reason = reasons; reason; reason = reason->next) {
        const Untested *untested = g_hash_table_lookup(summary->untested, reason->data);
        json_array_append_new(list, json_pack("{so ss sI so}", "reason", json_text(reason->data),
                                              "outcome", outcome_name(untested->outcome), "runs",
                                              (json_int_t)untested->runs, "cells",
                                              sorted_texts(untested->cells)));
    }
    return list;
}

json_t *summary_to_json(const Summary *summary, GError **error)
{
    json_t *clusters = clusters_json(summary, error);
    if (!clusters)
        return NULL;
    SummarySnapshot counts = totals(summary);
    json_t *json = counts_json(&counts);
    json_object_update_new(json, json_pack("{so so sf sf}", "clusters", clusters, "not_tested",
                                           untested_json(summary), "seconds",
                                           (double)summary_elapsed(summary) / SECOND, "cpu_seconds",
                                           (double)summary->cpu / SECOND));
    return json;
}
