#include "controller/report/rates/rates.h"

#include "base/error.h"
#include "base/process.h"
#include "controller/store/views.h"
#include "web/layout.h"
#include "web/views.h"

enum {
    MOST_ROWS = 100000
};

static json_t *read_rates(const Question *question, GError **error)
{
    g_auto(RateQuery) query = {.limit = question->as_json ? 0 : VIEW_PAGE_SIZE};
    for (const char *const *option = rate_query_options; *option; option++) {
        const char *value = question_parameter(question, *option);
        if (value && !rate_query_set(&query, question->store, *option, value, error))
            return NULL;
    }
    query.by = query.by ?: 1U << BY_TEST;
    bool unbounded = !query.limit || query.limit > MOST_ROWS;
    query.limit = unbounded ? MOST_ROWS + 1 : query.limit;
    g_autoptr(json_t) answer =
        (question->rows_only ? rates_table : rates_answer)(question->store, &query, error);
    if (unbounded && json_array_size(json_object_get(answer, "rows")) > MOST_ROWS) {
        error_usage(error, "that is over %d rows; filter it, or ask `farm rates`", MOST_ROWS);
        return NULL;
    }
    return g_steal_pointer(&answer);
}

static void show_filters(Page *page)
{
    html(page, "<form class=\"filters wide\" role=\"search\" action=\"/rates\">");
    part_select(page, "By", "by",
                STRINGS("", "test", "cell", "cell", "arch", "architecture", "config", "config",
                        "arch,config", "architecture and config", "flavour", "flavour", "commit",
                        "commit", "day", "day", "worker", "worker"));
    part_input(page, "Test", "test", "gc/*");
    part_arch_select(page);
    part_input(page, "Config", "config", "any");
    part_input(page, "Cluster", "cluster", "any");
    for (const char *const *rare = STRINGS("flavour", "commit", "worker", "until"); *rare; rare++)
        if (*page_parameter(page, *rare))
            part_input(page, *rare, *rare, "");
    part_select(
        page, "Since", "since",
        STRINGS("", "the start", "1d", "yesterday", "7d", "a week ago", "30d", "30 days ago"));
    html(page, "<button>Show</button></form>");
}

static void show_rates(Page *page, const json_t *answer)
{
    const json_t *rows = json_object_get(answer, "rows");
    const json_t *findings = json_object_get(answer, "findings");
    g_auto(GStrv) by = json_to_strv(json_object_get(answer, "by"));
    layout_begin(page, "Rates", "/rates", false);
    html(page, "<h1>Rates</h1>");
    show_filters(page);
    if (json_array_size(findings)) {
        card_begin(page, "wide", "Findings",
                   "Compared cell by cell, and corrected for the number of comparisons.");
        part_sentences(page, findings);
        card_end(page);
    }
    html(page, "<section class=\"card wide\">");
    if (!json_array_size(rows))
        part_empty(page, "No runs match. Rates are of search runs on the branch.",
                   "farm run --for 10m");
    part_rate_tables(page, rows, (const char *const *)by, SIZE_MAX);
    html(page, "<p class=\"more\">");
    if (json_array_size(rows) >= VIEW_PAGE_SIZE && !*page_parameter(page, "limit"))
        html(page, "<span>Each table has at most %d rows.</span>", VIEW_PAGE_SIZE);
    each_item (note, json_object_get(answer, "notes"))
        html(page, "<span>%s</span>", page_format(page, "%s", json_string_value(note)));
    html(page, "<a href=\"%s\">All rows as CSV</a></p>",
         page_url_with(page, "/rates.csv", "limit", ""));
    card_end(page);
}

const View rates_view = {.read_json = read_rates, .show_json = show_rates};
