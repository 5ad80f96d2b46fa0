#include "controller/report/cluster_report.h"

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/investigate/chance.h"
#include "controller/investigate/repro_source.h"
#include "controller/report/rates/rates.h"
#include "controller/store/bisections.h"
#include "controller/store/clusters.h"
#include "controller/store/cross_checks.h"
#include "controller/store/last_writes.h"
#include "controller/store/recipes.h"

/* The race's stacks stand among the example's, which may be of another architecture. */
static void name_races_cell(const ClusterReport *report, Store *store, const StoredFailure *example)
{
    if (!report->race || report->recipe->cell == example->cell)
        return;
    g_autoptr(StoredFailure) own = store_failure(store, report->recipe->failure, NULL);
    g_autofree char *cell =
        own ? target_name(own->test, own->arch, own->config, own->flavour) : NULL;
    each_in (RaceStack, stack, report->race->stacks) {
        g_autofree char *heading = stack->heading;
        stack->heading =
            g_strdup_printf("%s, in the recipe's run of %s", heading, cell ?: "another cell");
    }
}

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
    name_races_cell(report, store, failure);
    report->example = failure_report_new(store, g_steal_pointer(&failure), report->race,
                                         report->recipe ? report->recipe->seed : 0, error);
    return report->example != NULL;
}

static void name_races_failure(const ClusterReport *report)
{
    if (report->race)
        report->race->failure = (report->example ? failure_report_cause(report->example) : NULL)
                                    ?: g_strdup(report->summary.title);
}

/* A merge brings recipes together. Only the best is used, but all their suspects still count. */
static bool add_other_suspects(ClusterReport *report, Store *store, GError **error)
{
    g_autoptr(GPtrArray) recipes = store_recipes(store, report->summary.id, error);
    if (!recipes)
        return false;
    each_in (Recipe, recipe, recipes) {
        for (guint i = 0; i < recipe->suspects->len; i++) {
            const Suspect *suspect = recipe->suspects->pdata[i];
            if (!suspects_include(report->suspects, &suspect->location))
                g_ptr_array_add(report->suspects, g_steal_pointer(&recipe->suspects->pdata[i]));
        }
    }
    return true;
}

static bool add_recipe(ClusterReport *report, Store *store, GError **error)
{
    g_autoptr(Recipe) recipe = NULL;
    if (!repro_source_recipe(store, report->summary.id, &recipe, error))
        return false;
    report->suspects = recipe ? g_ptr_array_ref(recipe->suspects) : struct_list_new(&suspect_type);
    report->own_deadline = recipe && recipe->deadline;
    report->not_a_race = recipe && recipe->not_a_race;
    if (recipe && recipe->hits > 0) {
        report->recipe_score = recipe_is_exact(recipe)
                                   ? g_strdup("repeats exactly")
                                   : g_strdup_printf("failed %d of %d run%s", recipe->hits,
                                                     recipe->runs, text_plural(recipe->runs));
        if (recipe->fingerprint && recipe->fingerprint->inexact)
            report->replay_sentence =
                g_strdup_printf("Its replays may differ: %s.", recipe->fingerprint->inexact);
        report->race = g_steal_pointer(&recipe->race);
        report->recipe = g_steal_pointer(&recipe);
    }
    return add_other_suspects(report, store, error);
}

static bool add_stall_evidence(ClusterReport *report, Store *store, GError **error)
{
    ContingencyTable runs = {0};
    if ((report->seen_without_stalls = report->facts->seen.without_stalls > 0)) {
        report->stalls_sentence = g_strdup_printf(
            "It has been seen without stalls, in %s run%s, counting follow-up runs.",
            units_count(report->facts->seen.without_stalls).text,
            text_plural(report->facts->seen.without_stalls));
        return true;
    }
    if (!store_stall_comparison(store, report->summary.id, &runs, error))
        return false;
    /* Plain runs that are made together may all have the same luck, as with the time of day. */
    report->only_under_stalls = !report->not_a_race && chance_only_under_stalls(&runs);
    report->stalls_sentence = g_strdup_printf(
        "%s It came in %s of %s run%s with them, and in 0 of %s without.",
        report->only_under_stalls ? "It has only been seen under stalls."
                                  : "There are too few runs to tell whether it needs stalls.",
        units_count(runs.hits).text, units_count(runs.runs).text, text_plural(runs.runs),
        units_count(runs.other_runs).text);
    return true;
}

static TimeoutNeed timeout_need(const ClusterReport *report)
{
    return report->recipe ? report->recipe->timeout : TIMEOUT_UNKNOWN;
}

static void add_conclusions(ClusterReport *report)
{
    if (report->race && report->race->missing_barrier)
        report->cause_sentence = report->race->missing_barrier;
    else if (report->not_a_race)
        report->cause_sentence =
            "It is not a race: it comes and goes even when its threads run one at a time, in one "
            "order. Look at what else differs from run to run, such as the clock or random bytes.";
    else if (report->race && report->recipe && report->recipe->stalls->len == 0)
        report->cause_sentence =
            "No stall marks its window, so the race and its suspects are only a guess: they are of "
            "the last word that the failing thread shared with another.";
    else if (report->own_deadline)
        report->cause_sentence = "It needs a timeout to expire while a thread is held, and then a "
                                 "check of the program's "
                                 "own fails. So either the test has a tight deadline, or the code "
                                 "sleeps where it should "
                                 "wait for another thread, which is a real bug.";
    else if (timeout_need(report) == TIMEOUT_NEEDED)
        report->cause_sentence =
            "Its recipe needs a timeout, a sleep or a timer to expire while a thread is held.";
    else if (timeout_need(report) == TIMEOUT_NOT_NEEDED && report->recipe->stalls->len > 0)
        report->cause_sentence = "It needs no timeout to expire: none does while a thread is held.";
    if (report->recipe && report->recipe->needs_poison)
        report->poison_sentence =
            "It needs freed memory to be poisoned: the same stalls pass if allocators leave it as "
            "it "
            "was. That points to a use after free, or of memory that was never set.";
    if (report->last_writes->len > 0)
        report->last_write = last_write_summary(report->last_writes->pdata[0]);
    if (report->facts->ran_here)
        report->reproduce = g_strdup_printf("farm repro %" G_GINT64_FORMAT, report->summary.id);
}

/* A failed build has no job, as an imported result has none, but it was made here. */
static void describe_failed_build(ClusterReport *report)
{
    const StoredFailure *failure = report->example->failure;
    report->example->engine = "none";
    g_strfreev(report->facts->engines);
    report->facts->engines = g_strdupv((GStrv)STRINGS("none"));
    g_free(report->cross_check->summary);
    report->cross_check->summary = g_strdup("not needed, since nothing was emulated");
    g_free(report->stalls_sentence);
    report->stalls_sentence = g_strdup("No test was run: the commit does not build.");
    report->reproduce =
        g_strdup_printf("farm builds make %.12s --arch %s", failure->sha, arch_name(failure->arch));
}

ClusterReport *cluster_report_new(Store *store, ClusterId cluster, FailureId failure,
                                  GError **error)
{
    g_autoptr(ClusterReport) report = g_new0(ClusterReport, 1);
    if (!store_cluster(store, cluster, &report->summary, error) ||
        !add_recipe(report, store, error) || !add_example(report, store, failure, error) ||
        !(report->facts = store_cluster_facts(store, cluster, error)) ||
        !add_stall_evidence(report, store, error) ||
        !(report->last_writes = store_last_writes(store, cluster, error)) ||
        !(report->cross_check = store_cross_check_result(store, cluster, error)) ||
        !(report->rates = rates_study(store, &(RateQuery){.cluster = cluster}, error)) ||
        !store_cluster_bisections(store, cluster, &report->bisections, error))
        return NULL;
    name_races_failure(report);
    add_conclusions(report);
    if (report->example && stored_failure_is_build(report->example->failure) && !report->reproduce)
        describe_failed_build(report);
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
    g_free(report->stalls_sentence);
    g_clear_pointer(&report->suspects, g_ptr_array_unref);
    recipe_free(report->recipe);
    race_free(report->race);
    g_clear_pointer(&report->last_writes, g_ptr_array_unref);
    g_free(report->last_write);
    g_free(report->recipe_score);
    g_free(report->replay_sentence);
    g_free(report);
}

static json_t *recipe_to_json(const Recipe *recipe)
{
    if (!recipe)
        return json_null();
    return json_pack("{so sb so si si so}", "seed", json_u64(recipe->seed), "exact",
                     recipe_is_exact(recipe), "inexact",
                     json_text(recipe->fingerprint ? recipe->fingerprint->inexact : NULL), "hits",
                     recipe->hits, "runs", recipe->runs, "stalls",
                     struct_list_to_json(&recipe_stall_type, recipe->stalls));
}

json_t *cluster_report_to_json(const ClusterReport *report)
{
    json_t *json = struct_to_json(&cluster_summary_type, &report->summary);
    json_object_set_new(json, "frames", failure_report_frames_to_json(report->example));
    json_object_set_new(json, "managed_frames",
                        failure_report_managed_frames_to_json(report->example));
    json_object_set_new(json, "suspects", struct_list_to_json(&suspect_type, report->suspects));
    json_object_set_new(json, "example", failure_report_to_json(report->example));
    json_object_update_new(json, struct_to_json(&cluster_facts_type, report->facts));
    json_object_set_new(json, "recipe", recipe_to_json(report->recipe));
    json_object_set_new(json, "race", struct_to_json(&race_type, report->race));
    json_object_set_new(json, "last_writes",
                        struct_list_to_json(&last_write_type, report->last_writes));
    json_object_set_new(json, "seen_without_stalls", json_boolean(report->seen_without_stalls));
    json_object_set_new(json, "only_under_stalls", json_boolean(report->only_under_stalls));
    json_object_set_new(json, "not_a_race", json_boolean(report->not_a_race));
    json_object_set_new(json, "needs_timeout",
                        timeout_need(report) == TIMEOUT_UNKNOWN
                            ? json_null()
                            : json_boolean(timeout_need(report) == TIMEOUT_NEEDED));
    json_object_set_new(json, "needs_reordering",
                        json_boolean(report->race && report->race->missing_barrier));
    json_object_set_new(json, "needs_poison", json_boolean(report->poison_sentence != NULL));
    json_object_set_new(json, "own_deadline", json_boolean(report->own_deadline));
    json_object_set_new(json, "cross_check",
                        struct_to_json(&cross_check_result_type, report->cross_check));
    json_object_set_new(json, "rates", struct_to_json(&rate_study_type, report->rates));
    json_object_update_new(json, struct_to_json(&cluster_bisections_type, &report->bisections));
    json_object_set_new(json, "reproduce", json_text(report->reproduce));
    return json;
}
