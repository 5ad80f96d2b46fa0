#include "controller/report/cluster_report.h"

#include "base/error.h"
#include "base/text.h"
#include "controller/report/rates/rates.h"
#include "controller/store/bisections.h"
#include "controller/store/clusters.h"
#include "controller/store/cross_checks.h"
#include "controller/store/recipes.h"

static bool add_example(ClusterReport *report, Store *store, FailureId id, GError **error)
{
    if (!id && !store_cluster_example(store, report->summary.id, &id, error))
        return false;
    if (!id)
        return true;
    g_autoptr(StoredFailure) failure = store_failure(store, id, error);
    if (!failure)
        return false;
    if (failure->cluster != report->summary.id)
        return error_usage(error, "failure %" G_GINT64_FORMAT " is in cluster %" G_GINT64_FORMAT,
                           id, failure->cluster);
    report->example = failure_report_new(store, g_steal_pointer(&failure), error);
    return report->example != NULL;
}

static bool add_recipe(ClusterReport *report, Store *store, GError **error)
{
    g_autoptr(Recipe) recipe = NULL;
    if (!store_recipe(store, report->summary.id, &recipe, error))
        return false;
    report->suspects = recipe ? g_ptr_array_ref(recipe->suspects) : struct_list_new(&suspect_type);
    report->own_deadline = recipe && recipe->deadline;
    if (recipe && recipe->hits > 0) {
        report->recipe_score = g_strdup_printf("failed %d of %d run%s", recipe->hits, recipe->runs,
                                               text_plural(recipe->runs));
        report->recipe = g_steal_pointer(&recipe);
    }
    return true;
}

static void add_conclusions(ClusterReport *report)
{
    report->seen_without_stalls = report->facts->seen.without_stalls > 0;
    if (report->seen_without_stalls)
        report->stalls_sentence = "It has been seen without stalls.";
    else if (report->facts->seen.with_stalls > 0)
        report->stalls_sentence = "It has only been seen under stalls.";
    if (report->own_deadline)
        report->deadline_sentence =
            "It also fails when the whole process is merely paused for as long: the cause is a "
            "tight deadline of the test's own, not the order of its threads.";
    if (report->facts->ran_here)
        report->reproduce = g_strdup_printf("farm repro %" G_GINT64_FORMAT, report->summary.id);
}

ClusterReport *cluster_report_new(Store *store, ClusterId cluster, FailureId failure,
                                  GError **error)
{
    g_autoptr(ClusterReport) report = g_new0(ClusterReport, 1);
    if (!store_cluster(store, cluster, &report->summary, error) ||
        !add_example(report, store, failure, error) || !add_recipe(report, store, error) ||
        !(report->facts = store_cluster_facts(store, cluster, error)) ||
        !(report->cross_check = store_cross_check_result(store, cluster, error)) ||
        !(report->rates = rates_study(store, &(RateQuery){.cluster = cluster}, error)) ||
        !store_cluster_bisections(store, cluster, &report->bisections, error))
        return NULL;
    add_conclusions(report);
    return g_steal_pointer(&report);
}

void cluster_report_free(ClusterReport *report)
{
    if (!report)
        return;
    cluster_summary_clear(&report->summary);
    cluster_facts_free(report->facts);
    failure_report_free(report->example);
    cross_check_result_free(report->cross_check);
    rate_study_free(report->rates);
    cluster_bisections_clear(&report->bisections);
    g_free(report->reproduce);
    g_clear_pointer(&report->suspects, g_ptr_array_unref);
    recipe_free(report->recipe);
    g_free(report->recipe_score);
    g_free(report);
}

static json_t *recipe_to_json(const Recipe *recipe)
{
    if (!recipe)
        return json_null();
    return json_pack("{so si si so}", "seed", json_u64(recipe->seed), "hits", recipe->hits, "runs",
                     recipe->runs, "stalls",
                     struct_list_to_json(&recipe_stall_type, recipe->stalls));
}

json_t *cluster_report_to_json(const ClusterReport *report)
{
    json_t *json = struct_to_json(&cluster_summary_type, &report->summary);
    json_object_set_new(json, "frames", failure_report_frames_to_json(report->example));
    json_object_set_new(json, "suspects", struct_list_to_json(&suspect_type, report->suspects));
    json_object_set_new(json, "example", failure_report_to_json(report->example));
    json_object_update_new(json, struct_to_json(&cluster_facts_type, report->facts));
    json_object_set_new(json, "recipe", recipe_to_json(report->recipe));
    json_object_set_new(json, "seen_without_stalls", json_boolean(report->seen_without_stalls));
    json_object_set_new(json, "own_deadline", json_boolean(report->own_deadline));
    json_object_set_new(json, "cross_check",
                        struct_to_json(&cross_check_result_type, report->cross_check));
    json_object_set_new(json, "rates", struct_to_json(&rate_study_type, report->rates));
    json_object_update_new(json, struct_to_json(&cluster_bisections_type, &report->bisections));
    json_object_set_new(json, "reproduce", json_text(report->reproduce));
    return json;
}
