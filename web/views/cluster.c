#include "base/error.h"
#include "base/stats.h"
#include "controller/investigate/source_lines.h"
#include "controller/report/cluster_report.h"
#include "controller/store/clusters.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/run_files.h"
#include "web/tables.h"
#include "web/views.h"

enum {
    LIKELIEST_COMMITS = 5
};

static int64_t number_in(const json_t *object, const char *key)
{
    return (int64_t)json_to_u64(json_object_get(object, key));
}

static json_t *read_cluster(const ViewArgs *args, GError **error)
{
    Store *store = args->store;
    g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT, args->id);
    ClusterId id;
    if (!store_cluster_find(store, name, &id, error)) {
        if (error_is(*error, ERROR_USAGE))
            (*error)->code = ERROR_NOT_FOUND;
        return NULL;
    }
    g_autoptr(json_t) cluster = cluster_report(store, id, 0, error);
    json_t *example = json_object_get(cluster, "example");
    g_autoptr(GPtrArray) runs = cluster ? store_cluster_runs(store, id, error) : NULL;
    g_autoptr(GPtrArray) artifacts =
        runs ? store_artifacts(store, number_in(example, "run"), error) : NULL;
    if (!artifacts)
        return NULL;
    g_autoptr(GPtrArray) files = run_files_new(number_in(example, "run"), artifacts);
    json_put(cluster, "runs", struct_list_to_json(&run_summary_type, runs));
    json_put(example, "files", struct_list_to_json(&run_file_type, files));

    /* A command line can hold secrets, as a log can. */
    if (!args->context->signed_in)
        json_object_del(example, "command");
    size_t i;
    json_t *frame;
    json_array_foreach (json_object_get(cluster, "frames"), i, frame)
        if (json_get_bool(frame, "culprit")) {
            CodeLocation at = {.file = (char *)json_get_text(frame, "file"),
                               .line = (int)json_get_int(frame, "line")};
            g_autoptr(SourceExcerpt) source =
                source_from_commit(store, json_get_text(example, "commit"), &at);
            if (source)
                json_object_set_new(frame, "source", struct_to_json(&source_excerpt_type, source));
        }
    return g_steal_pointer(&cluster);
}

static void show_heading(Page *page, const json_t *cluster)
{
    html(page, "<div class=\"heading\"><h1><span class=\"id\">#%s</span> %s</h1><p>",
         page_text(page, cluster, "id"), page_text(page, cluster, "title"));
    part_badge(page, page_text(page, cluster, "state"));
    if (!page_context(page)->files)
        html(page, " <a href=\"#triage\">Triage ↓</a>");
    html(page, "</p></div>");
}

static void show_facts(Page *page, const json_t *cluster)
{
    const json_t *seen = json_object_get(cluster, "seen");
    const json_t *example = json_object_get(cluster, "example");
    const char *message =
        json_get_text(json_array_get(json_object_get(example, "findings"), 0), "message")
            ?: json_get_text(example, "reason");
    card_begin(page, "major", "What happens", "");
    if (message)
        html(page, "<pre class=\"message\">%s</pre>", page_format(page, "%s", message));
    g_auto(GStrv) findings =
        json_to_strv(json_object_get(json_object_get(cluster, "rates"), "findings"));
    part_sentences(page, findings);
    html(page, "<dl>");
    part_fact(page, "Failures",
              page_format(page, "%s, on %s", page_count(page, cluster, "count"),
                          page_list(page, json_object_get(cluster, "archs"))));
    html(page, "<dt>Seen</dt><dd>first ");
    part_time(page, json_get_int(cluster, "first_seen"));
    html(page, ", last ");
    part_time(page, json_get_int(cluster, "last_seen"));
    html(page, "%s</dd>",
         json_get_int(seen, "with_stalls") && !json_get_int(seen, "without_stalls")
             ? "; only with stalls"
             : "");
    part_fact(page, "Engines", page_list(page, json_object_get(cluster, "engines")));
    part_fact(page, "Emulator",
              page_text(page, json_object_get(cluster, "cross_check"), "summary"));
    part_fact(page, "Culprit", page_text(page, json_object_get(cluster, "bisection"), "summary"));
    part_fact(page, "Fix", page_text(page, json_object_get(cluster, "fix"), "summary"));
    part_fact(page, "In common", page_list(page, json_object_get(cluster, "common")));
    if (json_get_text(cluster, "ticket")) {
        html(page, "<dt>Ticket</dt><dd>");
        part_ticket(page, page_text(page, cluster, "ticket"));
        html(page, "</dd>");
    }
    part_fact(page, "Note", page_text(page, cluster, "note"));
    html(page, "</dl>");
    if (json_is_object(example) && !page_context(page)->files)
        html(page, "<p class=\"more\"><a href=\"/runs/%s#failure\">The log, at the failure</a></p>",
             page_text(page, example, "run"));
    card_end(page);
}

static void show_next_steps(Page *page, const json_t *cluster)
{
    const json_t *recipe = json_object_get(cluster, "recipe");
    const json_t *files = json_object_get(json_object_get(cluster, "example"), "files");
    const char *id = page_text(page, cluster, "id");
    card_begin(page, "minor", "Reproduce it",
               json_is_object(recipe)
                   ? page_format(page, "Its recipe failed %s times in %s.",
                                 page_count(page, recipe, "hits"), page_count(page, recipe, "runs"))
                   : "");
    if (json_get_text(cluster, "reproduce"))
        part_command(page, page_text(page, cluster, "reproduce"));
    each_item (file, files)
        if (g_str_equal(json_get_text(file, "kind"), "core"))
            part_command(page, page_format(page, "farm debug %s", id));
    part_command(page, page_format(page, "farm export %s", id));
    if (json_array_size(files) && !page_context(page)->files) {
        g_autoptr(GPtrArray) list = struct_list_from_json(&run_file_type, files, NULL);
        run_files_show(page, list);
    }
    card_end(page);
}

static void show_candidates(Page *page, const json_t *candidates)
{
    g_autoptr(json_t) left = json_copy((json_t *)candidates);
    table_begin(page, "Likeliest commits\t~Author\t>Probability");
    for (int shown = 0; shown < LIKELIEST_COMMITS && json_array_size(left); shown++) {
        size_t best = 0;
        double highest = 0;
        each_item (candidate, left) {
            double probability = json_number_value(json_object_get(candidate, "probability"));
            best = probability > highest ? candidate_index : best;
            highest = MAX(highest, probability);
        }
        html(page, "<tr><td class=\"commit\">");
        part_commit(page, json_get_text(json_array_get(left, best), "commit"),
                    json_get_text(json_array_get(left, best), "subject"));
        html(page, "</td><td class=\"extra\">%s</td><td class=\"n\"><b>%s</b></td></tr>",
             page_text(page, json_array_get(left, best), "author"), stats_percent(highest).text);
        json_array_remove(left, best);
    }
    table_end(page);
}

/* The commits that were tested are drawn too, so that one sure bar is seen among its neighbours. */
static void show_bisection(Page *page, const char *title, const json_t *bisection)
{
    const json_t *candidates = json_object_get(bisection, "candidates");
    if (!json_array_size(candidates))
        return;
    const json_t *tested = json_object_get(bisection, "tested");
    card_begin(page, "wide", title,
               page_format(page, "%s runs and %s builds; the oldest commit is on the left.",
                           page_count(page, bisection, "runs"),
                           page_count(page, bisection, "builds")));
    html(page, "<p>%s</p>", page_text(page, bisection, "summary"));
    const json_t *drawn =
        json_array_size(candidates) == 1 && json_array_size(tested) > 1 ? tested : candidates;
    g_autofree ProbabilityBar *bars = g_new(ProbabilityBar, json_array_size(drawn));
    each_item (commit, drawn)
        bars[commit_index] =
            (ProbabilityBar){json_get_text(commit, "commit"), json_get_text(commit, "subject"),
                             json_number_value(json_object_get(commit, "probability"))};
    chart_probabilities(page, bars, json_array_size(drawn));
    show_candidates(page, candidates);
    card_end(page);
}

static void show_related(Page *page, const json_t *related)
{
    card_begin(page, "wide", "Related clusters", "One corruption can show as many signatures.");
    table_begin(page, "Cluster\tWhy\t>Failures");
    each_item (other, related) {
        html(page, "<tr><td class=\"cluster\">");
        part_cluster_link(page, (ClusterId)json_to_u64(json_object_get(other, "id")),
                          json_get_text(other, "title"));
        html(page, "</td><td class=\"quiet\">%s</td><td class=\"n\">%s</td></tr>",
             page_text(page, other, "why"), page_count(page, other, "count"));
    }
    table_end(page);
    card_end(page);
}

static void show_cluster(Page *page, const json_t *cluster)
{
    layout_begin(page, page_text(page, cluster, "title"), "/clusters", false);
    show_heading(page, cluster);
    show_facts(page, cluster);
    show_next_steps(page, cluster);
    stacks_show_threads(page, cluster);
    stacks_show_suspects(page, json_object_get(cluster, "suspects"));
    show_bisection(page, "Which commit brought it in", json_object_get(cluster, "bisection"));
    show_bisection(page, "Which commit ended it", json_object_get(cluster, "fix"));
    g_autoptr(RateStudy) study =
        struct_from_json(&rate_study_type, json_object_get(cluster, "rates"), NULL);
    part_study(page, study);
    if (json_array_size(json_object_get(cluster, "related")))
        show_related(page, json_object_get(cluster, "related"));
    if (json_array_size(json_object_get(cluster, "runs"))) {
        card_begin(page, "wide", "Latest failures", "");
        g_autoptr(GPtrArray) runs =
            struct_list_from_json(&run_summary_type, json_object_get(cluster, "runs"), NULL);
        part_runs(page, runs);
        card_end(page);
    }
    if (!page_context(page)->files)
        cluster_edit_show(page, cluster);
}

const View cluster_view = {.read_json = read_cluster, .show_json = show_cluster};
