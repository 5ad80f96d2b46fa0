#include "controller/investigate/verify.h"
#include "base/error.h"
#include "base/list.h"
#include "base/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "cli/revision_options.h"
#include "controller/store/clusters.h"

static const char *const verdict_names[] = {
    [VERIFY_FIXED] = "fixed",
    [VERIFY_NOT_FIXED] = "not fixed",
    [VERIFY_INCONCLUSIVE] = "inconclusive",
    [VERIFY_LEFT_OUT] = "left out",
};

static json_t *tally_to_json(const Tally *tally)
{
    return json_pack("{s:I, s:I, s:I, s:f}", "failed", (json_int_t)tally->hits, "passed",
                     (json_int_t)tally->passes, "no_evidence", (json_int_t)tally->others,
                     "cpu_seconds", (double)tally->cpu / SECOND);
}

static json_t *tallies_to_json(const VerifyTallies *tallies)
{
    return json_pack("{s:o, s:o, s:{s:I, s:I}}", "recipe", tally_to_json(&tallies->recipe),
                     "search", tally_to_json(&tallies->nearby), "rounds", "failed",
                     (json_int_t)tallies->rounds.failed, "exhausted",
                     (json_int_t)tallies->rounds.exhausted);
}

static json_t *cell_to_json(const CellVerification *cell)
{
    return json_pack("{s:s, s:f, s:o, s:o, s:o, s:o, s:o}", "verdict", verdict_names[cell->verdict],
                     "confidence", cell->confidence, "reason", json_text(cell->reason), "cell",
                     json_text(cell->cell), "control", tallies_to_json(&cell->control), "candidate",
                     tallies_to_json(&cell->candidate), "changed_binaries",
                     json_texts((const char *const *)cell->changed_binaries));
}

/* The ClusterSummary of each. */
static GPtrArray *read_clusters(Store *store, const GArray *ids)
{
    GPtrArray *clusters = struct_list_new(&cluster_summary_type);
    each_record (const ClusterId, id, ids)
        if (!store_cluster(store, *id, struct_list_add(&cluster_summary_type, clusters), NULL))
            g_ptr_array_remove_index(clusters, clusters->len - 1);
    return clusters;
}

static void add_row(Table *table, const char *build, const char *how, const Tally *tally)
{
    table_add(table, build, how, units_count(tally->hits).text, units_count(tally->passes).text,
              units_count(tally->others).text);
}

static void print_changed_binaries(GStrv names)
{
    enum {
        MOST_SHOWN = 10
    };
    guint count = g_strv_length(names);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(count, MOST_SHOWN); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", names[i]);
    if (count > MOST_SHOWN)
        g_string_append_printf(list, " and %u more", count - MOST_SHOWN);
    if (count)
        print_line("Binaries that differ from the control's: %s", list->str);
    else
        print_line(
            "No binary differs from the control's: both run the same program and libraries.");
}

/* "test heap, on arm32/normal". A test's bare name may read like a build's. */
static char *cell_text(const CellVerification *cell)
{
    return g_strdup_printf("test %s, on %s", cell->test, cell->cell + strlen(cell->test) + 1);
}

static void print_verdict(const Verification *result)
{
    const CellVerification *weakest = result->weakest;
    g_autofree char *where = cell_text(weakest);
    double percent = stats_confidence_percent(weakest->confidence);

    if (weakest->verdict != VERIFY_FIXED)
        print_heading("%s: %s (%s)",
                      weakest->verdict == VERIFY_NOT_FIXED ? "Not fixed" : "Inconclusive",
                      weakest->reason, where);
    else if (result->cells->len == 1)
        print_heading("Fixed, with %.1f%% confidence (%s)", percent, where);
    else
        print_heading("Fixed in every cell that was tried, with %.1f%% confidence", percent);
}

static void print_runs(const CellVerification *cell, const char *revision)
{
    Table *table = table_new("BUILD\tRUNS\t>FAILED\t>PASSED\t>NO EVIDENCE");

    add_row(table, "control", "recipe", &cell->control.recipe);
    add_row(table, "control", "search", &cell->control.nearby);
    add_row(table, revision, "recipe", &cell->candidate.recipe);
    add_row(table, revision, "search", &cell->candidate.nearby);
    table_print(table);
    if (cell->control.recipe.others || cell->candidate.recipe.others)
        print_line("A replay is no evidence if it never reached the recipe's stalls, as when that "
                   "code has changed, or if it failed in another way.");
    if (cell->candidate.rounds.exhausted && cell->verdict != VERIFY_NOT_FIXED)
        print_line(
            "The search ran out of untried orders near the race, without this failure, %s time%s "
            "on %s and %s on the control.",
            units_count(cell->candidate.rounds.exhausted).text,
            text_plural(cell->candidate.rounds.exhausted), revision,
            units_count(cell->control.rounds.exhausted).text);
    print_changed_binaries(cell->changed_binaries);
}

static void print_text(const Verification *result, const char *revision, const GPtrArray *others,
                       const GPtrArray *shared)
{
    print_verdict(result);
    each_in (const ClusterSummary, other, shared)
        print_line("It still fails in another way, as the control does: cluster %s, %s",
                   units_id(other->id).text, other->title);
    if (shared->len && result->weakest->verdict == VERIFY_FIXED)
        print_line("If that is the same bug, only one of its symptoms is gone.");
    each_in (const CellVerification, cell, result->cells) {
        if (result->cells->len > 1) {
            g_autofree char *where = cell_text(cell);
            print_blank();
            print_line("For %s: %s; %s", where, verdict_names[cell->verdict], cell->reason);
        }
        if (cell->changed_binaries)
            print_runs(cell, revision);
    }
    each_in (const ClusterSummary, other, others)
        print_line("New here: cluster %s, %s", units_id(other->id).text, other->title);
}

static ExitStatus report(const Cli *cli, Farm *farm, const RevisionOptions *what,
                         const Verification *result)
{
    g_autoptr(GPtrArray) others = read_clusters(farm->store, result->others);
    g_autoptr(GPtrArray) shared = read_clusters(farm->store, result->shared);
    const char *revision = what->commit ? what->commit->sha : what->build;
    g_autofree char *label = what->commit ? g_strndup(revision, 12) : g_strdup(revision);
    g_autoptr(json_t) json = cell_to_json(result->weakest);
    json_t *cells = json_array();

    each_in (const CellVerification, cell, result->cells)
        json_array_append_new(cells, cell_to_json(cell));
    json_object_set_new(json, "revision", json_text(revision));
    json_object_set_new(json, "new_clusters", struct_list_to_json(&cluster_summary_type, others));
    json_object_set_new(json, "shared_clusters",
                        struct_list_to_json(&cluster_summary_type, shared));
    json_object_set_new(json, "cells", cells);
    if (cli_wants_json(cli))
        print_json(json);
    else
        print_text(result, label ? label : "candidate", others, shared);
    return result->weakest->verdict == VERIFY_FIXED       ? EXIT_DONE
           : result->weakest->verdict == VERIFY_NOT_FIXED ? EXIT_TEST_FAILED
                                                          : EXIT_TROUBLE;
}

static ExitStatus verify(Cli *cli, GError **error)
{
    g_auto(RevisionOptions) what = {0};
    g_autofree char *time = NULL;
    g_auto(GStrv) archs = NULL;
    g_auto(GStrv) configs = NULL;
    VerifySpec spec = {.confidence = 0.99, .time = 10 * MINUTE};
    const GOptionEntry options[] = {
        REVISION_OPTION_ENTRIES(what),
        {"confidence", 0, 0, G_OPTION_ARG_DOUBLE, &spec.confidence,
         "What it takes to say \"fixed\" (default 0.99)", "P"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time,
         "Give up after this long, not counting builds (default 10m)", "TIME"},
        {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &archs,
         "Only this architecture; may be repeated", "ARCH"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &configs, "Only this config; may be repeated",
         "NAME"},
        {0},
    };
    cli_accept_run_options(cli);
    if (!cli_parse(cli, options, 1, 1, error) || !cli_time("--for", time, &spec.time, error))
        return EXIT_USAGE;
    spec.archs = (const char *const *)archs;
    spec.configs = (const char *const *)configs;
    if (spec.confidence >= 50)
        spec.confidence /= 100;
    if (!(spec.confidence >= 0.5 && spec.confidence < 1))
        return error_usage(error, "--confidence must be at least 0.5, and less than 1");

    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    g_auto(Verification) result = {0};
    if (!farm || !store_cluster_find(farm->store, cli_arguments(cli)[0], &spec.cluster, error) ||
        !revision_options_resolve(&what, farm, true, &spec.revision, error) ||
        !verify_cluster(farm, &spec, &result, error))
        return EXIT_TROUBLE;
    return report(cli, farm, &what, &result);
}

COMMAND(verify, .name = "verify", .group = GROUP_INVESTIGATE, .arguments = "CLUSTER",
        .summary = "Tell whether a revision, a patch or a local build fixes a cluster",
        .examples = "farm verify 3 --rev fix-suspend\n"
                    "farm verify 3 --patch fix.diff\n"
                    "farm verify 3 --pull 1234 --confidence 0.999\n"
                    "farm verify 3 --build ./queue-test",
        .run = verify);
