#include "controller/report/rates/rates.h"
#include "controller/store/cluster_list.h"
#include "controller/store/views.h"
#include "web/layout.h"
#include "web/tables.h"
#include "web/views.h"

static json_t *read_test(const Question *question, GError **error)
{
    Store *store = question->store;
    const char *name = question_parameter(question, "name") ?: "";
    g_auto(RateQuery) query = {0};
    rate_query_for_test(&query, name);
    ClusterListing listing = {.test = name, .state = "all", .limit = VIEW_PAGE_SIZE};

    g_autoptr(json_t) test = store_view_test(store, name, error);
    g_autoptr(RateStudy) study = test ? rates_study(store, &query, error) : NULL;
    g_autoptr(GPtrArray) clusters = study ? store_list_clusters(store, &listing, error) : NULL;
    g_autoptr(GPtrArray) runs = study ? store_test_runs(store, name, error) : NULL;
    bool read = runs && json_put(test, "runs", struct_list_to_json(&run_summary_type, runs)) &&
                clusters && json_put(test, "rates", struct_to_json(&rate_study_type, study)) &&
                json_put(test, "clusters", struct_list_to_json(&listed_cluster_type, clusters));
    return read ? g_steal_pointer(&test) : NULL;
}

static void show_untested(Page *page, const json_t *cells)
{
    card_begin(page, "wide", "Not tested", "Why, the last time that each was tried.");
    table_begin(page, "Architecture\tConfig\tFlavour\tWhy");
    each_item (cell, cells)
        html(page, "<tr><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>",
             page_text(page, cell, "arch"), page_text(page, cell, "config"),
             page_text(page, cell, "flavour"), page_text(page, cell, "reason"));
    table_end(page);
    card_end(page);
}

static void show_cases(Page *page, const json_t *cases)
{
    card_begin(page, "wide", "Cases", "Those that fail most.");
    table_begin(page, "Case\t>Failed\t>Passed\t>Not run");
    each_item (each, cases)
        html(page,
             "<tr><td class=\"test\">%s</td><td class=\"n\">%s</td><td class=\"n\">%s</td><td "
             "class=\"n\">%s</td></tr>",
             page_text(page, each, "name"), page_count(page, each, "failed"),
             page_count(page, each, "passed"), page_count(page, each, "untested"));
    table_end(page);
    card_end(page);
}

static void show_test(Page *page, const json_t *test)
{
    g_autoptr(RateStudy) rates =
        struct_from_json(&rate_study_type, json_object_get(test, "rates"), NULL);
    const json_t *clusters = json_object_get(test, "clusters");
    const char *name = page_text(page, test, "name");
    layout_begin(page, name, "/rates", false);
    html(page, "<div class=\"heading\"><h1>%s</h1><p>", name);
    if (json_get_bool(test, "quarantined"))
        part_badge(page, "quarantined");
    html(page, " <a href=\"%s\">Rates of all %s cells</a></p></div>",
         page_url(page, "/rates", "by", "cell", "test", json_get_text(test, "name"), NULL),
         page_count(page, test, "cells"));

    card_begin(page, "wide", "How it fails", "");
    part_sentences(page, rates->findings);
    g_autoptr(GPtrArray) listed = struct_list_from_json(&listed_cluster_type, clusters, NULL);
    if (listed->len)
        clusters_show_table(page, listed);
    else
        part_empty(page, "It has not failed on the branch.", NULL);
    card_end(page);

    part_study(page, rates);
    if (json_array_size(json_object_get(test, "untested")))
        show_untested(page, json_object_get(test, "untested"));
    if (json_array_size(json_object_get(test, "cases")))
        show_cases(page, json_object_get(test, "cases"));
    if (json_array_size(json_object_get(test, "runs"))) {
        card_begin(page, "wide", "Latest runs that did not pass", "");
        g_autoptr(GPtrArray) runs =
            struct_list_from_json(&run_summary_type, json_object_get(test, "runs"), NULL);
        part_runs(page, runs);
        card_end(page);
    }
}

const View test_view = {.read_json = read_test, .show_json = show_test};
